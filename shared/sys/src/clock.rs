//! Time since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

/// In seconds.
pub fn now() -> u64 {
    now_millis() / 1000
}

pub fn now_millis() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as u64)
}
