//! `hookward memory init`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use hookward_core::notes::layout;
use hookward_core::notes::links::Links;
use hookward_core::policy::context::Context;
use hookward_core::storage::keys::Signer;
use hookward_memory::check::Checker;
use hookward_memory::git::Git;
use hookward_memory::init::Adoption;
use hookward_memory::sync::Direction;
use hookward_memory::{Memory, init};

use crate::{Health, install, person};

#[derive(clap::Args)]
#[command(
    after_help = "Run it once with --remote on each machine, and without in each further project.\n\n\
    Example:\n  hookward memory init --remote git@host:you/memory.git"
)]
pub struct Init {
    /// A private git repository, which may be empty
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// This project's folder (default: made from its remote, else from its place in your home)
    #[arg(long, value_name = "NAME", value_parser = project_name)]
    project: Option<String>,
    /// Adopt the existing notes without asking
    #[arg(long, short)]
    yes: bool,
    /// Show what would be adopted and changed
    #[arg(long)]
    dry_run: bool,
}

fn project_name(name: &str) -> Result<String, &'static str> {
    let is_plain = layout::is_plain_name(name) && !layout::is_markdown(name);
    is_plain
        .then(|| name.to_owned())
        .ok_or("give a plain name for a folder")
}

fn preview(
    context: &Context,
    checker: &Checker,
    adoption: &Adoption,
    out: &mut dyn Write,
) -> Result<()> {
    if adoption.files.len() + adoption.left.len() > 0 {
        writeln!(out, "From {}:", context.display(&adoption.source))?;
    }
    for file in &adoption.files {
        let name = checker.display(layout::split(&file.path).1);
        match &file.failure {
            None => writeln!(out, "  adopt       {name}")?,
            Some(failure) => {
                writeln!(out, "  quarantine  {name}, on this machine only: {failure}")?
            }
        }
    }
    Ok(adoption
        .left
        .iter()
        .try_for_each(|name| writeln!(out, "  leave       {name}"))?)
}

impl Init {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory init")?;
        let Context { dirs, project, .. } = context;
        let (root, site) = (dirs.synced_memory(), crate::site(None)?);
        ensure!(
            super::root(context) == root,
            "`init` sets up the usual clone; unset MEMORY_SYNC_CLONE"
        );
        let is_clone = root.canonicalize().is_ok_and(|root| project.root == root);
        let is_project = !is_clone
            && (project.git.is_some()
                || hookward_core::hosts::settings::default_memory_folder(dirs, project).is_dir());
        // With damaged links the project would be given another folder than the one that it has.
        Links::load(dirs)?;
        let earlier = Links::folder_of(dirs, project);
        let folder = self
            .project
            .map(|name| format!("projects/{name}"))
            .or_else(|| is_project.then(|| earlier.clone()));
        let checker = Checker::new(context, &root);
        let adoption = folder
            .as_deref()
            .map(|folder| Adoption::plan(context, &checker, folder))
            .transpose()?;
        adoption
            .iter()
            .try_for_each(|adoption| preview(context, &checker, adoption, out))?;
        let planned = hookward_installer::memory::link(&site, folder.as_deref(), true)?;
        if self.dry_run {
            return install::print(&planned, &site, true, out).map(|()| Health::Good);
        }
        let adoption = adoption.filter(|adoption| !adoption.files.is_empty());
        if adoption.is_some()
            && !self.yes
            && std::io::stdin().is_terminal()
            && !person::confirms("Adopt them?")?
        {
            writeln!(out, "Nothing was changed.")?;
            return Ok(Health::Findings);
        }
        // Git would look for a relative path from the clone.
        let remote = self.remote.map(|url| {
            Path::new(&url)
                .canonicalize()
                .map_or(url, |path| path.to_string_lossy().into_owned())
        });
        let notes = init::prepare(
            context,
            &root,
            remote.as_deref(),
            &hookward_installer::memory::program(&site)?,
        )?;
        notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        if let Some(adoption) = adoption {
            let backup = adoption.carry_out(&Memory::open(context, root.clone())?)?;
            writeln!(
                out,
                "The originals stay where they are, and a backup is in {}.",
                context.display(&backup)
            )?;
        }
        let linked = hookward_installer::memory::link(&site, folder.as_deref(), false)?;
        if !linked.steps.is_empty() {
            install::print(&linked, &site, false, out)?;
        }
        let has_remote = Git::at(&root).setting("remote.origin.url").is_some();
        let is_done = super::sync::quietly(
            context,
            if has_remote {
                Direction::Both
            } else {
                Direction::Neither
            },
            out,
        )?;
        let place = |folder| context.display(&root.join(folder));
        writeln!(out, "Shared notes are in {}.", place(layout::SHARED))?;
        folder
            .iter()
            .try_for_each(|folder| writeln!(out, "This project's are in {}.", place(folder)))?;
        if folder.as_ref().is_some_and(|folder| *folder != earlier) && root.join(&earlier).is_dir()
        {
            writeln!(
                out,
                "Its earlier notes stay in {}; move those that should still be loaded.",
                place(&earlier)
            )?;
        }
        let key = Signer::open(dirs)?.public();
        writeln!(
            out,
            "On each other machine, approve this one: hookward memory signer add {key}"
        )?;
        Ok(Health::good_if(is_done))
    }
}
