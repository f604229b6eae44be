//! Serializes secrets without leaving copies of them in memory.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use zeroize::Zeroizing;

/// A writer that only counts.
struct ByteCount(usize);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the value as JSON, in a buffer that is wiped when it is dropped.
pub fn to_json(value: &impl Serialize) -> Result<Zeroizing<Vec<u8>>> {
    // A buffer that grew would leave its earlier allocations unwiped, so it is measured first.
    let mut count = ByteCount(0);
    serde_json::to_writer(&mut count, value)?;
    let mut json = Zeroizing::new(Vec::with_capacity(count.0));
    serde_json::to_writer(&mut *json, value)?;
    Ok(json)
}
