//! `hookward uninstall`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use hookward_core::hosts::Host;
use hookward_core::integrity::stored;
use hookward_core::{integrity, storage};

use crate::codex::trust;
use crate::edit::{Plan, Purpose, Records, resolve};
use crate::git;
use crate::git::let_into_git;
use crate::hooks::Bins;
use crate::outcome::{Action, Outcome};
use crate::paths::{HostPaths, Scope};
use crate::skill::Skill;

pub struct UninstallOptions {
    pub scope: Scope,
    pub hosts: Vec<Host>,
    pub purge: bool,
    pub dry_run: bool,
}

pub fn uninstall(site: &HostPaths, options: &UninstallOptions) -> Result<Outcome> {
    let UninstallOptions {
        scope,
        purge,
        dry_run,
        ..
    } = *options;
    let mut outcome = Outcome::default();
    let hosts = hosts_in_scope(site, options, &mut outcome);
    if scope != Scope::Managed && !dry_run {
        // This is the way out, so it goes on whatever state Hookward's own files are in.
        if let Err(error) = stored::restore_permissions(&site.dirs) {
            outcome.note(format!("Warning: {error}."));
        }
    }
    let mut plan = Plan::new(site, scope.bins());
    for &host in &hosts {
        plan_removal(&mut plan, site, scope, host, &mut outcome)?;
    }
    let skills: Vec<_> = hosts
        .iter()
        .map(|host| Skill::plan(&mut plan, site, scope, *host, false))
        .collect::<Result<_>>()?;
    // First, so that the host's folder is empty when its settings go.
    for skill in skills.into_iter().flatten() {
        if let Err(error) = skill.carry_out(dry_run, &mut outcome) {
            outcome.note(format!("The skill stays: {error:#}."));
        }
    }
    if !dry_run && let Err(error) = update_baseline(site, scope, &hosts, &mut outcome) {
        outcome.note(format!(
            "Restart any session that is running here, since the baseline was not updated: {error}."
        ));
    }
    let own_files: Vec<_> = hosts
        .iter()
        .flat_map(|host| site.files(scope, *host))
        .collect();
    for (file, error) in plan.carry_out_removal(dry_run, &mut outcome) {
        if own_files.contains(&file) {
            bail!(
                "the hooks are still in {}, which cannot be written: {error:#}. Make it writable and run this again; \
                 meanwhile `hookward pause --for 1h` lifts the guards",
                file.display()
            );
        }
        outcome.note(format!(
            "Hookward's entries stay in {}, where they do no harm: {error:#}.",
            file.display()
        ));
    }
    if scope.is_repository() && hosts.contains(&Host::Codex) && !site.in_checkout(".codex").exists()
    {
        unmark_work_trees(site, dry_run, &mut outcome);
    }
    if purge {
        let removed: Vec<_> = own_files.iter().map(|file| resolve(file)).collect();
        purge_unless_needed(site, options, &removed, &mut outcome)?;
    } else if site.bin_dir(scope.bins()).exists() {
        outcome.note(
            "The programs and Hookward's data stay, for other repositories. --purge deletes them.",
        );
    }
    Ok(outcome)
}

/// The hosts to uninstall. In the home folder, or through a link, a project's files are the user's own.
fn hosts_in_scope(
    site: &HostPaths,
    options: &UninstallOptions,
    outcome: &mut Outcome,
) -> Vec<Host> {
    let mut hosts = options.hosts.clone();
    if options.scope.is_repository() {
        hosts.retain(|host| {
            !site
                .files(Scope::Project, *host)
                .iter()
                .any(|file| is_users_file(site, *host, file))
        });
    }
    if hosts.len() < options.hosts.len() {
        outcome.note(
            "The settings here are the ones that guard every repository of yours, so they stay. \
             `hookward uninstall --user` removes the hooks from them.",
        );
    }
    hosts
}

fn is_users_file(site: &HostPaths, host: Host, file: &Path) -> bool {
    site.files(Scope::User, host)
        .iter()
        .any(|users| resolve(users) == resolve(file))
}

fn plan_removal(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    host: Host,
    outcome: &mut Outcome,
) -> Result<()> {
    crate::tools::remove(plan, site, scope, host)?;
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
        if scope.is_repository()
            && let Ok(name) = file.strip_prefix(site.project.main_root())
        {
            let_into_git(plan, site, &name.to_string_lossy())?;
        }
        let config = site.codex_user_config();
        if host == Host::Codex
            && Records::of(site, scope.bins())
                .load(&resolve(&config))?
                .is_some()
        {
            plan.file(&config)?.set(trust::purpose(&file), Vec::new())?;
        }
    }
    Ok(())
}

/// Tells the baseline that the hooks are going, repairing Hookward's own files if it must.
fn update_baseline(
    site: &HostPaths,
    scope: Scope,
    hosts: &[Host],
    outcome: &mut Outcome,
) -> std::io::Result<()> {
    match integrity::record_uninstall(site, scope, hosts) {
        Err(error) if error.kind() != std::io::ErrorKind::TimedOut => {
            stored::repair(&site.dirs, &site.project)?
                .into_iter()
                .for_each(|done| outcome.note(done));
            integrity::record_uninstall(site, scope, hosts)
        }
        recorded => recorded,
    }
}

/// Deletes the programs and the data, unless the user's own hooks, which were not named, still run them.
fn purge_unless_needed(
    site: &HostPaths,
    options: &UninstallOptions,
    removed: &[std::path::PathBuf],
    outcome: &mut Outcome,
) -> Result<()> {
    let UninstallOptions { scope, dry_run, .. } = *options;
    let has_users_hooks = |host| integrity::installed_revision(site, Scope::User, host).is_some();
    if scope.is_repository() && Host::ALL.into_iter().any(has_users_hooks) {
        outcome.note(
            "The programs and Hookward's data stay, since the hooks for every repository of yours need them. \
             `hookward uninstall --user --purge` deletes them.",
        );
        return Ok(());
    }
    let mut still_guarded = Records::of(site, scope.bins()).files_with_hooks()?;
    still_guarded.retain(|file| !removed.contains(file));
    remove_own_folders(
        site,
        scope.bins(),
        !still_guarded.is_empty(),
        dry_run,
        outcome,
    )?;
    for file in still_guarded {
        outcome.note(format!(
            "{} still names the hooks, so tool calls under it are blocked until you uninstall there too.",
            file.display()
        ));
    }
    Ok(())
}

fn unmark_work_trees(site: &HostPaths, dry_run: bool, outcome: &mut Outcome) {
    for folder in git::linked_work_trees(&site.project)
        .into_iter()
        .map(|top| top.join(".codex"))
    {
        let empty = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_none());
        if empty && (dry_run || fs::remove_dir(&folder).is_ok()) {
            outcome.step(Action::Remove, folder);
        }
    }
}

/// The person's policy is their own writing, and stays. So does what cannot be made again, with the keys that it needs.
/// An uninstall elsewhere still needs its records.
fn remove_own_folders(
    site: &HostPaths,
    bins: Bins,
    keeps_records: bool,
    dry_run: bool,
    outcome: &mut Outcome,
) -> Result<()> {
    let (dirs, data) = (&site.dirs, site.dirs.data_dir());
    let is_precious = bins == Bins::Personal
        && [
            data.join("vaults"),
            dirs.vault_identity(),
            dirs.default_store(),
            dirs.synced_memory(),
        ]
        .iter()
        .any(|it| it.exists());
    if is_precious {
        outcome.note(format!(
            "Your vaults, store and keys stay in {}. Delete that folder to lose them.",
            site.display(&data)
        ));
    }
    let programs = if bins == Bins::Managed || is_precious {
        site.bin_dir(bins)
    } else {
        data
    };
    let state = site.state_dir(bins);
    let mut doomed = vec![programs];
    if keeps_records {
        let inside = storage::list(&state)?.into_iter();
        doomed.extend(inside.filter(|path| *path != Records::of(site, bins).folder));
    } else {
        doomed.push(state);
    }
    for path in doomed.into_iter().filter(|path| path.exists()) {
        if !dry_run {
            let removed = if path.is_dir() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            removed.with_context(|| format!("cannot delete {}", path.display()))?;
        }
        outcome.step(Action::Remove, path);
    }
    Ok(())
}
