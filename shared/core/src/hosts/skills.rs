//! The commands that Claude Code runs while it loads a skill. No hook is called for them or for their output.

use std::path::{Path, PathBuf};

use hookward_analysis::limits::{COMMAND_BYTES, Error, Result};
use hookward_support::text;

use crate::effect::Effect;
use crate::policy::context::Context;
use crate::{shell, storage};

pub(super) fn effects(
    context: &Context,
    name: &str,
    arguments: &str,
    cwd: &Path,
) -> Result<Vec<Effect>> {
    let mut effects = Vec::new();
    for file in files(context, name, cwd) {
        let unreadable = |error| {
            Error::input(format!(
                "the skill {} cannot be read: {error}",
                context.display(&file)
            ))
        };
        let Some(bytes) =
            storage::if_present(storage::read(&file, COMMAND_BYTES as u64)).map_err(unreadable)?
        else {
            continue;
        };
        let folder = file.parent().unwrap_or(cwd).to_string_lossy();
        for command in commands(&text::decode(&bytes).text) {
            let command = command
                .replace("${CLAUDE_SKILL_DIR}", &folder)
                .replace("$ARGUMENTS", arguments);
            effects.extend(shell::effects(context, &command, cwd)?);
        }
    }
    Ok(effects)
}

/// Where a skill or a command of this name may be, in the project and the person's own folder.
fn files(context: &Context, name: &str, cwd: &Path) -> Vec<PathBuf> {
    let name = name.trim_start_matches('/').replace(':', "/");
    let project = &context.project;
    let above = [cwd, &project.start].into_iter().flat_map(Path::ancestors);
    let mut folders: Vec<_> = above
        .filter(|it| it.starts_with(&project.root))
        .map(|it| it.join(".claude"))
        .collect();
    folders.push(context.dirs.claude_dir.clone());
    folders.sort();
    folders.dedup();
    let inside = [
        format!("skills/{name}/SKILL.md"),
        format!("commands/{name}.md"),
    ];
    folders
        .iter()
        .flat_map(|folder| inside.iter().map(|file| folder.join(file)))
        .collect()
}

/// The code spans that follow a `!` at the start of a word, and the fenced blocks that open with `!`.
fn commands(skill: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for (at, opening) in skill.match_indices("```!") {
        found.extend(
            skill[at + opening.len()..]
                .split_once("```")
                .map(|(command, _)| command),
        );
    }
    for (at, opening) in skill.match_indices("!`") {
        if at == 0 || skill[..at].ends_with(char::is_whitespace) {
            found.extend(
                skill[at + opening.len()..]
                    .split_once('`')
                    .map(|(command, _)| command),
            );
        }
    }
    found
}
