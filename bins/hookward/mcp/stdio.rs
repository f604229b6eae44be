//! Filters between the process's standard streams and the MCP library.
//!
//! The library silently drops a line that is not JSON, and its sender would wait for ever. It also
//! leaves characters unescaped that a terminal acts on.

use std::io::{self, BufRead, Read, Write};
use std::thread::{self, JoinHandle};

use hookward_store::ErrorKind;
use hookward_support::text::printable_json;
use serde_json::{Value, json};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::error::CallError;

const MAX_LINE_BYTES: u64 = 16 << 20;

fn forward_json_lines(mut server: io::PipeWriter) -> io::Result<()> {
    let mut input = io::stdin().lock();
    let mut line = Vec::new();
    while (&mut input)
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        if line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            answer_with_parse_error()?;
        } else if serde_json::from_slice::<Value>(&line).is_ok() {
            server.write_all(&[line.trim_ascii(), b"\n"].concat())?;
        } else if !line.trim_ascii().is_empty() {
            answer_with_parse_error()?;
        }
        line.clear();
    }
    Ok(())
}

fn answer_with_parse_error() -> io::Result<()> {
    let message = "a message is one line of JSON, of at most 16 MiB";
    let error = CallError::new("", ErrorKind::ParseError, message).into_protocol_error();
    let answer = json!({"jsonrpc": "2.0", "id": null, "error": error});
    writeln!(io::stdout(), "{answer}")
}

/// Returns stdin without the lines that are not JSON, which a thread answers with an error.
pub fn json_input() -> io::Result<Receiver> {
    let (reader, writer) = io::pipe()?;
    thread::Builder::new().spawn(|| forward_json_lines(writer))?;
    Receiver::from_owned_fd(reader.into())
}

/// Returns a pipe to stdout, and the thread that escapes unprintable characters on the way. The
/// thread ends when the pipe is dropped.
pub fn escaped_output() -> io::Result<(Sender, JoinHandle<io::Result<()>>)> {
    let (reader, writer) = io::pipe()?;
    let printer = thread::Builder::new().spawn(|| {
        for line in io::BufReader::new(reader).lines() {
            writeln!(io::stdout(), "{}", printable_json(&line?))?;
        }
        Ok(())
    })?;
    Ok((Sender::from_owned_fd(writer.into())?, printer))
}
