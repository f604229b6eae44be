//! Points Claude Code at the synced notes.

use std::path::PathBuf;

use anyhow::Result;
use hookward_core::notes::links::Links;
use hookward_core::storage;

use crate::binaries::source_of;
use crate::edit::{Addition, Plan, Purpose};
use crate::git;
use crate::git::keep_out_of_git;
use crate::hooks::Bins;
use crate::outcome::{Action, Outcome};
use crate::paths::{CLAUDE_LOCAL, HostPaths};

/// The `hookward` for git hooks and schedules: the installed copy, which stays where it is, if there is one.
pub fn program(site: &HostPaths) -> Result<PathBuf> {
    let installed = site.dirs.bin_dir().join("hookward");
    Ok(if installed.exists() {
        installed
    } else {
        source_of("hookward")?
    })
}

/// `folder` is this project's in the repository. Without one, only the shared notes are linked.
pub fn link(site: &HostPaths, folder: Option<&str>, dry_run: bool) -> Result<Outcome> {
    let (mut outcome, dirs) = (Outcome::default(), &site.dirs);
    if let Some(folder) = folder {
        let (settings, target) = (
            site.in_checkout(CLAUDE_LOCAL),
            dirs.synced_memory().join(folder),
        );
        anyhow::ensure!(
            !git::is_tracked(&site.project, &settings)?,
            "git tracks {CLAUDE_LOCAL}, and this machine's paths do not belong there"
        );
        let written = target
            .strip_prefix(&dirs.home)
            .map_or(target.display().to_string(), |inside| {
                format!("~/{}", inside.display())
            });
        let mut plan = Plan::new(site, Bins::Personal);
        plan.file(&settings)?.set(
            Purpose::Memory,
            vec![Addition::forced(&["autoMemoryDirectory"], written)],
        )?;
        keep_out_of_git(&mut plan, site, CLAUDE_LOCAL, true)?;
        if !dry_run {
            storage::create_private_dir(&target)?;
            Links::add(dirs, &site.project, folder)?;
        }
        plan.carry_out(dry_run, &mut outcome)?;
    }
    let rule = dirs.shared_memory_rule();
    if !rule.exists() {
        if !dry_run {
            storage::write_private(&rule, b"")?;
        }
        outcome.step(Action::Create, rule);
    }
    Ok(outcome)
}
