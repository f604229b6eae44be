//! Moves dotenv files and exports into a vault: `hookward vault import`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use hookward_analysis::disk::LastLink;
use hookward_core::hosts::agent_shell_variable;
use hookward_core::policy::context::Context;
use hookward_core::policy::vaults::Choice;
use hookward_core::storage::cipher::Secret;
use hookward_support::text::shell_quoted;
use hookward_vault::import::Source;
use hookward_vault::manifest::{self, Need};
use hookward_vault::team::Role;
use hookward_vault::{EncryptedVault, Vault, join_names};

use super::VaultOptions;
use super::prompter::{Prompter, Unlocked};
use crate::{Health, person};

/// The arguments of `hookward vault import`.
#[derive(clap::Args, Default)]
#[command(after_help = "With no vault yet, it makes one for this project.\n\n\
    Example:\n  hookward vault import .env")]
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
    which: VaultOptions,
}

/// Suggests importing the dotenv files that a scan found. If `may_ask` is set and a person is at
/// the terminal, it offers to do so now.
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

fn has_value(vault: &Vault, name: &str, value: &Secret) -> bool {
    vault.get(name).is_ok_and(|stored| stored == *value)
}

/// Returns a list such as "line 2 (A), line 5 (B)".
fn list_ambiguous_lines(source: &Source) -> String {
    let lines = source.ambiguous_lines.iter();
    join_names(lines.map(|(line, name)| format!("line {line} ({name})")))
}

/// Returns words to follow "FILE stays, since" if deleting the file would lose something.
fn reason_to_keep(source: &Source, saved: &Vault) -> Option<String> {
    if !source.repeated_names.is_empty() {
        let names = join_names(&source.repeated_names);
        return Some(format!(
            "it sets {names} twice, and the vault has only the last value"
        ));
    }
    if !source.ambiguous_lines.is_empty() {
        return Some(format!(
            "your program may have had another value from {}",
            list_ambiguous_lines(source)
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
        .any(|(name, value)| !has_value(saved, name, value))
    {
        return Some("not all of its values are in the vault".into());
    }
    None
}

/// Adds the names from the dotenv files to `hookward.toml`. A failure is only reported.
fn extend_manifest(
    context: &Context,
    dotenv_files: &[&Source],
    need: Need,
    out: &mut dyn Write,
) -> io::Result<()> {
    let names = dotenv_files.iter().flat_map(|source| source.secrets.keys());
    match manifest::extend(context, names, need) {
        Ok(0) => Ok(()),
        Ok(count) => writeln!(
            out,
            "Added {count} names to hookward.toml, which holds no values."
        ),
        Err(error) => writeln!(out, "The names were not added to hookward.toml: {error:#}"),
    }
}

impl Import {
    /// Imports the files, adds their names to the manifest, and offers to delete them.
    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let prompter = Prompter::open(context, "import")?;
        let read = |file: &PathBuf| {
            Source::read(&context.dirs, file)
                .with_context(|| format!("cannot import {}", context.display(file)))
        };
        let sources: Vec<_> = self.files.iter().map(read).collect::<Result<_>>()?;
        for source in &sources {
            self.confirm_ambiguous_lines(&prompter, source, out)?;
        }
        let saved = self.save(&prompter, &sources, out)?;
        let dotenv_files: Vec<_> = sources
            .iter()
            .filter(|source| !source.is_export())
            .collect();
        if context.project.git.is_some() {
            // Another environment may do without what this one has.
            let need = match self.which.env() {
                Some(_) => Need::Optional,
                None => Need::Required,
            };
            extend_manifest(context, &dotenv_files, need, out)?;
        }
        let mut is_done = true;
        for source in dotenv_files {
            is_done &= self.offer_deletion(&prompter, source, &saved, out)?;
        }
        writeln!(
            out,
            "Run `hookward vault unlock{}` in a terminal of your own, and the agent can use \
             `hookward run`.",
            self.which.flags()
        )?;
        Ok(Health::good_if(is_done))
    }

    /// Puts the secrets into a vault. Returns that vault as it opens from the disk with the
    /// password, which is how it must open once the files are gone.
    fn save(&self, prompter: &Prompter, sources: &[Source], out: &mut dyn Write) -> Result<Vault> {
        let Unlocked {
            mut vault,
            password,
        } = self.unlock_target(prompter, sources)?;
        let secrets = self.choose_secrets(prompter, sources, &vault)?;
        let names = join_names(secrets.keys());
        prompter.update(&mut vault, &format!("Imported {names}"), |vault| {
            secrets
                .iter()
                .try_for_each(|(name, value)| vault.set(name, value))
        })?;
        let saved = Vault::open(
            &prompter.context.dirs,
            &EncryptedVault::read(&vault.path)?,
            &password,
        )?;
        let title = prompter.title(&vault.path);
        match secrets.len() {
            0 => writeln!(out, "Imported 0 into {title}.")?,
            count => writeln!(out, "Imported {count} into {title}: {names}")?,
        }
        Ok(saved)
    }

    /// Returns the secrets to store. The person is asked before one replaces another value.
    fn choose_secrets<'a>(
        &self,
        prompter: &Prompter,
        sources: &'a [Source],
        vault: &Vault,
    ) -> Result<BTreeMap<&'a String, &'a Secret>> {
        let mut chosen = BTreeMap::new();
        for source in sources {
            if let Some(sender) = &source.sender {
                self.confirm_sender(prompter, sender)?;
            }
            for (name, value) in &source.secrets {
                let conflicts = match chosen.get(name) {
                    Some(earlier) => *earlier != value,
                    None => vault.contains(name) && !has_value(vault, name, value),
                };
                let question = format!(
                    "{name} has another value already; `--env NAME` would keep the files apart. \
                     Replace it with the one in {}?",
                    prompter.context.display(&source.path)
                );
                if !conflicts || self.overwrite || prompter.terminal.confirms(&question)? {
                    chosen.insert(name, value);
                }
            }
        }
        Ok(chosen)
    }

    fn confirm_ambiguous_lines(
        &self,
        prompter: &Prompter,
        source: &Source,
        out: &mut dyn Write,
    ) -> Result<()> {
        if source.ambiguous_lines.is_empty() {
            return Ok(());
        }
        let warning = format!(
            "In {}, loaders disagree on {}: some expand `$…`, or take out quotes and backslashes. \
             Here the value is kept as it is written, and not expanded.",
            prompter.context.display(&source.path),
            list_ambiguous_lines(source)
        );
        if self.keep {
            return Ok(writeln!(out, "{warning}")?);
        }
        prompter.terminal.say(&warning)?;
        ensure!(
            prompter
                .terminal
                .confirms("Import it like that, and keep the file?")?,
            "nothing was imported; put exactly the value that you mean in single quotes, and \
             import it again"
        );
        Ok(())
    }

    /// Unlocks or creates the vault to import into. A project's dotenv files go into its own vault,
    /// where another project's names cannot replace them.
    fn unlock_target(&self, prompter: &Prompter, sources: &[Source]) -> Result<Unlocked> {
        let context = prompter.context;
        let choice = self.which.choice();
        let project = choice.project || !choice.global && context.project.git.is_some();
        let new_path = Choice {
            project,
            ..choice.clone()
        }
        .for_new(context)?;
        let lacks_own_vault =
            project && !new_path.exists() && !sources.iter().any(Source::is_export);
        match choice.existing(context)?.first() {
            Some(global) if lacks_own_vault => {
                prompter
                    .terminal
                    .say("This project gets a vault of its own, with the global one's password.")?;
                let password = prompter.unlock(global, Role::Runner)?.password;
                prompter.create_with(&new_path, password)
            }
            Some(path) => prompter.unlock(path, Role::Writer),
            None => prompter.create(&new_path),
        }
    }

    fn confirm_sender(&self, prompter: &Prompter, sender: &str) -> Result<()> {
        let is_expected = match &self.from {
            Some(expected) => expected.trim().eq_ignore_ascii_case(sender),
            None => prompter.terminal.confirms(&format!(
                "The export is signed by\n  {sender}\nIs that your teammate's identity?"
            ))?,
        };
        ensure!(
            is_expected,
            "the export is not from whom you expect, so nothing was imported"
        );
        Ok(())
    }

    /// Deletes a dotenv file if that is safe and wanted. Returns false if it was to be deleted, and
    /// stays.
    fn offer_deletion(
        &self,
        prompter: &Prompter,
        source: &Source,
        saved: &Vault,
        out: &mut dyn Write,
    ) -> Result<bool> {
        let context = prompter.context;
        let file = context.display(&source.path);
        let absolute = context.project.start.join(&source.path);
        if context
            .disk
            .is_tracked(&context.disk.resolve(&absolute, LastLink::Follow))
        {
            writeln!(
                out,
                "Git tracks {file}, so its history holds these values: rotate them."
            )?;
        }
        if let Some(reason) = reason_to_keep(source, saved) {
            writeln!(out, "{file} stays, since {reason}.")?;
            return Ok(!self.delete);
        }
        let question =
            format!("The vault opens, and has every value. Delete {file}, with its comments?");
        if self.delete || !self.keep && prompter.terminal.confirms(&question).unwrap_or(false) {
            if let Err(error) = source.delete() {
                writeln!(out, "{file} stays, since {error:#}.")?;
                return Ok(false);
            }
            writeln!(out, "Deleted {file}.")?;
            prompter.record(&saved.path, &format!("Deleted {file}, whose values are"))?;
        }
        Ok(true)
    }
}
