//! `hookward grant`: writing and signing a `[[grant]]` in the project's policy.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use hookward_analysis::disk::LastLink;
use hookward_core::hosts::paths::HostPaths;
use hookward_core::hosts::{Host, format};
use hookward_core::policy::context::Context;
use hookward_core::policy::entries::{self, Audience, Entry};
use hookward_core::policy::{self, PolicyFile};
use hookward_core::repo::project::POLICY_FILE;
use hookward_core::wrapper::confinement::Marker;
use hookward_core::{journal, storage};
use hookward_support::glob;
use hookward_sys::fs::FileStatus;
use serde_json::json;

use crate::{Health, person};

/// What the person must know before they trust a grant.
pub const WARNING: &str = "A grant trusts the project's code with those files. The agent can change \
    what the command runs, and so could read the values or send them away. Its output is still \
    scrubbed.";

/// The arguments of `hookward grant`.
#[derive(clap::Args)]
#[command(
    after_help = "The grant holds for that very command, started in this folder, and for nothing that \
    is chained to it. It trusts the project's code with the files.\n\n\
    Example:\n  hookward grant 'npm run dev' --read .env"
)]
pub struct Grant {
    /// The whole command line, in quotes
    command: String,
    /// A secret file or folder that it may read; repeat for more
    #[arg(long, value_name = "PATH", required = true)]
    read: Vec<PathBuf>,
}

impl Grant {
    /// Adds the grant to `hookward.toml`, and signs it for this checkout.
    pub fn run(self, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("grant")?;
        let context = crate::context()?;
        let Context { dirs, project, .. } = &context;
        let file = context
            .disk
            .resolve(&project.root.join(POLICY_FILE), LastLink::Follow);
        let table = self.table(&context)?;
        let new = PolicyFile::parse(Path::new("the grant"), &table)?;
        let entries = Entry::all_in(&new);
        append_unless_present(&file, &table, &new.grants[0])?;

        let message = format!("Signed {}.", entries[0].title());
        person::record(dirs, project, journal::Entry::note("trust", message))?;
        entries::sign(dirs, project, &entries, Audience::Checkout).context("cannot sign")?;
        writeln!(
            out,
            "In {POLICY_FILE}, a signed {}.\n\n{WARNING}",
            entries[0]
        )?;
        for path in self.read.iter().filter(|path| !path.exists()) {
            writeln!(out, "\n{} does not exist yet.", context.display(path))?;
        }
        let paths = HostPaths::new(dirs.clone(), project.clone());
        if Host::ALL
            .iter()
            .all(|host| Marker::in_force(&paths, *host).is_none())
        {
            writeln!(
                out,
                "\nIt matters only once you run `hookward install --confine`."
            )?;
        }
        Ok(Health::Good)
    }

    /// Returns the TOML for the grant. A JSON string or list is valid in TOML too.
    fn table(&self, context: &Context) -> Result<String> {
        let read = self.read.iter().map(|path| pattern_for(context, path));
        let read = read.collect::<Result<Vec<_>>>()?;
        let (command, read) = (json!(self.command.trim()), json!(read));
        let mut table = format!("[[grant]]\ncommand = {command}\nread = {read}\n");
        let folder = context.project.start.strip_prefix(&context.project.root)?;
        if !folder.as_os_str().is_empty() {
            table += &format!("folder = {}\n", json!(folder.to_string_lossy()));
        }
        Ok(table)
    }
}

/// Returns the pattern that names this path and no other.
fn pattern_for(context: &Context, typed: &Path) -> Result<String> {
    let Context {
        dirs,
        project,
        disk,
        ..
    } = context;
    let path = match typed.strip_prefix("~") {
        Ok(in_home) => dirs.home.join(in_home),
        Err(_) => project.start.join(typed),
    };
    let path = disk.resolve(&path, LastLink::Keep);
    let shown = context.display(&path);
    if let Some(protection) = context.policy.fixed_protection(disk, &path) {
        bail!("{shown} is {}, which no grant opens", protection.reason);
    }
    let home = disk.resolve(&dirs.home, LastLink::Follow);
    let (mut pattern, inside) = match (path.strip_prefix(&project.root), path.strip_prefix(&home)) {
        (Ok(inside), _) => (String::new(), inside),
        (_, Ok(inside)) => ("~/".to_owned(), inside),
        _ => bail!("{shown} lies in neither the project nor your home"),
    };
    match inside.to_str() {
        Some("") => bail!("{shown} holds every secret file; name those that the command needs"),
        Some(name) if name.starts_with(['!', '#', '~']) && pattern.is_empty() => {
            pattern.push('/');
            glob::push_escaped(&mut pattern, name);
        }
        Some(name) => glob::push_escaped(&mut pattern, name),
        None => bail!("{shown} is not UTF-8 text, which a policy cannot hold"),
    }
    Ok(pattern)
}

/// Adds the table at the end of the file, and leaves all else as it is.
fn append_unless_present(file: &Path, table: &str, grant: &policy::Grant) -> Result<()> {
    let cannot_edit = || format!("cannot edit {}", file.display());
    let before = format::read_if_present(file)
        .with_context(cannot_edit)?
        .unwrap_or_default();
    let parse = |text: &str| PolicyFile::parse(file, text.trim_start_matches(format::BOM));
    let description = Entry::Grant(grant).to_string();
    let is_same = |present| Entry::Grant(present).to_string() == description;
    if parse(&before)?.grants.iter().any(is_same) {
        return Ok(());
    }
    let gap = match before.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if before.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let after = before + &[gap, table].concat().replace('\n', line_end);
    parse(&after)
        .context("nothing was changed, since the grant does not fit at the end of the file")?;
    let permissions = file
        .metadata()
        .map_or(0o644, |found| found.permission_bits());
    storage::write_atomic(file, after.as_bytes(), permissions).with_context(cannot_edit)
}
