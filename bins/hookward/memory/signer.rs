//! `hookward memory signer`: lists, approves and revokes the keys of machines.

use std::io::Write;

use anyhow::{Result, ensure};
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::signers::{SignerProfile, SignerStatus};
use hookward_core::storage::ssh;
use hookward_memory::Memory;
use hookward_memory::sync::{Direction, State};
use serde_json::json;

use crate::{Health, person};

/// The arguments of `hookward memory signer`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward memory signer add ed25519:8a88e3dd7409f195")]
pub struct Signer {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Each machine's key, and whether it counts here
    #[command(after_help = "Example:\n  hookward memory signer list --json")]
    List,
    /// Approve a machine, on this one
    #[command(after_help = "Example:\n  hookward memory signer add ed25519:8a88e3dd7409f195")]
    Add {
        /// The key, its first 12 or more digits, or its SSH line or fingerprint
        key: String,
    },
    /// Stop believing a machine, on this one
    #[command(after_help = "Example:\n  hookward memory signer revoke old-laptop")]
    Revoke {
        /// As for `add`, or an approved machine's name
        key: String,
    },
}

/// Says what else to do about a revoked key, and lists the notes that it changed last.
fn print_revocation_advice(
    memory: &Memory,
    state: &State,
    key: &str,
    out: &mut dyn Write,
) -> Result<()> {
    writeln!(
        out,
        "Revoke it on your other machines too, and take its access to the remote away."
    )?;
    for path in state.paths_signed_by(key) {
        if layout::class(path) == Class::Note {
            writeln!(out, "  it last changed {}", memory.checker.display(path))?;
        }
    }
    Ok(())
}

impl Signer {
    fn list(&self, memory: &Memory, keys: &[String], out: &mut dyn Write) -> Result<Health> {
        let describe = |key: &String| {
            json!({
                "key": key,
                "name": memory.signers.name(key),
                "status": memory.signers.status(key),
                "ssh": ssh::public_line(key),
                "fingerprint": ssh::fingerprint(key),
            })
        };
        let signers: Vec<_> = keys.iter().map(describe).collect();
        if self.json {
            let list = json!({"signers": signers});
            writeln!(out, "{}", hookward_support::text::json(&list)?)?;
            return Ok(Health::Good);
        }
        for signer in &signers {
            let [status, key, name, line] = ["status", "key", "name", "ssh"]
                .map(|field| signer[field].as_str().unwrap_or_default());
            writeln!(out, "{status:<10}  {key}  {name}\n{:<10}  {line}", "")?;
        }
        Ok(Health::Good)
    }

    /// Lists the signers, or records a decision on one and applies it to the working tree.
    pub fn run(self, mut memory: Memory, out: &mut dyn Write) -> Result<Health> {
        let state = State::load(&memory.root)?;
        let keys = memory.signers.keys(state.arrivals.values().cloned());
        let (given, status) = match &self.verb {
            Some(Verb::Add { key }) => (key, SignerStatus::Approved),
            Some(Verb::Revoke { key }) => (key, SignerStatus::Revoked),
            Some(Verb::List) | None => return self.list(&memory, &keys, out),
        };
        person::refuse_in_agent_shell("memory signer")?;
        let is_revoked = status == SignerStatus::Revoked;
        // A stolen machine could give its name to another key, which would then be revoked in its
        // place. So a name counts only if its key signed the profile that holds it.
        let may_go_by_name = |key: &str| {
            is_revoked
                && memory.signers.is_trusted(key)
                && state
                    .paths_signed_by(key)
                    .any(|path| path == SignerProfile::path_of(key))
        };
        let key = memory.signers.find(given, &keys, may_go_by_name)?;
        ensure!(
            !is_revoked || !memory.signers.is_current(&key),
            "that is this machine's key; `hookward trust rotate` replaces it first"
        );
        memory.signers.set_status(&key, status)?;
        let summary = format!(
            "{key} is {} on this machine.",
            if is_revoked { "revoked" } else { "approved" }
        );
        memory.record("memory-signer", &summary, "signers")?;
        writeln!(out, "{summary}")?;
        if is_revoked {
            print_revocation_advice(&memory, &state, &key, out)?;
        }
        super::sync::quietly(memory.context, Direction::Neither, out).map(Health::good_if)
    }
}
