//! Words the refusals of protect-files: what the call would do, and what to do instead.

use std::collections::BTreeSet;
use std::path::Path;

use hookward_analysis::disk::survey::Coverage;
use hookward_analysis::effect::Access;
use hookward_policy::{Class, Format, Refusal};
use hookward_support::text::{printable, shell_quoted, shortened};

use crate::decision::Block;
use crate::guards::resolve::{Findings, ResolvedAccess, Route};
use crate::policy::context::Context;
use crate::policy::vaults::Choice;

/// The number of names that a message suggests leaving out.
const MAX_EXCLUDES: usize = 24;

/// Returns the block for a program that a rule refuses to run.
pub fn refused_program(program: &str, refusal: &Refusal) -> Block {
    let program = printable(&shortened(program, 80));
    Block::new(
        refusal.id,
        format!("`{program}` is refused here: {}", refusal.reason),
        refusal.instead,
    )
}

/// Returns the block for `resolved`, which is the first forbidden access among the findings.
pub fn forbidden_access(
    context: &Context,
    resolved: &ResolvedAccess,
    findings: &Findings,
) -> Block {
    let file = context.display(&resolved.path);
    let reason = format!(
        "it {} {file}{}, which is {}",
        verb(context, &resolved.access),
        route_note(context, &resolved.route, findings),
        resolved.protection.reason
    );
    let mut next = next_step(context, resolved, &findings.forbidden, &file);
    if resolved.protection.format == Format::Dotenv
        && !resolved.access.changes()
        && has_vault(context)
    {
        next += " There is a vault: `hookward run --secret NAME -- COMMAND` gives a program its \
                 secrets.";
    }
    Block {
        rule: resolved.protection.rule.clone(),
        reason,
        next,
    }
}

fn has_vault(context: &Context) -> bool {
    Choice::default()
        .existing(context)
        .is_ok_and(|vaults| !vaults.is_empty())
}

fn verb(context: &Context, access: &Access) -> &'static str {
    match access {
        Access::Search(_) if !context.policy.strict => "could show lines of",
        Access::Search(_) | Access::Count => "would search",
        Access::Print => "would print or store values loaded from",
        Access::Delete => "would delete or move",
        Access::Restrict | Access::Expose => "would change the permissions of",
        Access::Write | Access::Replace | Access::Create => "would change",
        _ => "would read",
    }
}

/// Says how the call reaches a file that it does not name.
fn route_note(context: &Context, route: &Route, findings: &Findings) -> String {
    let count = findings.forbidden.len();
    match route {
        Route::Named => String::new(),
        Route::Link(link) => format!(" (through {})", context.display(link)),
        Route::Folder(folder) if count > 1 => {
            let or_more = if findings.coverage == Coverage::Partial {
                " or more"
            } else {
                ""
            };
            let folder = context.display(folder);
            format!(" (one of {count}{or_more} guarded files under `{folder}`)")
        }
        Route::Folder(folder) => format!(" (under `{}`)", context.display(folder)),
    }
}

/// Says what the agent can do instead. `file` is the path as the message shows it.
fn next_step(
    context: &Context,
    resolved: &ResolvedAccess,
    forbidden: &[ResolvedAccess],
    file: &str,
) -> String {
    let ResolvedAccess {
        access,
        path,
        protection,
        ..
    } = resolved;
    let peek = peek_advice(path, file);
    let is_through_folder = matches!(resolved.route, Route::Folder(_));
    let can_be_allowed = protection.class == Class::Secret && !protection.fixed;
    match access {
        Access::Search(_) | Access::Count => {
            let excludes = Excludes::of(context, forbidden);
            let names_only = if context.policy.strict {
                ""
            } else {
                ", print only names with `-l`"
            };
            format!(
                "Add `{}` (grep) or `{}` (rg, or the Grep tool's glob){names_only}, or search a \
                 narrower folder. {peek}.",
                excludes.for_grep(),
                excludes.for_ripgrep()
            )
        }
        Access::Print => format!(
            "Hand them to the program that needs them, without printing or storing them (leave out \
             `-v` and `set -x`), or test one with `[ -n \"$NAME\" ]`. {peek}."
        ),
        _ if access.shows() && is_through_folder => format!(
            "Name only what you need, or leave it out: `{}` before the folder for rsync or tar, \
             .gitignore and no `-f` for git.",
            Excludes::of(context, forbidden).for_rsync()
        ),
        Access::Read | Access::PossibleRead
            if !resolved.exists && path.parent().is_some_and(Path::is_dir) =>
        {
            "It is not on this disk now. Ask the person for what you need.".to_owned()
        }
        _ if access.shows() => {
            let copy = if context.policy.strict {
                "`ln -s` share it"
            } else {
                "`cp` copy it to a guarded name in the project"
            };
            let edit = if protection.format == Format::Dotenv {
                " `hookward env set KEY VALUE` changes a plain setting."
            } else {
                ""
            };
            format!("{peek}.{edit} A program may load it, and {copy}.")
        }
        Access::Write
            if protection.format == Format::Dotenv && can_be_allowed && !is_through_folder =>
        {
            let file = shell_operand(file);
            format!(
                "`hookward env set --file {file} KEY VALUE` adds or changes a plain setting, and \
                 `hookward env unset` removes one. Ask the person to change a secret."
            )
        }
        _ if is_through_folder && can_be_allowed => format!(
            "Name only the files that you mean, or ask the person to do it, or to run \
             `hookward allow {} --for 10m`.",
            shell_quoted(file)
        ),
        _ if is_through_folder => {
            "Name only the files or folders that you mean, or ask the person to do it.".to_owned()
        }
        _ => "Tell the person what should change, and let them do it.".to_owned(),
    }
}

/// Suggests `hookward peek`, if there is a file for it to read.
fn peek_advice(path: &Path, file: &str) -> String {
    if !path.is_file() {
        return "Ask the person for what you need from it".to_owned();
    }
    format!(
        "`hookward peek {}` lists its keys, and hides its secrets",
        shell_operand(file)
    )
}

/// Quotes a path as a message shows it. The shell does not expand a quoted `~`.
fn shell_operand(file: &str) -> String {
    match file.strip_prefix("~/") {
        Some(rest) => format!("~/{}", shell_quoted(rest)),
        None => shell_quoted(file),
    }
}

/// The names that a command should leave out, each after grep's option for it.
struct Excludes(BTreeSet<(&'static str, String)>);

impl Excludes {
    /// Collects the name of each guarded file, or of a folder above it that is secret as a whole.
    fn of(context: &Context, accesses: &[ResolvedAccess]) -> Self {
        let mut names = BTreeSet::new();
        for resolved in accesses {
            let (option, path) = match context.policy.secret_folder_above(&resolved.path) {
                Some(folder) => ("--exclude-dir", folder),
                None => ("--exclude", resolved.path.as_path()),
            };
            if let Some(name) = path.file_name() {
                names.insert((option, printable(&name.to_string_lossy())));
            }
        }
        Self(names)
    }

    fn for_grep(&self) -> String {
        self.joined(|option, name| format!("{option}={}", shell_quoted(name)))
    }

    fn for_ripgrep(&self) -> String {
        self.joined(|_, name| format!("-g {}", shell_quoted(&format!("!{name}"))))
    }

    fn for_rsync(&self) -> String {
        self.joined(|_, name| format!("--exclude={}", shell_quoted(name)))
    }

    fn joined(&self, argument: fn(&str, &str) -> String) -> String {
        let first = self.0.iter().take(MAX_EXCLUDES);
        let arguments: Vec<_> = first.map(|(option, name)| argument(option, name)).collect();
        arguments.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggested_options_are_quoted_for_the_shell() {
        let excludes = Excludes([("--exclude-dir", "my keys".to_owned())].into());
        assert_eq!(excludes.for_grep(), "--exclude-dir='my keys'");
        assert_eq!(excludes.for_ripgrep(), "-g '!my keys'");
        assert_eq!(excludes.for_rsync(), "--exclude='my keys'");
    }
}
