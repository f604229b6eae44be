//! The effects of the hosts' own tools, and of `@file` in a prompt.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::limits::{Budget, Error, Result};
use hookward_policy::listed;
use serde_json::Value;

use super::{Event, EventKind, Host, ToolCall, other_tools, skills};
use crate::decision::verdict::{Verdict, Warning};
use crate::effect::change::{Change, Replacement};
use crate::effect::search::{Query, Syntax};
use crate::effect::{Access, Effect, UNKNOWN, patch};
use crate::policy::context::Context;
use crate::repo::{Ignored, Selection};
use crate::shell;

/// Their input is prose or a plan, whatever its fields are called.
const WITHOUT_FILES: &str = "Agent Task TodoWrite AskUserQuestion WebSearch ToolSearch ExitPlanMode update_plan spawn_agent";
const FILE_TOOLS: &str = "Read Write Edit MultiEdit NotebookEdit view_image Glob Grep apply_patch";

impl ToolCall {
    pub fn effects(&self, context: &Context, cwd: &Path) -> Result<Vec<Effect>> {
        let mut effects = self.effects_in(context, cwd)?;
        // The input's word that the files are elsewhere may add to what is judged, but takes nothing away.
        if self.remote {
            effects.extend(self.effects_in(context, &PathBuf::from(format!("/{UNKNOWN}")))?);
        }
        Ok(effects)
    }

    fn effects_in(&self, context: &Context, cwd: &Path) -> Result<Vec<Effect>> {
        let path = |field| {
            self.text(field)
                .map(|typed| typed_path(context, cwd, typed))
        };
        let write = |field, change| match self.missing_text() {
            Some(_) => path(field).map(|path| Effect::file(Access::Write, path)),
            None => path(field).map(|path| Effect::writing(path, change)),
        };
        let edit = |field, change| {
            Ok(vec![
                write(field, change)?,
                Effect::file(Access::Read, path(field)?),
            ])
        };
        match self.tool.as_str() {
            "Read" => Ok(vec![Effect::file(Access::Read, path("file_path")?)]),
            "Write" => Ok(vec![write(
                "file_path",
                Change::whole(content(&self.input, "content")?),
            )?]),
            "Edit" => edit(
                "file_path",
                replacements(std::slice::from_ref(&self.input))?,
            ),
            "MultiEdit" => {
                let edits = self.input["edits"]
                    .as_array()
                    .ok_or_else(|| Error::input("`edits` is not a list"))?;
                edit("file_path", replacements(edits)?)
            }
            "NotebookEdit" => edit(
                "notebook_path",
                Change::Fragment(content(&self.input, "new_source")?.to_owned()),
            ),
            "Workflow" => {
                let script = self
                    .optional("scriptPath")?
                    .map(|typed| typed_path(context, cwd, typed));
                Ok(script
                    .map(|script| Effect::file(Access::Read, script))
                    .into_iter()
                    .collect())
            }
            "Skill" if context.host == Host::Claude => match self.optional("skill")? {
                Some(name) => skills::effects(
                    context,
                    name,
                    self.optional("args")?.unwrap_or_default(),
                    cwd,
                ),
                None => Ok(Vec::new()),
            },
            "view_image" => Ok(vec![Effect::file(Access::Read, path("path")?)]),
            "Glob" => Ok(vec![Effect::file(
                Access::List,
                typed_path(context, cwd, self.optional("path")?.unwrap_or(".")),
            )]),
            "Grep" => self.grep(context, cwd),
            "Monitor" if self.input.get("ws").is_some() && self.input.get("command").is_none() => {
                Ok(Vec::new())
            }
            "Bash" | "Monitor" => shell::effects(context, self.text("command")?, cwd),
            "PowerShell" => shell::powershell::effects(context, self.text("command")?, cwd),
            "apply_patch" => Ok(patch::effects(self.text("command")?, cwd)),
            tool if listed(WITHOUT_FILES, tool) => Ok(Vec::new()),
            tool => other_tools::effects(context, tool, &self.input, cwd),
        }
    }

    /// The field that should hold what this call writes, if it is left out. What is written is then unknown.
    fn missing_text(&self) -> Option<&'static str> {
        let lacks = |input: &Value, field| input[field].is_null().then_some(field);
        match self.tool.as_str() {
            "Write" => lacks(&self.input, "content"),
            "Edit" => lacks(&self.input, "new_string"),
            "MultiEdit" => self.input["edits"]
                .as_array()?
                .iter()
                .find_map(|edit| lacks(edit, "new_string")),
            "NotebookEdit" if self.input["edit_mode"] != "delete" => {
                lacks(&self.input, "new_source")
            }
            _ => None,
        }
    }

    /// The file that a Workflow call names as its script.
    pub fn workflow_script(&self, context: &Context, cwd: &Path) -> Option<PathBuf> {
        let typed = self.input["scriptPath"]
            .as_str()
            .filter(|_| self.tool == "Workflow")?;
        Some(typed_path(context, cwd, typed))
    }

    pub fn is_shell(&self) -> bool {
        matches!(self.tool.as_str(), "Bash" | "Monitor" | "PowerShell")
    }

    pub fn command(&self) -> Option<&str> {
        self.input["command"].as_str().filter(|_| self.is_shell())
    }

    /// Where a finished call began. Claude Code reports the folder that a command ended in.
    pub fn started_in(&self, host: Host, reported: &Path) -> PathBuf {
        let change = self
            .command()
            .filter(|_| host == Host::Claude)
            .and_then(|command| command.trim_start().strip_prefix("cd "));
        let target = change
            .and_then(|rest| rest.split(['&', ';', '\n']).next())
            .unwrap_or_default();
        let target = path_clean::clean(target.trim().trim_matches(['"', '\'']));
        let depth = if target.is_relative() && reported.ends_with(&target) {
            target.components().count()
        } else {
            0
        };
        reported
            .ancestors()
            .nth(depth)
            .unwrap_or(reported)
            .to_owned()
    }

    /// The text that goes to a program or off the machine, each with the name of its field.
    pub fn sent_text(&self) -> Result<Vec<(&str, &str)>> {
        let stays = listed(WITHOUT_FILES, &self.tool) || listed(FILE_TOOLS, &self.tool);
        let mut fields = Vec::new();
        // Without the usual field, any of the others may hold the text that is written.
        if !stays || self.tool == "WebSearch" || self.missing_text().is_some() {
            other_tools::text_fields("", &self.input, &mut fields, &Budget::steps())?;
        }
        Ok(fields)
    }

    fn text(&self, field: &str) -> Result<&str> {
        self.optional(field)?
            .ok_or_else(|| Error::input(format!("the {} call has no `{field}`", self.tool)))
    }

    fn optional(&self, field: &str) -> Result<Option<&str>> {
        match self.input.as_object().map(|fields| fields.get(field)) {
            Some(None | Some(Value::Null)) => Ok(None),
            Some(Some(Value::String(text))) if text.contains('\0') => {
                Err(Error::input(format!("`{field}` holds a NUL character")))
            }
            Some(Some(Value::String(text))) => Ok(Some(text)),
            Some(Some(_)) => Err(Error::input(format!(
                "`{field}` of the {} call is not text",
                self.tool
            ))),
            None => Err(Error::input("`tool_input` is not an object")),
        }
    }

    /// ripgrep with hidden files, as Claude Code runs it.
    fn grep(&self, context: &Context, cwd: &Path) -> Result<Vec<Effect>> {
        let query = Query {
            patterns: vec![self.text("pattern")?.to_owned()],
            syntax: Syntax::Extended,
            ignore_case: self.input["-i"] == true,
            unpredictable: self.input["multiline"] == true
                && self.text("pattern")?.contains(['.', '\\', '[', '\n']),
            ..Query::default()
        };
        let typed = self.optional("path")?.unwrap_or(".");
        let path = typed_path(context, cwd, typed);
        if !path.is_dir() {
            return Ok(vec![Effect::file(Access::Read, path)]);
        }
        let mut selection = Selection {
            ignored: Ignored::Skipped,
            ripgrep: true,
            follow_operand: true,
            prefix: typed.to_owned(),
            ..Selection::default()
        };
        selection.types = self
            .optional("type")?
            .map(Selection::globs_of_type)
            .unwrap_or_default();
        for globs in self
            .optional("glob")?
            .unwrap_or_default()
            .split_whitespace()
        {
            globs
                .split(|c| c == ',' && !globs.contains('{'))
                .for_each(|glob| selection.add_glob(glob));
        }
        let shows_lines = self
            .optional("output_mode")?
            .is_some_and(|mode| !matches!(mode, "files_with_matches" | "count"));
        Ok(vec![Effect::tree(
            if shows_lines {
                Access::Search(Rc::new(query))
            } else {
                Access::Count
            },
            path,
            Rc::new(selection),
        )])
    }
}

impl Event {
    /// A warning if the call writes a file, but its text is not where it should be.
    pub fn warn_of_missing_text(&self) -> Verdict {
        let EventKind::BeforeTool(call) = &self.kind else {
            return Verdict::Pass;
        };
        let Some(field) = call.missing_text() else {
            return Verdict::Pass;
        };
        let text = format!(
            "the {} call has no `{field}`, so what it writes was not checked.",
            call.tool
        );
        Verdict::Warn(Warning::for_person("bad-input", text))
    }
}

/// Text for a file. [`ToolCall::missing_text`] tells a field that is left out from an empty one.
fn content<'v>(input: &'v Value, field: &str) -> Result<&'v str> {
    let text = input
        .get(field)
        .filter(|value| !value.is_null())
        .map_or(Some(""), Value::as_str);
    text.ok_or_else(|| Error::input(format!("`{field}` is not text")))
}

fn replacements(edits: &[Value]) -> Result<Change> {
    let replacement = |edit: &Value| {
        let (old, new) = (
            content(edit, "old_string")?.to_owned(),
            content(edit, "new_string")?.to_owned(),
        );
        Ok(Replacement {
            old,
            new,
            everywhere: edit["replace_all"] == true,
        })
    };
    Ok(Change::Replacements(
        edits.iter().map(replacement).collect::<Result<_>>()?,
    ))
}

pub(super) fn typed_path(context: &Context, cwd: &Path, typed: &str) -> PathBuf {
    match typed.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            context.dirs.home.join(rest.trim_start_matches('/'))
        }
        _ => cwd.join(typed),
    }
}

/// The files that Claude Code attaches to a prompt: `@name`, `@name#L1-5` and `@"a name"`.
pub fn mentioned_files(context: &Context, prompt: &str, cwd: &Path) -> Vec<Effect> {
    let starts = prompt
        .match_indices('@')
        .map(|(at, _)| at)
        .filter(|at| *at == 0 || prompt[..*at].ends_with(char::is_whitespace));
    let names = starts.filter_map(|at| match prompt[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split(['"', '\n']).next(),
        None => prompt[at + 1..]
            .split(char::is_whitespace)
            .next()
            .map(|name| name.trim_end_matches(|c: char| !c.is_alphanumeric())),
    });
    let paths = names.map(|name| typed_path(context, cwd, name.split('#').next().unwrap_or(name)));
    paths
        .filter(|path| path.is_file())
        .map(|path| Effect::file(Access::Read, path))
        .collect()
}
