//! Keeps a shell that has started from running the command, until the wrapper is ready.
//!
//! The secret values must be read before the command can move their files. Reading them while the
//! shell starts hides most of that time.

use std::io::{self, PipeReader, PipeWriter, Write};

use hookward_sys::exec;

/// A POSIX shell can name no higher descriptor.
const MAX_DESCRIPTOR: i32 = 9;

/// A pipe on which the shell waits for one line.
pub struct Gate {
    /// The shell inherits this end.
    _reader: PipeReader,
    writer: PipeWriter,
    descriptor: i32,
}

impl Gate {
    /// Returns a closed gate, or `None` if the host has left no low descriptor free.
    pub fn new() -> io::Result<Option<Self>> {
        let (reader, writer) = io::pipe()?;
        let descriptor = exec::keep_open_in_children(&reader)?;
        Ok((descriptor <= MAX_DESCRIPTOR).then_some(Self {
            _reader: reader,
            writer,
            descriptor,
        }))
    }

    /// Returns the shell command that waits, and leaves no trace.
    pub fn wait_command(&self) -> String {
        let descriptor = self.descriptor;
        format!(
            "{{ read -r __hookward <&{descriptor} || exit 126; unset __hookward; exec {descriptor}<&-; }}"
        )
    }

    /// Lets the shell go on.
    pub fn open(mut self) -> io::Result<()> {
        self.writer.write_all(b"\n")
    }
}
