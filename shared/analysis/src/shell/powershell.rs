//! PowerShell is not parsed. Each of its words may be a path that is read, and changed too unless
//! its statement starts with a command that is known only to look, or is a plain call of a known program.

use std::path::Path;
use std::rc::Rc;

use hookward_policy::listed;

use super::state::State;
use super::{Session, Shell};
use crate::disk::selection::Selection;
use crate::effect::{Access, Effect};
use crate::limits::{COMMAND_BYTES, Error, Result};
use crate::word::encoding::{word_from_bytes, word_from_path};

const LISTING: &str = "get-childitem gci dir ls test-path get-item gi resolve-path get-acl write-output write-host echo";
const READING: &str = "get-content gc cat type select-string sls get-filehash import-csv more git";
const ALIASES: &str = "curl wget diff compare sort tee sc ac ni mkdir set pwsh powershell";
const ON_FOLDERS: &str = "remove-item ri rm del rd rmdir move-item mi mv move rename-item ren copy-item cpi cp copy compress-archive";

pub fn effects(session: &Session, command: &str, cwd: &Path) -> Result<Vec<Effect>> {
    if command.len() > COMMAND_BYTES {
        return Err(Error::long_command());
    }
    let command = word_from_bytes(command.as_bytes());
    super::analyse(session, |shell| {
        scan(
            shell,
            &command,
            State {
                dotglob: true,
                ..State::new(cwd)
            },
        )
    })
}

pub(super) fn scan(shell: &mut Shell, command: &str, mut state: State) -> Result<()> {
    let home = word_from_path(shell.session.workspace.home);
    let command = command.replace('\\', "/").replace('`', "");
    for statement in command.split([';', '\n', '&']) {
        let separator = |c: char| c.is_whitespace() || "\"'(),=|{}<>".contains(c);
        let words: Vec<_> = statement
            .split(separator)
            .filter(|word| !word.is_empty())
            .map(|word| with_home(word, &home))
            .collect();
        shell.steps.spend(words.len())?;
        let Some((first, operands)) = words.split_first() else {
            continue;
        };
        let first = first.to_lowercase();
        let plain = !statement.contains(['|', '>', '(']);
        if listed("set-location sl cd push-location", &first) {
            state.cwd = operands
                .last()
                .map_or(state.cwd.clone(), |folder| state.path(folder));
        }
        if let Some(name) = native_program(&first)
            .filter(|_| !statement.contains(['|', '>', '<', '(', '{', '$', '*']))
        {
            shell.spawn(name, &arguments(statement, &home), &state)?;
            continue;
        }
        if hookward_policy::program(&first).is_some_and(|row| row.refuse.is_some())
            || hookward_policy::has_subcommands(&first)
        {
            shell.spawn(&first, operands, &state)?;
        }
        if plain && listed(LISTING, &first) {
            continue;
        }
        let changes = statement.contains('>')
            || !listed(READING, &first)
            || words
                .iter()
                .any(|word| word.eq_ignore_ascii_case("set-content"));
        let has = |list| words.iter().any(|word| listed(list, &word.to_lowercase()));
        if statement.contains('|') && listed(LISTING, &first) && has(READING) {
            let folder = operands
                .iter()
                .find(|word| shell.disk.is_folder(&state.path(word)))
                .map_or(".", String::as_str);
            let selection = Selection {
                max_depth: (!has("-recurse -r")).then_some(1),
                ..Selection::default()
            };
            let filtered =
                has("-filter -include") || operands.iter().any(|word| word.starts_with("*."));
            shell.effects.extend(
                (!filtered)
                    .then(|| Effect::tree(Access::Read, state.path(folder), selection.into())),
            );
        }
        let on_folders = has(ON_FOLDERS);
        for word in &words {
            let typed = word
                .strip_prefix('-')
                .and_then(|option| option.split_once(':'))
                .map_or(word.as_str(), |(_, value)| value);
            let matched = if typed.contains(['*', '?']) {
                shell.pathnames(typed, &state)?
            } else {
                vec![typed.to_owned()]
            };
            for path in matched.iter().map(|typed| state.path(typed)) {
                shell
                    .effects
                    .push(Effect::file(Access::Guess, path.clone()));
                shell
                    .effects
                    .extend(changes.then(|| Effect::file(Access::Write, path.clone())));
                shell
                    .effects
                    .extend((on_folders && typed != ".").then(|| {
                        Effect::tree(Access::Delete, path, Rc::new(Selection::default()))
                    }));
            }
        }
    }
    Ok(())
}

/// The program that a statement runs with its words as they stand. PowerShell gives some Unix names to its own commands.
fn native_program(first: &str) -> Option<&str> {
    match first {
        "copy-item" | "cpi" | "cp" | "copy" => Some("cp"),
        "git" => Some(first),
        _ if [LISTING, READING, ON_FOLDERS, ALIASES]
            .iter()
            .any(|list| listed(list, first)) =>
        {
            None
        }
        _ => (hookward_policy::program(first).is_some() || hookward_policy::has_subcommands(first))
            .then_some(first),
    }
}

fn arguments(statement: &str, home: &str) -> Vec<String> {
    let mut quote = None;
    let words = statement.split(|c: char| {
        if matches!(c, '"' | '\'') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        quote.is_none() && (c.is_whitespace() || c == ',')
    });
    let word = |word: &str| match word.to_lowercase().as_str() {
        "-recurse" => Some("-r".to_owned()),
        "" | "-path" | "-literalpath" | "-destination" | "-force" => None,
        _ => Some(with_home(&word.replace(['"', '\''], ""), home)),
    };
    words.filter_map(word).skip(1).collect()
}

fn with_home(word: &str, home: &str) -> String {
    let (first, rest) = word.split_once('/').unwrap_or((word, ""));
    match first.to_lowercase().as_str() {
        "~" | "$home" | "$env:home" | "$env:userprofile" => format!("{home}/{rest}"),
        "$pwd" => format!("./{rest}"),
        _ => word.to_owned(),
    }
}
