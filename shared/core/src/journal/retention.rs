//! Decides when the journal starts a new segment, and which old ones it removes.

use std::fs;

use hookward_sys::clock;
use hookward_sys::fs::FileStatus;

use super::segments;
use crate::storage::dirs::Dirs;

const SECONDS_PER_DAY: u64 = 24 * 3600;
/// Each segment takes this share of the limits, so that there are never many files to list.
const SEGMENTS: u64 = 16;

/// How much of the journal is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// The most space that all segments may take together.
    pub megabytes: u64,
    /// How long a segment is kept after its last record.
    pub days: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            megabytes: 512,
            days: 180,
        }
    }
}

impl Retention {
    fn bytes(self) -> u64 {
        self.megabytes.saturating_mul(1 << 20)
    }

    /// Returns the size at which a segment is full.
    pub(super) fn segment_bytes(self) -> u64 {
        self.bytes() / SEGMENTS
    }

    /// Returns for how long one segment is written to.
    pub(super) fn segment_millis(self) -> u64 {
        self.days
            .div_ceil(SEGMENTS)
            .saturating_mul(SECONDS_PER_DAY * 1000)
    }

    /// Returns how many of the oldest segments must be removed. `firsts` names all of them, the
    /// oldest first. The newest is never removed, and room is left for it to fill.
    pub(super) fn expired_count(self, dirs: &Dirs, firsts: &[u64]) -> usize {
        let cutoff = clock::now().saturating_sub(self.days.saturating_mul(SECONDS_PER_DAY));
        let mut total_bytes = self.segment_bytes();
        for (index, first) in firsts.iter().enumerate().rev().skip(1) {
            // A file that cannot be examined is no reason to remove anything.
            let Ok(metadata) = fs::metadata(segments::path(dirs, *first)) else {
                continue;
            };
            total_bytes += metadata.len();
            if total_bytes > self.bytes() || (metadata.modified_at().seconds as u64) < cutoff {
                return index + 1;
            }
        }
        0
    }
}
