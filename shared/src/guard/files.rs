//! protect-files: which paths and commands a call may touch.

use std::path::Path;

use hookward_policy::Class;

use super::resolve::{Resolver, Route, Touch};
use crate::context::Context;
use crate::effect::{Access, Effect};
use crate::host::{Event, EventKind, Host, mentioned_files};
use crate::limits::Result;
use crate::text::{printable, shell_quoted, shortened};
use crate::verdict::{Block, Verdict, Warning};

pub fn judge(context: &Context, event: &Event) -> Result<Verdict> {
    let cwd = event.folder(context);
    let verdict = match &event.kind {
        EventKind::BeforeTool(call) => judge_effects(context, &call.effects(context, &cwd)?)?,
        EventKind::Prompt(prompt) if context.host == Host::Claude => {
            match judge_effects(context, &mentioned_files(context, prompt, &cwd))? {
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

pub fn judge_effects(context: &Context, effects: &[Effect]) -> Result<Verdict> {
    let mut resolver = Resolver::new(context);
    for effect in effects {
        if let Some(block) = judge_effect(context, &mut resolver, effect)? {
            return Ok(Verdict::Block(block));
        }
    }
    Ok(Verdict::Pass)
}

pub fn judge_effect(context: &Context, resolver: &mut Resolver, effect: &Effect) -> Result<Option<Block>> {
    Ok(match effect {
        Effect::Run { .. } => None,
        Effect::Refused { program, refusal } => Some(Block {
            rule: refusal.id.to_owned(),
            reason: format!("`{}` is refused here: {}", printable(&shortened(program, 80)), refusal.reason),
            next: refusal.instead.to_owned(),
        }),
        Effect::File(file) => {
            let touches = resolver.touches(file)?;
            let forbidden: Vec<_> = touches.iter().filter(|touch| is_forbidden(touch, context.policy.strict)).collect();
            forbidden.first().map(|first| describe(context, first, &forbidden))
        }
    })
}

fn is_forbidden(touch: &Touch, strict: bool) -> bool {
    let Touch { access, protection, exists, reveals, .. } = touch;
    match (protection.class, access) {
        (_, Access::List | Access::Consume) => false,
        // Opening up a whole folder takes nothing from the guards inside it.
        (Class::ReadOnly, Access::Expose) => !matches!(touch.route, Route::Folder(_)),
        (Class::ReadOnly, access) => access.changes(),
        (Class::Secret, Access::Read | Access::History | Access::Print) => true,
        (Class::Secret, Access::Guess) => *exists || could_only_be_a_file(&touch.path),
        (Class::Secret, Access::Search(_) | Access::Count) => strict || *reveals,
        (Class::Secret, Access::Source) => *reveals,
        (Class::Secret, Access::Restrict) => protection.fixed,
        (Class::Secret, Access::Create) => !exists && !protection.creatable,
        (Class::Secret, Access::Write | Access::Replace | Access::Delete | Access::Expose) => {
            *exists || !protection.creatable
        }
    }
}

/// `.env.test` is a file's name wherever it stands; `app.env` or "the .env" may be a module or a message.
fn could_only_be_a_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.contains(' ') && (name.starts_with('.') || !name.ends_with(".env"))
}

fn describe(context: &Context, touch: &Touch, all: &[&Touch]) -> Block {
    let file = context.shown(&touch.path);
    let verb = match touch.access {
        Access::Search(_) if !context.policy.strict => "could show lines of",
        Access::Search(_) | Access::Count => "would search",
        Access::Print => "would print values loaded from",
        Access::Delete => "would delete or move",
        Access::Restrict | Access::Expose => "would change the permissions of",
        Access::Write | Access::Replace | Access::Create => "would change",
        _ => "would read",
    };
    let route = match &touch.route {
        Route::Named => String::new(),
        Route::Link(link) => format!(" (through {})", context.shown(link)),
        Route::Folder(folder) if all.len() > 1 => {
            format!(" (one of {} guarded files under `{}`)", all.len(), context.shown(folder))
        }
        Route::Folder(folder) => format!(" (under `{}`)", context.shown(folder)),
    };
    let reason = format!("it {verb} {file}{route}, which is {}", touch.protection.reason);
    let mut next = next_step(touch, all, &file, context.policy.strict);
    if touch.protection.rule.contains("dotenv")
        && !touch.access.changes()
        && crate::vault::Choice::default().existing(context).is_ok_and(|vaults| !vaults.is_empty())
    {
        next += " There is a vault: `hookward run --secret NAME -- COMMAND` gives a program its secrets.";
    }
    Block { rule: touch.protection.rule.clone(), reason, next }
}

fn next_step(touch: &Touch, all: &[&Touch], file: &str, strict: bool) -> String {
    let mut names: Vec<_> =
        all.iter().filter_map(|touch| touch.path.file_name()).map(|name| printable(&name.to_string_lossy())).collect();
    names.sort();
    names.dedup();
    let each =
        |form: &dyn Fn(&str) -> String| names.iter().take(8).map(|name| form(name)).collect::<Vec<_>>().join(" ");
    let excludes = each(&|name| format!("--exclude={}", shell_quoted(name)));
    let peek = match file.strip_prefix("~/") {
        _ if !touch.path.is_file() => "Ask the person for what you need from it".to_owned(),
        Some(rest) => format!("`hookward peek ~/{}` lists its keys with the values masked", shell_quoted(rest)),
        None => format!("`hookward peek {}` lists its keys with the values masked", shell_quoted(file)),
    };
    match (&touch.access, &touch.route) {
        (Access::Search(_) | Access::Count, _) => {
            let globs = each(&|name| format!("-g {}", shell_quoted(&format!("!{name}"))));
            let names_only = if strict { "" } else { ", print only names with `-l`" };
            format!(
                "Add `{excludes}` (grep) or `{globs}` (rg, or the Grep tool's glob){names_only}, or search a narrower folder. {peek}."
            )
        }
        (Access::Print, _) => format!(
            "Run the program that needs them without printing them (some have `-q`), or test one with `[ -n \"$NAME\" ]`. {peek}."
        ),
        (access, Route::Folder(_)) if access.shows() => {
            format!(
                "Name only what you need, or leave it out: `{excludes}` for rsync or tar, .gitignore and no `-f` for git."
            )
        }
        (Access::Read | Access::Guess, _) if !touch.exists && touch.path.parent().is_some_and(Path::is_dir) => {
            "It is not on this disk now. Ask the person for what you need.".to_owned()
        }
        (access, _) if access.shows() => {
            format!("{peek}, and a program may load it, or `ln -s` share it, without printing it.")
        }
        (_, Route::Folder(_)) if touch.protection.class == Class::Secret && !touch.protection.fixed => format!(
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
