//! The lines on their way to and from the MCP library.
//!
//! The library drops a line that is no JSON in silence, and its sender would wait for ever. It also writes characters
//! raw that a terminal obeys.

use std::io::{self, BufRead, Read, Write};
use std::thread::{self, JoinHandle};

use hookward_support::text::printable_json;
use serde_json::{Value, json};
use tokio::net::unix::pipe::{Receiver, Sender};

const LINE_BYTES: u64 = 16 << 20;

fn pass_on(mut server: io::PipeWriter) -> io::Result<()> {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while (&mut input).take(LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let is_cut = line.len() as u64 == LINE_BYTES && !line.ends_with(b"\n");
        if is_cut {
            input.skip_until(b'\n')?;
        }
        if !is_cut && serde_json::from_slice::<Value>(&line).is_ok() {
            server.write_all(&[line.trim_ascii(), b"\n"].concat())?;
        } else if is_cut || !line.trim_ascii().is_empty() {
            let details = super::describe(
                "",
                "parse_error",
                "a message is one line of JSON, of at most 16 MiB".into(),
            );
            writeln!(
                io::stdout(),
                "{}",
                json!({"jsonrpc": "2.0", "id": null, "error": super::protocol_error(details)})
            )?;
        }
        line.clear();
    }
    Ok(())
}

/// Stdin without the lines that are no JSON, which are answered here.
pub fn well_formed() -> io::Result<Receiver> {
    let (reader, writer) = io::pipe()?;
    thread::Builder::new().spawn(|| pass_on(writer))?;
    Receiver::from_owned_fd(reader.into())
}

/// Stdout with unprintable characters escaped, and the thread that writes it until the sender is dropped.
pub fn printable() -> io::Result<(Sender, JoinHandle<io::Result<()>>)> {
    let (reader, writer) = io::pipe()?;
    let printer = thread::Builder::new().spawn(|| {
        for line in io::BufReader::new(reader).lines() {
            writeln!(io::stdout(), "{}", printable_json(&line?))?;
        }
        Ok(())
    })?;
    Ok((Sender::from_owned_fd(writer.into())?, printer))
}
