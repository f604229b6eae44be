//! Reads a stream of unknown length, up to a limit.

use std::io::{self, Read};

/// Reads a stream to its end. More than `limit` bytes is an error, never a shortened result.
pub fn read_all(input: impl Read, limit: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    let length = input.take(limit.saturating_add(1)).read_to_end(bytes)?;
    if length as u64 > limit {
        Err(too_large(limit))
    } else {
        Ok(())
    }
}

/// Returns the error for input that is longer than its limit.
pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("it is larger than {limit} bytes"),
    )
}
