//! Asks a host's own program, over JSON-RPC, which hooks it sees.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use hookward_core::hosts::trust::{ListedHook, TrustStore};
use hookward_sys::process::TIMEOUT;
use serde_json::Value;

/// Past this much output the server counts as having given no answer.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// Returns the hooks of a session started in `folder`, or `None` if the host is not on the `PATH`.
pub fn list_hooks(store: &dyn TrustStore, folder: &Path) -> Result<Option<Vec<ListedHook>>> {
    let (program, query) = (store.program(), store.listing_query(folder));
    let started = Command::new(program)
        .args(query.arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn();
    let mut server = match started {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        started => started.with_context(|| format!("cannot start {program}"))?,
    };
    let result = exchange(&mut server, &query.messages);
    // Its input is closed by now, which also ends the program behind npm's launcher.
    server
        .kill()
        .and_then(|()| server.wait())
        .with_context(|| format!("cannot end {program}"))?;
    let hooks = result.and_then(|result| Ok(store.parse_listing(result)?));
    let subcommand = query.arguments.first().unwrap_or(&"");
    hooks
        .map(Some)
        .with_context(|| format!("`{program} {subcommand}` did not list its hooks"))
}

/// Sends the messages, and returns the result of the last request among them.
fn exchange(server: &mut Child, messages: &[Value]) -> Result<Value> {
    let pipes = server.stdin.take().zip(server.stdout.take());
    let (mut input, output) = pipes.context("it has no pipes")?;
    let (sender, lines) = mpsc::sync_channel(1);
    let output = BufReader::new(output.take(MAX_OUTPUT_BYTES));
    thread::Builder::new()
        .spawn(move || output.split(b'\n').try_for_each(|line| sender.send(line)))?;

    let deadline = Instant::now() + TIMEOUT;
    let mut result = Value::Null;
    for message in messages {
        writeln!(input, "{message}")?;
        if let Some(id) = message.get("id") {
            result = await_result(&lines, id, deadline)?;
        }
    }
    Ok(result)
}

fn await_result(
    lines: &Receiver<io::Result<Vec<u8>>>,
    id: &Value,
    deadline: Instant,
) -> Result<Value> {
    loop {
        // The time is checked for each line, since a server that never stops printing would always
        // have one ready.
        let left = deadline
            .checked_duration_since(Instant::now())
            .context("it gave no answer in time")?;
        let line = lines.recv_timeout(left).context("it gave no answer")??;
        let Ok(reply) = serde_json::from_slice::<Value>(&line) else {
            continue;
        };
        if reply["id"] != *id {
            continue;
        }
        match reply.get("result") {
            Some(result) => return Ok(result.clone()),
            // The host's own message may quote its configuration.
            None => bail!("it answered with error {}", reply["error"]["code"]),
        }
    }
}
