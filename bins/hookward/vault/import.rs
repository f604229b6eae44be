//! `hookward vault import`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use hookward_core::hosts::agent_shell_variable;
use hookward_core::policy::context::Context;
use hookward_core::policy::vaults::Choice;
use hookward_core::storage::cipher::Secret;
use hookward_support::text::shell_quoted;
use hookward_vault::import::Source;
use hookward_vault::team::Role;
use hookward_vault::{Sealed, Vault, manifest};

use super::{Desk, Which};
use crate::{Health, person};

#[derive(clap::Args, Default)]
#[command(
    after_help = "With no vault yet, it makes one for this project.\n\nExample:\n  hookward vault import .env"
)]
pub struct Import {
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Replace secrets that have another value, without asking
    #[arg(long)]
    overwrite: bool,
    /// Delete the files afterwards, without asking
    #[arg(long, conflicts_with = "keep")]
    delete: bool,
    /// Keep the files, without asking
    #[arg(long)]
    keep: bool,
    /// The identity that an export must come from
    #[arg(long, value_name = "KEY")]
    from: Option<String>,
    #[command(flatten)]
    which: Which,
}

/// After a scan. It asks only a person at a terminal.
pub fn offer_import(
    context: &Context,
    files: Vec<PathBuf>,
    may_ask: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let names: Vec<_> = files
        .iter()
        .map(|file| shell_quoted(&context.display(file)))
        .collect();
    writeln!(
        out,
        "`hookward vault import {}` moves dotenv files into an encrypted vault.",
        names.join(" ")
    )?;
    let is_person =
        io::stdin().is_terminal() && io::stdout().is_terminal() && agent_shell_variable().is_none();
    if may_ask && is_person && person::confirms("Do that now?")? {
        Import {
            files,
            ..Import::default()
        }
        .run(context, out)?;
    }
    Ok(())
}

fn holds(vault: &Vault, name: &str, value: &Secret) -> bool {
    vault.get(name).is_ok_and(|stored| stored == *value)
}

/// Such as "line 2 (A), line 5 (B)".
fn literal_lines(source: &Source) -> String {
    source
        .literal
        .iter()
        .map(|(line, name)| format!("line {line} ({name})"))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Completes "FILE stays, since …" if deleting the file would lose something.
fn reason_to_keep(source: &Source, proof: &Vault) -> Option<String> {
    if !source.repeated.is_empty() {
        let names = Vec::from_iter(source.repeated.iter().cloned()).join(", ");
        return Some(format!(
            "it sets {names} twice, and the vault has only the last value"
        ));
    }
    if !source.literal.is_empty() {
        return Some(format!(
            "your program may have had another value from {}",
            literal_lines(source)
        ));
    }
    if let Some(line) = source.commented_secrets.first() {
        return Some(format!(
            "a comment on line {line} holds a secret that is not in the vault"
        ));
    }
    if source
        .secrets
        .iter()
        .any(|(name, value)| !holds(proof, name, value))
    {
        return Some("not all of its values are in the vault".into());
    }
    None
}

impl Import {
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let desk = Desk::open(context, "import")?;
        let read = |file: &PathBuf| {
            Source::read(&context.dirs, file)
                .with_context(|| format!("cannot import {}", context.display(file)))
        };
        let sources: Vec<_> = self.files.iter().map(read).collect::<Result<_>>()?;
        for source in &sources {
            self.confirm_literal_lines(&desk, source, out)?;
        }
        let (mut vault, password) =
            self.target(&desk, sources.iter().all(|source| source.sender.is_none()))?;
        let mut wanted = BTreeMap::new();
        for source in &sources {
            source
                .sender
                .as_ref()
                .map_or(Ok(()), |sender| self.believe(&desk, sender))?;
            for (name, value) in &source.secrets {
                let is_other = wanted.get(name).map_or_else(
                    || vault.names().any(|it| it == name) && !holds(&vault, name, value),
                    |earlier| *earlier != value,
                );
                let question = format!(
                    "{name} has another value already; `--env NAME` would keep the files apart. Replace it with the one in {}?",
                    context.display(&source.path)
                );
                if !is_other || self.overwrite || desk.terminal.confirms(&question)? {
                    wanted.insert(name, value);
                }
            }
        }
        let names = wanted
            .keys()
            .map(|name| name.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        vault.change(|vault| {
            wanted
                .iter()
                .try_for_each(|(name, value)| vault.set(name, value))?;
            desk.record(&vault.path, &format!("Imported {names}"))
        })?;
        // From the disk and with the password, as it will be opened when the files are gone.
        let proof = Vault::open(&context.dirs, &Sealed::read(&vault.path)?, &password)?;
        let listed = if wanted.is_empty() {
            ".".into()
        } else {
            format!(": {names}")
        };
        writeln!(
            out,
            "Imported {} into {}{listed}",
            wanted.len(),
            desk.title(&vault.path)
        )?;
        if context.project.git.is_some() {
            let declared = sources
                .iter()
                .filter(|source| source.sender.is_none())
                .flat_map(|source| source.secrets.keys());
            match manifest::extend(context, declared, self.which.env().is_none()) {
                Ok(0) => {}
                Ok(count) => writeln!(
                    out,
                    "Added {count} names to hookward.toml, which holds no values."
                )?,
                Err(error) => {
                    writeln!(out, "The names were not added to hookward.toml: {error:#}")?
                }
            }
        }
        let mut is_whole = true;
        for source in sources.iter().filter(|source| source.sender.is_none()) {
            is_whole &= self.dispose(&desk, source, &proof, out)?;
        }
        writeln!(
            out,
            "Run `hookward vault unlock{}` in a terminal of your own, and the agent can use `hookward run`.",
            self.which.flags()
        )?;
        Ok(Health::good_if(is_whole))
    }

    fn confirm_literal_lines(
        &self,
        desk: &Desk,
        source: &Source,
        out: &mut dyn Write,
    ) -> Result<()> {
        if source.literal.is_empty() {
            return Ok(());
        }
        let warning = format!(
            "In {}, loaders disagree on {}: some expand `$…`, or take out quotes and backslashes. Here the value is \
             kept as it is written, and not expanded.",
            desk.context.display(&source.path),
            literal_lines(source)
        );
        if self.keep {
            return Ok(writeln!(out, "{warning}")?);
        }
        desk.terminal.say(&warning)?;
        ensure!(
            desk.terminal
                .confirms("Import it like that, and keep the file?")?,
            "nothing was imported; put exactly the value that you mean in single quotes, and import it again"
        );
        Ok(())
    }

    /// A project's files go into its own vault, where another project's names cannot replace them.
    fn target(&self, desk: &Desk, are_projects_files: bool) -> Result<(Vault, Secret)> {
        let (context, choice) = (desk.context, self.which.choice());
        let project = choice.project || !choice.global && context.project.git.is_some();
        let own = Choice {
            project,
            ..choice.clone()
        }
        .for_new(context)?;
        match choice.existing(context)?.first() {
            Some(path) if own.exists() || !project || !are_projects_files => {
                desk.unlock_with(path, Role::Writer, None)
            }
            Some(global) => {
                desk.terminal
                    .say("This project gets a vault of its own, with the global one's password.")?;
                let (_, password) = desk.unlock_with(global, Role::Runner, None)?;
                desk.create_with(&own, password)
            }
            None => desk.create(&own),
        }
    }

    fn believe(&self, desk: &Desk, sender: &str) -> Result<()> {
        let is_expected = match &self.from {
            Some(expected) => expected.trim().eq_ignore_ascii_case(sender),
            None => desk.terminal.confirms(&format!(
                "The export is signed by\n  {sender}\nIs that your teammate's identity?"
            ))?,
        };
        ensure!(
            is_expected,
            "the export is not from whom you expect, so nothing was imported"
        );
        Ok(())
    }

    /// False if it was to be deleted, and stays.
    fn dispose(
        &self,
        desk: &Desk,
        source: &Source,
        proof: &Vault,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let (context, shown) = (desk.context, desk.context.display(&source.path));
        if context.disk.is_tracked(
            &context
                .disk
                .real(&context.project.start.join(&source.path), true),
        ) {
            writeln!(
                out,
                "Git tracks {shown}, so its history holds these values: rotate them."
            )?;
        }
        if let Some(reason) = reason_to_keep(source, proof) {
            writeln!(out, "{shown} stays, since {reason}.")?;
            return Ok(!self.delete);
        }
        let question =
            format!("The vault opens, and has every value. Delete {shown}, with its comments?");
        if self.delete || !self.keep && desk.terminal.confirms(&question).unwrap_or(false) {
            if let Err(error) = source.destroy() {
                writeln!(out, "{shown} stays, since {error:#}.")?;
                return Ok(false);
            }
            writeln!(out, "Deleted {shown}.")?;
            desk.record(&proof.path, &format!("Deleted {shown}, whose values are"))?;
        }
        Ok(true)
    }
}
