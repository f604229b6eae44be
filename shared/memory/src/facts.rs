//! What is costly to learn about a note, remembered by the digest of its path and bytes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

use hookward_analysis::content::injection;
use hookward_core::notes::note::Note;
use hookward_core::storage::dirs::Dirs;
use hookward_core::{VERSION, storage};
use sha2::{Digest, Sha256};

use crate::tier;

const MAX_KEPT: usize = 100_000;

#[derive(Clone, Copy)]
pub struct Facts {
    pub signature_fits: bool,
    /// It shows a sign of injection.
    pub flagged: bool,
}

pub struct FactCache {
    file: PathBuf,
    known: RefCell<HashMap<[u8; 31], u8>>,
    grew: Cell<bool>,
}

impl FactCache {
    pub fn load(dirs: &Dirs) -> Self {
        let file = dirs.state_dir().join("memory-facts.cache");
        #[expect(
            clippy::disallowed_methods,
            reason = "without the cache every fact is worked out again"
        )]
        let bytes = storage::read(&file, 32 * MAX_KEPT as u64).unwrap_or_default();
        let known = bytes
            .as_chunks::<32>()
            .0
            .iter()
            .map(|[digest @ .., bits]| (*digest, *bits))
            .collect();
        Self {
            file,
            known: RefCell::new(known),
            grew: Cell::new(false),
        }
    }

    pub fn of(&self, path: &str, bytes: &[u8], note: &Note) -> Facts {
        let hasher = Sha256::new()
            .chain_update(VERSION)
            .chain_update(path)
            .chain_update([0])
            .chain_update(bytes);
        let [digest @ .., _]: [u8; 32] = hasher.finalize().into();
        let bits = *self.known.borrow_mut().entry(digest).or_insert_with(|| {
            self.grew.set(true);
            let text = hookward_support::text::decode(bytes).text.into_owned()
                + &Note::decoded_header(bytes).unwrap_or_default();
            let flagged = !injection::find(&text).is_empty();
            u8::from(tier::signature_fits(path, note)) | u8::from(flagged) << 1
        });
        Facts {
            signature_fits: bits & 1 != 0,
            flagged: bits & 2 != 0,
        }
    }
}

impl Drop for FactCache {
    fn drop(&mut self) {
        if self.grew.get() {
            let bytes: Vec<_> = self
                .known
                .get_mut()
                .iter()
                .flat_map(|(digest, bits)| digest.iter().chain([bits]))
                .copied()
                .collect();
            // Without it the next run is only slower.
            let _ = storage::write_cache(&self.file, &bytes);
        }
    }
}
