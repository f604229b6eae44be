//! MCP and unknown tools: the tool's name gives the effect, and its fields' names give the paths.

use std::path::Path;
use std::rc::Rc;

use hookward_analysis::content::values::words;
use hookward_analysis::disk::selection::{Ignored, Selection};
use hookward_analysis::effect::change::Change;
use hookward_analysis::effect::search::{Query, Syntax};
use hookward_analysis::effect::{Access, Effect, FileEffect, Reach, file_url_path};
use hookward_analysis::limits::{Budget, Result};
use hookward_policy::listed;
use hookward_support::text::shell_quoted;
use serde_json::Value;

use super::effects::typed_path;
use super::fields;
use crate::policy::context::Context;
use crate::shell;

const MAX_PATH_BYTES: usize = 4096;
const PATH_FIELDS: &str = "path paths file files filename filenames filepath filepaths pathname uri uris url urls dir directory folder \
    source sources src destination dest dst target from to input output attachment attachments image notebook location project";
const DESTINATION_FIELDS: &str = "destination dest dst to target output out new";
const DELETING: &str = "delete remove rm unlink trash";
const MOVING: &str = "move rename mv";
const COPYING: &str = "copy cp upload zip archive compress pack send";
const WRITING: &str = "write edit create append update replace save patch insert put modify set overwrite touch apply download truncate";
const READING: &str = "read cat open view content contents load head tail show";
const LISTING: &str = "list ls stat info exists tree glob find metadata search";
const RUNNING: &str = "exec execute run shell bash terminal command process";

pub fn effects(context: &Context, tool: &str, input: &Value, cwd: &Path) -> Result<Vec<Effect>> {
    let name = words(tool.rsplit("__").next().unwrap_or(tool));
    let named = |list| name.iter().any(|word| listed(list, word));
    let fields = fields::all_text(input, &Budget::steps())?;
    let field = |names| {
        fields
            .iter()
            .find(|(key, _)| listed(names, key))
            .map(|(_, text)| *text)
    };
    let session_cwd = cwd;
    let cwd = &field("cwd workdir working_directory")
        .map_or_else(|| cwd.to_owned(), |folder| typed_path(context, cwd, folder));
    let mut effects = Vec::new();
    if named(RUNNING) {
        let mut commands = Vec::new();
        find_commands(input, &mut commands);
        for command in commands {
            effects.extend(shell::effects(context, &command, cwd)?);
        }
    }
    let is_code = |key| listed("code script", key) && (named(RUNNING) || named("eval evaluate"));
    for (_, code) in fields.iter().filter(|(key, _)| is_code(key)) {
        let language = field("language lang").unwrap_or("python").to_lowercase();
        let interpreter = match language.as_str() {
            "bash" | "sh" | "shell" | "zsh" => "bash -c",
            "javascript" | "typescript" | "js" | "ts" | "node" => "node -e",
            _ => "python -c",
        };
        effects.extend(shell::effects(
            context,
            &format!("{interpreter} {}", shell_quoted(code)),
            cwd,
        )?);
    }
    let searches_text = named("grep") || (named("search") && named("code text content pattern"));
    for (key, text) in &fields {
        let key = words(key);
        let is_path = key.last().is_some_and(|last| listed(PATH_FIELDS, last))
            || key.first().is_some_and(|first| first == "path");
        let Some(typed) = is_path.then(|| local_path(text)).flatten() else {
            continue;
        };
        let path = typed_path(context, cwd, &typed);
        let is_destination = key.iter().any(|word| listed(DESTINATION_FIELDS, word));
        let effect = match () {
            () if is_destination
                && (named(MOVING) || named(COPYING) || !named(READING) && key[0] == "output") =>
            {
                Effect::file(Access::Write, path)
            }
            () if named(DELETING) || named(MOVING) => {
                Effect::tree(Access::Delete, path, Rc::default())
            }
            () if named(COPYING) => Effect::tree(Access::Read, path, Rc::default()),
            () if named(WRITING) && named("directory folder dir") => {
                Effect::file(Access::List, path)
            }
            () if named(WRITING) => {
                match field("content contents")
                    .filter(|_| named("write create") && input["mode"] != "append")
                {
                    Some(text) if input.get("files").is_none() => {
                        Effect::writing(path, Change::whole(text))
                    }
                    _ => Effect::file(Access::Write, path),
                }
            }
            () if searches_text && path.is_dir() => {
                let patterns = field("pattern query regex substring_pattern")
                    .map(str::to_owned)
                    .into_iter()
                    .collect();
                let query = Query {
                    patterns,
                    syntax: Syntax::Extended,
                    ignore_case: true,
                    ..Query::default()
                };
                Effect::tree(
                    Access::Search(Rc::new(query)),
                    path,
                    Rc::new(Selection {
                        ignored: Ignored::Skipped,
                        ..Selection::default()
                    }),
                )
            }
            () if named(LISTING) && !named(READING) && !searches_text => {
                Effect::file(Access::List, path)
            }
            () => Effect::file(
                if named(READING) {
                    Access::Read
                } else {
                    Access::Guess
                },
                path,
            ),
        };
        // A tool may ignore the folder that its input names, so a single file is judged from the session's too.
        if let Effect::File(
            file @ FileEffect {
                reach: Reach::File, ..
            },
        ) = &effect
            && cwd != session_cwd
            && file.access.shows()
        {
            let path = typed_path(context, session_cwd, &typed);
            effects.extend(
                path.is_file()
                    .then(|| Effect::file(file.access.clone(), path)),
            );
        }
        effects.push(effect);
    }
    Ok(effects)
}

/// Every command in the input, at any depth, as shell text.
fn find_commands(value: &Value, commands: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| find_commands(item, commands)),
        Value::Object(members) => {
            let arguments = ["args", "arguments"]
                .iter()
                .find_map(|key| members.get(*key)?.as_array());
            let arguments =
                arguments.map_or_else(String::new, |words| format!(" {}", command_line(words)));
            for (key, member) in members {
                match (key.as_str(), member) {
                    ("command" | "cmd", Value::String(text)) => {
                        commands.push(format!("{text}{arguments}"))
                    }
                    ("command" | "cmd" | "argv", Value::Array(words))
                        if !is_list_of_commands(words) =>
                    {
                        commands.push(command_line(words) + &arguments);
                    }
                    ("command" | "cmd" | "argv" | "commands", Value::Array(lines)) => {
                        commands.extend(lines.iter().filter_map(Value::as_str).map(str::to_owned));
                        commands.extend(
                            lines
                                .iter()
                                .filter_map(Value::as_array)
                                .map(|words| command_line(words)),
                        );
                        // A program's path can hold a space too.
                        commands.extend((key != "commands").then(|| command_line(lines)));
                    }
                    _ => {}
                }
                find_commands(member, commands);
            }
        }
        _ => {}
    }
}

/// An array is one program with its arguments, unless it starts with a whole command.
fn is_list_of_commands(items: &[Value]) -> bool {
    items.first().is_some_and(|first| {
        first
            .as_str()
            .is_none_or(|text| text.contains(char::is_whitespace))
    })
}

fn command_line(words: &[Value]) -> String {
    let quoted = |word: &Value| match word {
        Value::String(text) => shell_quoted(text),
        other => shell_quoted(&other.to_string()),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// The path that a field's text names. A server may fold `..` as text, so padding does not make it prose.
fn local_path(text: &str) -> Option<String> {
    let path = file_url_path(text)
        .or_else(|| (!text.contains("://") && !text.is_empty()).then(|| text.to_owned()))?;
    let is_usable = |path: &String| path.len() <= MAX_PATH_BYTES && !path.contains(['\n', '\0']);
    if is_usable(&path) {
        return Some(path);
    }
    Some(path_clean::clean(path).to_string_lossy().into_owned()).filter(is_usable)
}
