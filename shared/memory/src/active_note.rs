//! A note together with how far this machine trusts it.

use hookward_core::notes::dates;
use hookward_core::notes::note::Note;

use crate::tier::{self, Tier};

/// A note in one of the folders that sessions load.
pub struct ActiveNote {
    /// Its path in the repository.
    pub path: String,
    pub note: Note,
    pub tier: Tier,
    /// Whether it shows a sign of prompt injection.
    pub flagged: bool,
}

impl ActiveNote {
    /// Returns a date from the header, in seconds since 1970.
    pub fn date(&self, key: &str) -> Option<u64> {
        self.note.date(key)
    }

    /// Returns when the note was last written, as its header gives it.
    pub fn written_at(&self) -> Option<u64> {
        self.date("modified").or(self.date("created-at"))
    }

    /// Tells whether the header says "verified" without a valid signature by a trusted key.
    pub fn has_false_claim(&self) -> bool {
        self.tier == Tier::Inferred && self.note.claims_verified()
    }

    /// Tells whether the note was verified over `days` ago, or claims to be verified without a
    /// date. A note that was demoted here counts too, since it also waits for a new promotion.
    pub fn is_stale(&self, days: u64) -> bool {
        let claims_verified = self.note.claims_verified();
        let Some(date) = self.date("last-verified") else {
            return claims_verified;
        };
        let was_verified = claims_verified || self.note.get(tier::DEMOTED).is_some();
        was_verified && dates::days_since(date) > days
    }
}
