//! The format of an encrypted export.
//!
//! It is a line of JSON with the wrapped key, then one line of base64 for each encrypted chunk.
//! Each chunk is bound to its number, and the last is empty, so none can be moved or cut off.

use std::io::{self, BufRead, Read, Write};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_core::storage::cipher::Key;
use hookward_password::WrappedKey;
use serde::{Deserialize, Serialize};

use crate::{ErrorKind, fail};

/// The bytes that every encrypted export starts with.
pub const MAGIC: &[u8] = b"{\"hookward-store-export\":";
const FORMAT: u32 = 1;
const CHUNK_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: u64 = 2 * CHUNK_BYTES as u64;

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(rename = "hookward-store-export")]
    format: u32,
    #[serde(rename = "slot")]
    wrapped_key: WrappedKey,
}

/// Tells whether a file starts as an encrypted export does.
pub fn is_encrypted_export(mut file: impl Read) -> bool {
    let mut start = [0; MAGIC.len()];
    file.read_exact(&mut start).is_ok() && start == MAGIC
}

/// A writer that encrypts what it is given. The export is complete only after `finish`.
pub struct Encryptor<W> {
    out: W,
    key: Key,
    chunk_number: u64,
    buffer: Vec<u8>,
}

impl<W: Write> Encryptor<W> {
    /// Generates a key, and writes the header that holds it under the passphrase.
    pub fn new(mut out: W, passphrase: &str) -> Result<Self> {
        let key = Key::generate()?;
        let header = Header {
            format: FORMAT,
            wrapped_key: WrappedKey::wrap(&key, passphrase, MAGIC)?,
        };
        writeln!(out, "{}", serde_json::to_string(&header)?)?;
        Ok(Self {
            out,
            key,
            chunk_number: 0,
            buffer: Vec::new(),
        })
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        let plain = std::mem::take(&mut self.buffer);
        let aad = self.chunk_number.to_le_bytes();
        let encrypted = self.key.encrypt(&aad, &plain).map_err(io::Error::other)?;
        self.chunk_number += 1;
        writeln!(self.out, "{}", STANDARD.encode(encrypted))
    }

    /// Writes what is buffered, and then the empty chunk that marks the end.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.write_chunk()
    }
}

impl<W: Write> Write for Encryptor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(CHUNK_BYTES - self.buffer.len());
        self.buffer.extend(&bytes[..length]);
        if self.buffer.len() == CHUNK_BYTES {
            self.write_chunk()?;
        }
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.buffer.is_empty() {
            self.write_chunk()?;
        }
        Ok(())
    }
}

/// A reader that decrypts an export, and fails if the export is damaged or cut short.
pub struct Decryptor<R> {
    input: R,
    key: Key,
    chunk_number: u64,
    chunk: io::Cursor<Vec<u8>>,
    is_at_end: bool,
}

fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

impl<R: BufRead> Decryptor<R> {
    /// Reads the header, and unwraps its key with the passphrase.
    pub fn new(mut input: R, passphrase: &str) -> Result<Self> {
        let refuse = |message| fail(ErrorKind::AuthFailed, message);
        // The parser's own error could quote the file.
        let header = match serde_json::from_slice::<Header>(&read_line(&mut input)?) {
            Ok(header) if header.format == FORMAT => header,
            _ => return Err(refuse("the export is damaged, or needs a newer Hookward")),
        };
        let key = header.wrapped_key.decrypt(passphrase, MAGIC)?;
        Ok(Self {
            input,
            key: key.ok_or_else(|| refuse("wrong passphrase for the export"))?,
            chunk_number: 0,
            chunk: io::Cursor::default(),
            is_at_end: false,
        })
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let damaged =
            || io::Error::other("authentication failed: the export is damaged or cut short");
        let line = read_line(&mut self.input)?;
        let encrypted = STANDARD.decode(line.trim_ascii()).map_err(|_| damaged())?;
        let aad = self.chunk_number.to_le_bytes();
        let plain = self.key.decrypt(&aad, &encrypted).ok_or_else(damaged)?;
        self.chunk_number += 1;
        self.is_at_end = plain.is_empty();
        self.chunk = io::Cursor::new(plain.to_vec());
        Ok(())
    }
}

impl<R: BufRead> Read for Decryptor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.is_at_end && self.chunk.fill_buf()?.is_empty() {
            self.read_chunk()?;
        }
        self.chunk.read(buffer)
    }
}
