//! `hookward install`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookward_core::hosts::Host;
use hookward_core::integrity;
use hookward_core::integrity::stored;
use hookward_core::storage::dirs::MANAGED_BIN_DIR;

use crate::binaries::Copies;
use crate::codex::client::list_hooks;
use crate::codex::trust::{self, Trust};
use crate::edit::{Addition, Plan, Purpose, parse_settings, read_if_present};
use crate::git::{ensure_untracked, keep_out_of_git};
use crate::hooks::Bins;
use crate::outcome::{Action, Outcome};
use crate::paths::{CLAUDE_LOCAL, CODEX_CONFIG, CODEX_HOOKS, HostPaths, Scope};
use crate::revision::{self, IfInstalled};
use crate::skill::Skill;
use crate::{compare, doctor, git, native, tools};

const UNFINISHED: &str = "the install stopped part of the way; mend this and run it again";

pub struct InstallOptions {
    pub scope: Scope,
    pub hosts: Vec<Host>,
    pub if_installed: IfInstalled,
    pub native_rules: bool,
    pub trust_codex: bool,
    /// With the variable that holds the store's passphrase, if it has one.
    pub memory_tools: Option<Option<String>>,
    pub dry_run: bool,
}

/// Every file is read and every edit worked out before the first write, so a refusal changes nothing.
pub fn install(site: &HostPaths, options: &InstallOptions) -> Result<Outcome> {
    let InstallOptions {
        scope,
        ref hosts,
        if_installed,
        native_rules,
        trust_codex,
        ref memory_tools,
        dry_run,
    } = *options;
    let mut outcome = Outcome::default();
    let copies = Copies::plan(site, scope.bins(), &mut outcome)?;
    let mut plan = Plan::new(site, scope.bins());

    if hosts.contains(&Host::Claude) {
        add_claude(&mut plan, site, scope, if_installed)?;
    }
    let codex_file = hosts
        .contains(&Host::Codex)
        .then(|| add_codex(&mut plan, site, scope, if_installed))
        .transpose()?;
    if native_rules {
        native::add(&mut plan, site, scope, hosts, &mut outcome)?;
    }
    if let Some(variable) = memory_tools {
        hosts
            .iter()
            .try_for_each(|host| tools::add(&mut plan, site, scope, *host, variable.as_deref()))?;
    }
    let to_trust = codex_file.as_deref().filter(|_| scope != Scope::Managed);
    if let Some(file) = to_trust.filter(|_| trust_codex) {
        trust::grant(&mut plan, site, file, scope.is_repository(), &[])?;
    }

    let skills: Vec<_> = hosts
        .iter()
        .map(|host| Skill::plan(&mut plan, site, scope, *host, true))
        .collect::<Result<_>>()?;

    // The programs go first: a running host picks up new settings within seconds.
    if !dry_run {
        if scope != Scope::Managed {
            let repairs = stored::repair(&site.dirs, &site.project)
                .context("cannot repair Hookward's own files")?;
            repairs.into_iter().for_each(|done| outcome.note(done));
        }
        copies.install(site)?;
    }
    plan.carry_out(dry_run, &mut outcome).context(UNFINISHED)?;
    skills
        .into_iter()
        .flatten()
        .try_for_each(|skill| {
            skill
                .when_installed(if_installed)
                .carry_out(dry_run, &mut outcome)
        })
        .context(UNFINISHED)?;
    if !dry_run {
        integrity::record_install(site, scope, hosts)
            .context("the hooks are installed, but their baseline cannot be signed")?;
    }
    if scope.is_repository() && codex_file.is_some() {
        mark_work_trees(site, dry_run, &mut outcome).context(UNFINISHED)?;
    }
    match to_trust {
        Some(file) if !trust_codex => ask_for_trust(site, scope, file, &mut outcome),
        Some(file) if !dry_run => confirm_trust(site, scope, file, &mut outcome)?,
        None if trust_codex => {
            outcome.note("--trust-codex did nothing: no hook here needs Codex's trust.")
        }
        _ => {}
    }
    advise(site, options, &mut outcome);
    Ok(outcome)
}

fn add_claude(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    if_installed: IfInstalled,
) -> Result<()> {
    if scope == Scope::Local {
        ensure_untracked(site, CLAUDE_LOCAL)?;
    }
    for file in site.files(scope, Host::Claude) {
        let revision = revision::for_file(plan, site, scope, Host::Claude, &file, if_installed)?;
        plan.file(&file)?
            .add_hooks(Host::Claude, scope.bins(), revision)?;
    }
    if scope.is_repository() {
        keep_out_of_git(plan, site, CLAUDE_LOCAL, true)?;
    }
    Ok(())
}

/// Returns the file that holds the hooks.
fn add_codex(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    if_installed: IfInstalled,
) -> Result<PathBuf> {
    let mut file = site.files(scope, Host::Codex).swap_remove(0);
    match scope {
        Scope::Project => keep_out_of_git(plan, site, CODEX_HOOKS, false)?,
        // Codex has no local settings file, but it reads hooks from its configuration too.
        Scope::Local if git::is_tracked(&site.project, &file)? => {
            if has_all_hooks(plan.file(&file)?.tree()) {
                return Ok(file);
            }
            ensure_untracked(site, CODEX_CONFIG)?;
            keep_out_of_git(plan, site, CODEX_CONFIG, true)?;
            file = site.in_checkout(CODEX_CONFIG);
        }
        Scope::Local => keep_out_of_git(plan, site, CODEX_HOOKS, true)?,
        Scope::User => {}
        Scope::Managed => {
            // Unpinned, one line in any project's configuration turns off managed hooks as well.
            let pin = Addition::default(&["features", "hooks"], true);
            let folder = Addition::default(&["hooks", "managed_dir"], MANAGED_BIN_DIR);
            let requirements = plan.file(&file)?;
            requirements.set(Purpose::Managed, vec![pin, folder])?;
            ensure!(
                requirements.tree()["features"]["hooks"] == true,
                "{} turns Codex's hooks off under [features]. Remove that line first.",
                file.display()
            );
        }
    }
    let revision = revision::for_file(plan, site, scope, Host::Codex, &file, if_installed)?;
    plan.file(&file)?
        .add_hooks(Host::Codex, scope.bins(), revision)?;
    Ok(file)
}

fn has_all_hooks(settings: &serde_json::Value) -> bool {
    let intact = |hook| {
        matches!(
            compare::presence(settings, hook, Bins::Personal),
            compare::Presence::Intact(_)
        )
    };
    crate::hooks::hooks_of(Host::Codex).all(intact)
}

/// Codex loads the main checkout's hooks in a linked work tree only if that has a `.codex` folder, even an empty one.
fn mark_work_trees(site: &HostPaths, dry_run: bool, outcome: &mut Outcome) -> Result<()> {
    let folders = git::linked_work_trees(&site.project)
        .into_iter()
        .map(|top| top.join(".codex"));
    for folder in folders.filter(|folder| !folder.is_dir()) {
        if !dry_run {
            fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        outcome.step(Action::Create, folder);
    }
    Ok(())
}

fn ask_for_trust(site: &HostPaths, scope: Scope, file: &Path, outcome: &mut Outcome) {
    #[expect(
        clippy::disallowed_methods,
        reason = "a file that cannot be read shows no trust, so the note is given"
    )]
    let tree = |path: &Path| parse_settings(path, &read_if_present(path).ok()??).ok();
    let trusted =
        tree(file)
            .zip(tree(&site.codex_user_config()))
            .is_some_and(|(settings, config)| {
                has_all_hooks(&settings)
                    && (scope == Scope::User || trust::project_is_trusted(site, &config))
                    && trust::entries(file, &settings, &[])
                        .iter()
                        .all(|entry| entry.recorded_in(&config) == Trust::Trusted)
            });
    if !trusted {
        outcome.note(
            "Codex is not guarded until you trust these hooks: start `codex` in the repository, trust the folder, \
             and accept them under /hooks. In CI or a container, pass --trust-codex instead.",
        );
    }
}

/// Has Codex itself vouch for the trust, taking its hashes if they differ from ours.
fn confirm_trust(site: &HostPaths, scope: Scope, file: &Path, outcome: &mut Outcome) -> Result<()> {
    const UNCONFIRMED: &str = "the hooks are installed, but Codex's trust in them is unconfirmed";
    let root = site.project.main_root();
    let Some(mut listing) = list_hooks(root).context(UNCONFIRMED)? else {
        outcome.note("Codex's trust is recorded but unconfirmed, since no `codex` is on the PATH. Once one is, run `hookward doctor`.");
        return Ok(());
    };
    let (mut plan, steps) = (Plan::new(site, Bins::Personal), outcome.steps.len());
    let entries = trust::grant(&mut plan, site, file, scope.is_repository(), &listing)?;
    plan.carry_out(false, outcome)?;
    if outcome.steps.len() > steps {
        listing = list_hooks(root).context(UNCONFIRMED)?.unwrap_or_default();
    }
    if let Some(entry) = entries
        .iter()
        .find(|entry| entry.listed_in(&listing) != Some(Trust::Trusted))
    {
        bail!(
            "the hooks are installed, but Codex will not run {}. `hookward doctor` says why.",
            entry.hook.program
        );
    }
    Ok(())
}

fn advise(site: &HostPaths, options: &InstallOptions, outcome: &mut Outcome) {
    let project = &site.project;
    for check in options
        .hosts
        .iter()
        .flat_map(|host| doctor::off_switch_faults(site, *host))
    {
        outcome.note(format!(
            "Warning: {} {}",
            check.finding,
            check.fix.unwrap_or_default()
        ));
    }
    if options
        .hosts
        .iter()
        .any(|host| revision::lacks_newer_hooks(site, options.scope, *host))
        && !options.dry_run
    {
        outcome.note(format!(
            "There are newer hooks. `{} --update` adds them.",
            options.scope.install_command()
        ));
    }
    if !options.scope.is_repository() {
        return;
    }
    if project.git.is_none() {
        outcome.note(format!(
            "{} is in no git repository: only sessions started in that very folder are sure to be guarded.",
            project.root.display()
        ));
    } else if project.main_root() != project.root {
        outcome.note("This is a linked work tree. The hosts read the main checkout's files, so the hooks are there.");
    }
    if options.scope == Scope::Project && project.git.is_some() {
        let shared = options.hosts.iter().map(|host| match host {
            Host::Claude => crate::paths::CLAUDE_SHARED,
            Host::Codex => CODEX_HOOKS,
        });
        outcome.note(format!(
            "Commit {} to guard every clone. A colleague or a cloud agent without Hookward then has \
             each tool call blocked, with a message on how to install it. To guard only this clone, use --local.",
            shared.collect::<Vec<_>>().join(" and ")
        ));
    }
    outcome.note(
        "Fresh clones and new work trees can miss a project's hooks. `hookward install --user` covers every repository.",
    );
}
