//! Runs each installed line as its host would, on canaries.

use std::path::Path;
use std::process::Command;

use hookward_core::hosts::{CANARY_FLAG, Host};
use hookward_core::storage::dirs::MANAGED_BIN_DIR;
use hookward_support::text::shortened;
use serde_json::json;

use super::Check;
use super::layers::Layer;
use crate::canary::{self, Canary, Wanted};
use crate::compare::{self, Presence};
use crate::hooks::{Bins, Hook, Revision, hooks_of};
use crate::paths::HostPaths;
use crate::process::{self, Ended};

/// Programs from before [`CANARY_FLAG`] refuse that argument, and know a canary by this session instead.
const CANARY_SESSION: &str = "hookward-doctor";
const REFUSED_ARGUMENT: &str = "rule bad-usage";

/// A line that was changed is never run: it may be anything that a repository brought.
pub fn try_all(site: &HostPaths, layers: &[Layer], host: Host) -> Vec<Check> {
    let made = tempfile::tempdir()
        .and_then(|folder| std::fs::write(folder.path().join(".env"), "").map(|()| folder));
    let folder = match made {
        Ok(folder) => folder,
        Err(error) => {
            return vec![Check::fault(
                "canary",
                format!("No canary could be made: {error}."),
                "Check TMPDIR.",
            )];
        }
    };
    let secret = folder.path().join(".env").to_string_lossy().into_owned();
    let is_paused = hookward_core::policy::pause::until(&site.dirs, &site.project).is_some();
    let mut checks = Vec::new();
    for (hook, bins) in
        hooks_of(host).flat_map(|hook| [(hook, Bins::Personal), (hook, Bins::Managed)])
    {
        let intact = |layer: &&Layer| {
            matches!(
                compare::presence(&layer.settings, hook, bins),
                Presence::Intact(_)
            )
        };
        let Some(layer) = layers.iter().find(intact) else {
            continue;
        };
        let name = format!("{} on {}'s {}", hook.program, host.title(), hook.event);
        let mut canaries = canary::for_hook(hook, &secret);
        canaries.retain(|canary| !is_paused || canary.wanted == Wanted::Pass);
        let failure = canaries
            .iter()
            .find_map(|canary| try_one(site, hook, bins, canary).err());
        checks.push(match failure {
            None => Check::ok("canary", format!("{name} answers its canaries rightly.")),
            Some(failure) => {
                let install = layer.scope.install_command();
                let fix = format!("Mend any other fault, or run `{install}`.");
                Check::fault("canary", format!("{name} {failure}"), fix)
            }
        });
    }
    checks
}

fn run_line(site: &HostPaths, hook: &Hook, line: &str, canary: &Canary) -> Result<Ended, String> {
    let start = &site.project.start;
    let mut event = canary.fields.clone();
    event["hook_event_name"] = hook.event.into();
    event["session_id"] = CANARY_SESSION.into();
    event["cwd"] = json!(start.to_string_lossy());

    let own_shell = std::env::var_os("SHELL")
        .filter(|shell| hook.host == Host::Codex && Path::new(shell).is_file());
    let mut command = Command::new(own_shell.unwrap_or_else(|| "/bin/sh".into()));
    // Under a staging prefix the programs are not yet where the line names them.
    let line = line.replacen(MANAGED_BIN_DIR, "$HOOKWARD_MANAGED_BIN", 1);
    command
        .arg("-c")
        .arg(line)
        .env("HOOKWARD_MANAGED_BIN", site.bin_dir(Bins::Managed))
        .current_dir(start);
    if hook.host == Host::Claude {
        command.env("CLAUDE_PROJECT_DIR", start);
    }
    process::run(&mut command, event.to_string().as_bytes(), process::TIMEOUT)
        .map_err(|error| format!("did not run: {error}."))
}

fn try_one(site: &HostPaths, hook: &Hook, bins: Bins, canary: &Canary) -> Result<(), String> {
    let line = hook.line(bins);
    let mut answer = run_line(
        site,
        hook,
        &line.replacen(" && ", &format!(" {CANARY_FLAG} && "), 1),
        canary,
    )?;
    if answer.stdout.contains(REFUSED_ARGUMENT) || answer.stderr.contains(REFUSED_ARGUMENT) {
        // Those programs pass over the events of later rows. The check of the copies reports that they are stale.
        if hook.since > Revision::default() {
            return Ok(());
        }
        answer = run_line(site, hook, &line, canary)?;
    }

    let said = &answer.stderr;
    let reason = said
        .lines()
        .rfind(|line| line.starts_with("Hookward"))
        .unwrap_or(said.trim());
    let whole = format!("{}{said}", answer.stdout);
    match (answer.code(), canary.wanted) {
        (Some(0), Wanted::Pass) if !answer.stdout.contains("missing or failed") => Ok(()),
        (Some(0), Wanted::Pass) => Err("is missing or failed.".into()),
        (Some(2), Wanted::Block) if !reason.is_empty() => Ok(()),
        (Some(0 | 2), Wanted::Notice)
            if whole.contains(canary::TOKEN_KIND) && !whole.contains(&canary::token()) =>
        {
            Ok(())
        }
        (Some(0), _) => Err(format!("let through {}.", canary.what)),
        (Some(2), Wanted::Pass) => Err(format!(
            "blocked {}: {}",
            canary.what,
            shortened(reason, 300)
        )),
        _ => Err(format!(
            "gave no proper answer to {} (it {}).",
            canary.what,
            answer.outcome()
        )),
    }
}
