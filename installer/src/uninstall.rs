//! `hookward uninstall`.

use std::fs;

use anyhow::{Context, Result};
use hookward_core::host::Host;
use hookward_core::vault::identity::Identity;

use crate::codex::trust;
use crate::edit::{Plan, Purpose, Records, resolve};
use crate::git;
use crate::git::let_into_git;
use crate::hooks::Bins;
use crate::outcome::{Action, Outcome};
use crate::site::{Scope, Site};
use crate::skill::Skill;

pub struct UninstallOptions {
    pub scope: Scope,
    pub hosts: Vec<Host>,
    pub purge: bool,
    pub dry_run: bool,
}

pub fn uninstall(site: &Site, options: &UninstallOptions) -> Result<Outcome> {
    let UninstallOptions { scope, ref hosts, purge, dry_run } = *options;
    let mut outcome = Outcome::default();
    let records = Records::of(site, scope.bins());
    let mut still_guarded = records.files_with_hooks();
    let mut plan = Plan::new(site, scope.bins());
    for &host in hosts {
        crate::tools::remove(&mut plan, site, scope, host)?;
        for file in site.files(scope, host) {
            if scope == Scope::Local && git::is_shared(&site.project, &file)? {
                continue;
            }
            let draft = plan.file(&file)?;
            if draft.remove_hooks()? && host == Host::Codex && scope != Scope::Managed {
                outcome.note(format!(
                    "Other hooks in {} moved up, and Codex trusts a hook by its position. Accept them again under /hooks.",
                    file.display()
                ));
            }
            draft.set(Purpose::NativeRules, Vec::new())?;
            draft.set(Purpose::Managed, Vec::new())?;
            if let Some(name) = file.strip_prefix(site.project.main_root()).ok().and_then(|name| name.to_str())
                && scope.is_repository()
            {
                let_into_git(&mut plan, site, name)?;
            }
            let config = site.codex_user_config();
            if host == Host::Codex && records.load(&resolve(&config))?.is_some() {
                plan.file(&config)?.set(trust::purpose(&file), Vec::new())?;
            }
            still_guarded.retain(|other| *other != resolve(&file));
        }
    }
    let skills: Vec<_> =
        hosts.iter().map(|host| Skill::plan(&mut plan, site, scope, *host, false)).collect::<Result<_>>()?;
    // First, so that the host's folder is empty when its settings go.
    skills.into_iter().flatten().try_for_each(|skill| skill.carry_out(dry_run, &mut outcome))?;
    if !dry_run {
        hookward_core::integrity::record_uninstall(site, scope, hosts).context("cannot update the baseline")?;
    }
    plan.carry_out(dry_run, &mut outcome)?;
    if scope.is_repository() && hosts.contains(&Host::Codex) && !site.in_checkout(".codex").exists() {
        unmark_work_trees(site, dry_run, &mut outcome);
    }
    if purge {
        remove_own_folders(site, scope.bins(), !still_guarded.is_empty(), dry_run, &mut outcome)?;
        for file in still_guarded {
            outcome.note(format!(
                "{} still names the hooks, so tool calls under it are blocked until you uninstall there too.",
                file.display()
            ));
        }
    } else if site.bin_dir(scope.bins()).exists() {
        outcome.note("The programs and Hookward's data stay, for other repositories. --purge deletes them.");
    }
    Ok(outcome)
}

fn unmark_work_trees(site: &Site, dry_run: bool, outcome: &mut Outcome) {
    for folder in git::linked_work_trees(&site.project).into_iter().map(|top| top.join(".codex")) {
        let empty = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
        if empty && (dry_run || fs::remove_dir(&folder).is_ok()) {
            outcome.step(Action::Remove, folder);
        }
    }
}

/// The person's policy is their own writing, and stays. So does what cannot be made again, with the keys that it needs.
/// An uninstall elsewhere still needs its records.
fn remove_own_folders(
    site: &Site,
    bins: Bins,
    keeps_records: bool,
    dry_run: bool,
    outcome: &mut Outcome,
) -> Result<()> {
    let (places, data) = (&site.places, site.places.data_dir());
    let is_precious = bins == Bins::Personal
        && [data.join("vaults"), Identity::file(places), places.default_store(), places.synced_memory()]
            .iter()
            .any(|it| it.exists());
    if is_precious {
        outcome.note(format!(
            "Your vaults, store and keys stay in {}. Delete that folder to lose them.",
            site.shown(&data)
        ));
    }
    let programs = if bins == Bins::Managed || is_precious { site.bin_dir(bins) } else { data };
    let state = site.state_dir(bins);
    let mut doomed = vec![programs];
    if keeps_records {
        let inside = fs::read_dir(&state)?.flatten().map(|entry| entry.path());
        doomed.extend(inside.filter(|path| *path != Records::of(site, bins).folder));
    } else {
        doomed.push(state);
    }
    for path in doomed.into_iter().filter(|path| path.exists()) {
        if !dry_run {
            let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            removed.with_context(|| format!("cannot delete {}", path.display()))?;
        }
        outcome.step(Action::Remove, path);
    }
    Ok(())
}
