//! Keeps a shell that has started from running the command, until the wrapper is ready.
//!
//! The secret values must be read before the command can move their files. Reading them while the
//! shell starts hides most of that time.

use std::fs::File;
use std::io::{self, PipeWriter, Write};

use hookward_sys::exec;

/// The highest descriptor that a POSIX shell can name. A host's own script may close a low one
/// before the shell waits: Claude Code's sandbox closes 3.
const DESCRIPTOR: i32 = 9;

/// A pipe on which the shell waits for one line.
pub struct Gate {
    /// The shell inherits this end.
    _reader: File,
    writer: PipeWriter,
}

impl Gate {
    /// Returns a closed gate, or `None` if the host has not left that descriptor free.
    pub fn new() -> io::Result<Option<Self>> {
        let (reader, writer) = io::pipe()?;
        let (reader, descriptor) = exec::share_with_children(&reader, DESCRIPTOR)?;
        Ok((descriptor == DESCRIPTOR).then_some(Self {
            _reader: reader,
            writer,
        }))
    }

    /// Returns the shell command that waits, and leaves no trace.
    pub fn wait_command(&self) -> String {
        format!(
            "{{ read -r __hookward <&{DESCRIPTOR} || exit 126; unset __hookward; exec {DESCRIPTOR}<&-; }}"
        )
    }

    /// Lets the shell go on.
    pub fn open(mut self) -> io::Result<()> {
        self.writer.write_all(b"\n")
    }
}
