//! The commands that Claude Code runs while it loads a skill. No hook is called for them or for their output.

use std::path::{Path, PathBuf};

use hookward_analysis::limits::{COMMAND_BYTES, Error, Result};
use hookward_support::text;

use crate::policy::context::Context;
use crate::storage;

/// Returns the commands of the skill or slash command `name`, with their variables filled in.
pub fn commands(context: &Context, name: &str, arguments: &str, cwd: &Path) -> Result<Vec<String>> {
    let mut commands = Vec::new();
    for file in candidate_files(context, name, cwd) {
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
        for command in inline_commands(&text::decode(&bytes).text) {
            let command = command
                .replace("${CLAUDE_SKILL_DIR}", &folder)
                .replace("$ARGUMENTS", arguments);
            commands.push(command);
        }
    }
    Ok(commands)
}

/// Returns where a skill or a command of this name may be, in the project and the person's own folder.
fn candidate_files(context: &Context, name: &str, cwd: &Path) -> Vec<PathBuf> {
    let name = name.trim_start_matches('/').replace(':', "/");
    let project = &context.project;
    let above = [cwd, &project.start].into_iter().flat_map(Path::ancestors);
    let mut folders: Vec<_> = above
        .filter(|folder| folder.starts_with(&project.root))
        .map(|folder| folder.join(".claude"))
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

/// Returns the code spans that follow a `!` at the start of a word, and the fenced blocks that open with `!`.
fn inline_commands(skill: &str) -> Vec<&str> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marked_code_is_a_command() {
        let skill = "!`date` and `ls`, wow!`pwd`\n```!\ngit status\n```\n```sh\nid\n```";
        assert_eq!(inline_commands(skill), ["\ngit status\n", "date"]);
    }
}
