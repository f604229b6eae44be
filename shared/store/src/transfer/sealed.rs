//! An encrypted export: a line of JSON with the wrapped key, then one line of base64 for each sealed piece. Each piece
//! is bound to its number, and the last is empty, so none can be moved or cut off.

use std::io::{self, BufRead, Read, Write};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_core::storage::cipher::Key;
use hookward_password::WrappedKey;
use serde::{Deserialize, Serialize};

use crate::fail;

pub const OPENING: &[u8] = b"{\"hookward-store-export\":";
const PIECE: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(rename = "hookward-store-export")]
    format: u32,
    slot: WrappedKey,
}

pub fn is_sealed(mut file: impl Read) -> bool {
    let mut start = [0; OPENING.len()];
    file.read_exact(&mut start).is_ok() && start == OPENING
}

pub struct Sealing<W> {
    out: W,
    key: Key,
    pieces: u64,
    pending: Vec<u8>,
}

impl<W: Write> Sealing<W> {
    pub fn new(mut out: W, passphrase: &str) -> Result<Self> {
        let key = Key::generate()?;
        writeln!(
            out,
            "{}",
            serde_json::to_string(&Header {
                format: 1,
                slot: WrappedKey::wrap(&key, passphrase, OPENING)?
            })?
        )?;
        Ok(Self {
            out,
            key,
            pieces: 0,
            pending: Vec::new(),
        })
    }

    fn piece(&mut self) -> io::Result<()> {
        let sealed = self
            .key
            .seal(
                &self.pieces.to_le_bytes(),
                &std::mem::take(&mut self.pending),
            )
            .map_err(io::Error::other)?;
        self.pieces += 1;
        writeln!(self.out, "{}", STANDARD.encode(sealed))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.flush().and_then(|()| self.piece())
    }
}

impl<W: Write> Write for Sealing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().min(PIECE - self.pending.len());
        self.pending.extend(&bytes[..length]);
        if self.pending.len() == PIECE {
            self.piece()
        } else {
            Ok(())
        }
        .map(|()| length)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            Ok(())
        } else {
            self.piece()
        }
    }
}

pub struct Opening<R> {
    input: R,
    key: Key,
    /// `None` after the last.
    next: Option<u64>,
    piece: io::Cursor<Vec<u8>>,
}

fn line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input
        .take(2 * PIECE as u64)
        .read_until(b'\n', &mut line)
        .map(|_| line)
}

impl<R: BufRead> Opening<R> {
    pub fn new(mut input: R, passphrase: &str) -> Result<Self> {
        #[expect(
            clippy::disallowed_methods,
            reason = "the next line refuses it, without quoting the file"
        )]
        let header = serde_json::from_slice(&line(&mut input)?)
            .ok()
            .filter(|header: &Header| header.format == 1);
        let header = header.ok_or_else(|| {
            fail(
                "auth_failed",
                "the export is damaged, or needs a newer Hookward",
            )
        })?;
        let key = header
            .slot
            .open(passphrase, OPENING)?
            .ok_or_else(|| fail("auth_failed", "wrong passphrase for the export"))?;
        Ok(Self {
            input,
            key,
            next: Some(0),
            piece: io::Cursor::default(),
        })
    }
}

impl<R: BufRead> Read for Opening<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(number) = self
            .next
            .filter(|_| self.piece.position() == self.piece.get_ref().len() as u64)
        {
            #[expect(
                clippy::disallowed_methods,
                reason = "an empty piece fails its authentication below"
            )]
            let sealed = STANDARD
                .decode(line(&mut self.input)?.trim_ascii())
                .unwrap_or_default();
            let opened = self.key.open(&number.to_le_bytes(), &sealed);
            let piece = opened.ok_or_else(|| {
                io::Error::other("authentication failed: the export is damaged or cut short")
            })?;
            (self.next, self.piece) = (
                (!piece.is_empty()).then_some(number + 1),
                io::Cursor::new(piece.to_vec()),
            );
        }
        self.piece.read(buffer)
    }
}
