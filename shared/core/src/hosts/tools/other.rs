//! MCP and unknown tools: the tool's name gives the effect, and its fields' names give the paths.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::content::values::words;
use hookward_analysis::disk::selection::{Ignored, Selection};
use hookward_analysis::effect::change::Change;
use hookward_analysis::effect::search::{Query, Syntax};
use hookward_analysis::effect::{Access, Effect, Reach, file_url_path};
use hookward_analysis::limits::{Budget, Result};
use hookward_policy::listed;
use hookward_support::text::shell_quoted;
use serde_json::Value;

use super::effects::typed_path;
use super::fields;
use crate::policy::context::Context;
use crate::shell;

const MAX_PATH_BYTES: usize = 4096;
const PATH_FIELDS: &str = "path paths file files filename filenames filepath filepaths \
    pathname uri uris url urls dir directory folder source sources src destination dest dst \
    target from to input output attachment attachments image notebook location project";
const DESTINATION_FIELDS: &str = "destination dest dst to target output out new";
const DELETING: &str = "delete remove rm unlink trash";
const MOVING: &str = "move rename mv";
const COPYING: &str = "copy cp upload zip archive compress pack send";
const WRITING: &str = "write edit create append update replace save patch insert put modify \
    set overwrite touch apply download truncate";
const READING: &str = "read cat open view content contents load head tail show";
const LISTING: &str = "list ls stat info exists tree glob find metadata search";
const RUNNING: &str = "exec execute run shell bash terminal command process";

/// Returns what a call of a tool that no adapter knows would probably do.
pub fn effects(
    context: &Context,
    tool: &str,
    input: &Value,
    session_cwd: &Path,
) -> Result<Vec<Effect>> {
    let call = Call::new(tool, input)?;
    let cwd = match call.field("cwd workdir working_directory") {
        Some(folder) => typed_path(context, session_cwd, folder),
        None => session_cwd.to_owned(),
    };
    let mut effects = Vec::new();
    for command in call.commands() {
        effects.extend(shell::effects(context, &command, &cwd)?);
    }
    for (key, text) in &call.fields {
        let key = words(key);
        if !is_path_field(&key) {
            continue;
        }
        let Some(typed) = local_path(text) else {
            continue;
        };
        let effect = call.effect_on(&key, typed_path(context, &cwd, &typed));
        // A tool may ignore the folder that its input names, so a single file is judged from the
        // session's folder too.
        if let Effect::File(file) = &effect
            && matches!(file.reach, Reach::File)
            && cwd != session_cwd
            && file.access.shows()
        {
            let path = typed_path(context, session_cwd, &typed);
            if path.is_file() {
                effects.push(Effect::file(file.access.clone(), path));
            }
        }
        effects.push(effect);
    }
    Ok(effects)
}

/// A call of an unknown tool.
struct Call<'a> {
    /// The words of the tool's name, without its server's.
    name: Vec<String>,
    input: &'a Value,
    /// Every text in the input, after the name of its field.
    fields: Vec<(&'a str, &'a str)>,
}

impl<'a> Call<'a> {
    fn new(tool: &str, input: &'a Value) -> Result<Self> {
        Ok(Self {
            name: words(tool.rsplit("__").next().unwrap_or(tool)),
            input,
            fields: fields::all_text(input, &Budget::steps())?,
        })
    }

    /// Tells whether the tool's name has a word of the list.
    fn is_named(&self, list: &str) -> bool {
        self.name.iter().any(|word| listed(list, word))
    }

    /// Returns the text of the first field that has one of the names.
    fn field(&self, names: &str) -> Option<&'a str> {
        let (_, text) = self.fields.iter().find(|(key, _)| listed(names, key))?;
        Some(text)
    }

    /// Returns the commands and the code that the call runs, as shell text.
    fn commands(&self) -> Vec<String> {
        let mut commands = Vec::new();
        if self.is_named(RUNNING) {
            find_commands(self.input, &mut commands);
        } else if !self.is_named("eval evaluate") {
            return commands;
        }
        let language = self.field("language lang").unwrap_or("python");
        let interpreter = match language.to_lowercase().as_str() {
            "bash" | "sh" | "shell" | "zsh" => "bash -c",
            "javascript" | "typescript" | "js" | "ts" | "node" => "node -e",
            _ => "python -c",
        };
        for (key, code) in &self.fields {
            if listed("code script", key) {
                commands.push(format!("{interpreter} {}", shell_quoted(code)));
            }
        }
        commands
    }

    /// Returns what the call does to a path. `key` holds the words of its field's name.
    fn effect_on(&self, key: &[String], path: PathBuf) -> Effect {
        let searches_text = self.is_named("grep")
            || (self.is_named("search") && self.is_named("code text content pattern"));
        if self.is_destination(key) {
            Effect::file(Access::Write, path)
        } else if self.is_named(DELETING) || self.is_named(MOVING) {
            Effect::tree(Access::Delete, path, Rc::default())
        } else if self.is_named(COPYING) {
            Effect::tree(Access::Read, path, Rc::default())
        } else if self.is_named(WRITING) {
            self.write_effect(path)
        } else if searches_text && path.is_dir() {
            self.search_effect(path)
        } else if self.is_named(READING) {
            Effect::file(Access::Read, path)
        } else if self.is_named(LISTING) && !searches_text {
            Effect::file(Access::List, path)
        } else {
            Effect::file(Access::PossibleRead, path)
        }
    }

    fn is_destination(&self, key: &[String]) -> bool {
        let is_output = key.first().is_some_and(|first| first == "output");
        key.iter().any(|word| listed(DESTINATION_FIELDS, word))
            && (self.is_named(MOVING)
                || self.is_named(COPYING)
                || (is_output && !self.is_named(READING)))
    }

    fn write_effect(&self, path: PathBuf) -> Effect {
        if self.is_named("directory folder dir") {
            return Effect::file(Access::List, path);
        }
        let writes_one_whole_file = self.is_named("write create")
            && self.input["mode"] != "append"
            && self.input.get("files").is_none();
        match self.field("content contents") {
            Some(text) if writes_one_whole_file => Effect::writing(path, Change::whole(text)),
            _ => Effect::file(Access::Write, path),
        }
    }

    fn search_effect(&self, folder: PathBuf) -> Effect {
        let pattern = self.field("pattern query regex substring_pattern");
        let query = Query {
            patterns: Vec::from_iter(pattern.map(str::to_owned)),
            syntax: Syntax::Extended,
            ignore_case: true,
            ..Query::default()
        };
        let selection = Selection {
            ignored: Ignored::Skipped,
            ..Selection::default()
        };
        Effect::tree(Access::Search(Rc::new(query)), folder, Rc::new(selection))
    }
}

fn is_path_field(key: &[String]) -> bool {
    key.last().is_some_and(|last| listed(PATH_FIELDS, last))
        || key.first().is_some_and(|first| first == "path")
}

/// Adds every command in the input, at any depth, as shell text.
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

/// Returns the path that a field's text names. A server may fold `..` as text, so an overlong
/// path is cleaned before it is dismissed as prose.
fn local_path(text: &str) -> Option<String> {
    let path = file_url_path(text)
        .or_else(|| (!text.contains("://") && !text.is_empty()).then(|| text.to_owned()))?;
    let is_usable = |path: &String| path.len() <= MAX_PATH_BYTES && !path.contains(['\n', '\0']);
    if is_usable(&path) {
        return Some(path);
    }
    Some(path_clean::clean(path).to_string_lossy().into_owned()).filter(is_usable)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_names_of_the_tool_and_the_field_give_the_access() {
        for (tool, key, expected) in [
            ("mcp__fs__read_file", "path", Access::Read),
            ("mcp__fs__move_file", "source", Access::Delete),
            ("mcp__fs__move_file", "destination", Access::Write),
            ("mcp__fs__create_directory", "path", Access::List),
            ("mcp__delete__render", "path", Access::PossibleRead),
        ] {
            let call = Call::new(tool, &Value::Null).unwrap();
            let Effect::File(file) = call.effect_on(&words(key), "/a".into()) else {
                panic!("{tool} has no file effect")
            };
            assert_eq!(file.access.name(), expected.name(), "{tool} {key}");
        }
    }

    #[test]
    fn only_a_tool_that_runs_things_has_commands() {
        let input = json!({"command": "cat", "args": ["a b"]});
        let commands = |tool| Call::new(tool, &input).unwrap().commands();
        assert_eq!(commands("run_command"), ["cat 'a b'"]);
        assert!(commands("describe").is_empty());
    }
}
