//! Asks the person's `codex` which hooks it sees. This needs no login and no network.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::process::TIMEOUT;

/// Past this the server counts as having given no answer.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub key: String,
    pub command: Option<String>,
    pub source_path: PathBuf,
    pub current_hash: String,
    pub enabled: bool,
    pub trust_status: String,
}

/// The hooks of a session started in `folder`; `None` if there is no `codex` on the `PATH`.
pub fn list_hooks(folder: &Path) -> Result<Option<Vec<Listed>>> {
    let mut command = Command::new("codex");
    command
        .args(["app-server", "-c", "analytics.enabled=false"])
        .current_dir(folder);
    let mut server = match command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        started => started.context("cannot start codex")?,
    };
    let hooks = ask(&mut server, folder);
    // Its input is closed by now, which also ends the program behind npm's launcher.
    server
        .kill()
        .and_then(|()| server.wait())
        .context("cannot end codex")?;
    hooks
        .map(Some)
        .context("`codex app-server` did not list its hooks")
}

fn ask(server: &mut Child, folder: &Path) -> Result<Vec<Listed>> {
    let (mut input, output) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .context("it has no pipes")?;
    let (sender, lines) = mpsc::sync_channel(1);
    let output = BufReader::new(output.take(MAX_OUTPUT_BYTES));
    thread::Builder::new()
        .spawn(move || output.split(b'\n').try_for_each(|line| sender.send(line)))?;
    let deadline = Instant::now() + TIMEOUT;
    let reply_to = |id: u8| loop {
        // The time is checked for each line, since a server that never stops printing would always have one ready.
        let left = deadline
            .checked_duration_since(Instant::now())
            .context("it gave no answer in time")?;
        let line = lines.recv_timeout(left).context("it gave no answer")??;
        let Ok(reply) = serde_json::from_slice::<Value>(&line) else {
            continue;
        };
        match reply.get("result") {
            _ if reply["id"] != id => {}
            Some(result) => return Ok(result.clone()),
            // Codex's own message may quote its configuration.
            None => bail!("it answered with error {}", reply["error"]["code"]),
        }
    };
    let client = json!({"name": "hookward", "version": crate::binaries::VERSION});
    writeln!(
        input,
        "{}",
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}})
    )?;
    reply_to(1)?;
    writeln!(input, "{}", json!({"method": "initialized"}))?;
    writeln!(
        input,
        "{}",
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [folder.to_string_lossy()]}})
    )?;
    Ok(serde_json::from_value(
        reply_to(2)?["data"][0]["hooks"].take(),
    )?)
}
