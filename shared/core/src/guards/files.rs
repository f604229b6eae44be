//! protect-files: which paths and commands a call may touch.

use std::collections::BTreeSet;
use std::path::Path;

use hookward_analysis::disk::survey::Coverage;
use hookward_analysis::effect::{Access, Effect};
use hookward_analysis::limits::Result;
use hookward_policy::{Class, Format, Refusal};
use hookward_support::text::{printable, shell_quoted, shortened};

use super::resolve::{Findings, ResolvedAccess, Resolver, Route};
use crate::decision::{Block, Verdict, Warning};
use crate::hosts::{Event, Payload, attached_files};
use crate::policy::context::Context;

/// The number of names that a message suggests leaving out.
const MAX_EXCLUDES: usize = 24;

/// Decides on a tool call, or on the files that a prompt attaches.
pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let cwd = event.folder(context);
    let verdict = match &event.payload {
        Payload::Call(call) => evaluate_effects(context, &call.effects(context, &cwd)?)?,
        _ if let Some(prompt) = event.prompt() => {
            match evaluate_effects(context, &attached_files(context, prompt, &cwd))? {
                Verdict::Block(block) => Verdict::Block(Block {
                    next: "Name the file without `@`, which would send it to the model.".to_owned(),
                    ..block
                }),
                other => other,
            }
        }
        _ => return Ok(Verdict::Pass),
    };
    let warn = |text: &String| Verdict::Warn(Warning::for_person("invalid-policy", text.clone()));
    Ok(verdict.or(context.policy.warnings.first().map_or(Verdict::Pass, warn)))
}

/// Returns the verdict on the first effect of a call that does not pass.
pub fn evaluate_effects(context: &Context, effects: &[Effect]) -> Result<Verdict> {
    let mut resolver = Resolver::new(context);
    for effect in effects {
        match evaluate_effect(context, &mut resolver, effect)? {
            Verdict::Pass => {}
            verdict => return Ok(verdict),
        }
    }
    Ok(Verdict::Pass)
}

/// Decides on one effect. The resolver must have seen the call's earlier effects.
pub fn evaluate_effect(
    context: &Context,
    resolver: &mut Resolver,
    effect: &Effect,
) -> Result<Verdict> {
    Ok(match effect {
        Effect::Run(_) => Verdict::Pass,
        Effect::Refused { program, refusal } => Verdict::Block(refused(program, refusal)),
        Effect::File(file) => {
            let findings = resolver.findings(file)?;
            match findings.forbidden.first() {
                Some(first) => Verdict::Block(describe(context, first, &findings)),
                None => Verdict::Pass,
            }
        }
    })
}

fn refused(program: &str, refusal: &Refusal) -> Block {
    let program = printable(&shortened(program, 80));
    Block::new(
        refusal.id,
        format!("`{program}` is refused here: {}", refusal.reason),
        refusal.instead,
    )
}

fn describe(context: &Context, resolved: &ResolvedAccess, findings: &Findings) -> Block {
    let all = &findings.forbidden;
    let file = context.display(&resolved.path);
    let verb = match resolved.access {
        Access::Search(_) if !context.policy.strict => "could show lines of",
        Access::Search(_) | Access::Count => "would search",
        Access::Print => "would print values loaded from",
        Access::Delete => "would delete or move",
        Access::Restrict | Access::Expose => "would change the permissions of",
        Access::Write | Access::Replace | Access::Create => "would change",
        _ => "would read",
    };
    let route = match &resolved.route {
        Route::Named => String::new(),
        Route::Link(link) => format!(" (through {})", context.display(link)),
        Route::Folder(folder) if all.len() > 1 => {
            let or_more = if findings.coverage == Coverage::Partial {
                " or more"
            } else {
                ""
            };
            format!(
                " (one of {}{or_more} guarded files under `{}`)",
                all.len(),
                context.display(folder)
            )
        }
        Route::Folder(folder) => format!(" (under `{}`)", context.display(folder)),
    };
    let reason = format!(
        "it {verb} {file}{route}, which is {}",
        resolved.protection.reason
    );
    let mut next = next_step(context, resolved, all, &file);
    if resolved.protection.format == Format::Dotenv
        && !resolved.access.changes()
        && crate::policy::vaults::Choice::default()
            .existing(context)
            .is_ok_and(|vaults| !vaults.is_empty())
    {
        next += " There is a vault: `hookward run --secret NAME -- COMMAND` gives a program its secrets.";
    }
    Block {
        rule: resolved.protection.rule.clone(),
        reason,
        next,
    }
}

/// The names of the guarded files, or of the folder where all of one is secret. Each comes with grep's option for it.
fn names_to_exclude(context: &Context, accesses: &[ResolvedAccess]) -> Vec<(&'static str, String)> {
    let mut names = BTreeSet::new();
    for resolved in accesses {
        let (option, path) = match context.policy.secret_folder_above(&resolved.path) {
            Some(folder) => ("--exclude-dir", folder),
            None => ("--exclude", resolved.path.as_path()),
        };
        names.extend(
            path.file_name()
                .map(|name| (option, printable(&name.to_string_lossy()))),
        );
    }
    names.into_iter().take(MAX_EXCLUDES).collect()
}

fn next_step(
    context: &Context,
    resolved: &ResolvedAccess,
    all: &[ResolvedAccess],
    file: &str,
) -> String {
    let names = names_to_exclude(context, all);
    let each = |form: fn(&str, &str) -> String| {
        names
            .iter()
            .map(|(option, name)| form(option, name))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let peek = match file.strip_prefix("~/") {
        _ if !resolved.path.is_file() => "Ask the person for what you need from it".to_owned(),
        Some(rest) => format!(
            "`hookward peek ~/{}` lists its keys with the values masked",
            shell_quoted(rest)
        ),
        None => format!(
            "`hookward peek {}` lists its keys with the values masked",
            shell_quoted(file)
        ),
    };
    match (&resolved.access, &resolved.route) {
        (Access::Search(_) | Access::Count, _) => {
            let excludes = each(|option, name| format!("{option}={}", shell_quoted(name)));
            let globs = each(|_, name| format!("-g {}", shell_quoted(&format!("!{name}"))));
            let names_only = if context.policy.strict { "" } else { ", print only names with `-l`" };
            format!(
                "Add `{excludes}` (grep) or `{globs}` (rg, or the Grep tool's glob){names_only}, or search a narrower folder. {peek}."
            )
        }
        (Access::Print, _) => format!(
            "Run the program that needs them without printing them (some have `-q`), or test one with `[ -n \"$NAME\" ]`. {peek}."
        ),
        (access, Route::Folder(_)) if access.shows() => {
            let excludes = each(|_, name| format!("--exclude={}", shell_quoted(name)));
            format!(
                "Name only what you need, or leave it out: `{excludes}` for rsync or tar, .gitignore and no `-f` for git."
            )
        }
        (Access::Read | Access::Guess, _) if !resolved.exists && resolved.path.parent().is_some_and(Path::is_dir) => {
            "It is not on this disk now. Ask the person for what you need.".to_owned()
        }
        (access, _) if access.shows() => {
            format!("{peek}, and a program may load it, or `ln -s` share it, without printing it.")
        }
        (_, Route::Folder(_)) if resolved.protection.class == Class::Secret && !resolved.protection.fixed => format!(
            "Name only the files that you mean, or ask the person to do it, or to run `hookward allow {} --for 10m`.",
            shell_quoted(file)
        ),
        (_, Route::Folder(_)) => {
            "Name only the files that you mean, or ask the person to do it. Once it is committed, `git stash` and `git clean` leave it alone."
                .to_owned()
        }
        _ => "Tell the person what should change, and let them do it.".to_owned(),
    }
}
