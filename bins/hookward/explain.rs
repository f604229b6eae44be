//! `hookward explain`: a command's or a path's effects and verdict, from the hooks' own pipeline.

use std::io::Write;
use std::path::Path;

use anyhow::Context as _;
use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::redact;
use hookward_analysis::limits::{INPUT_BYTES, Result};
use hookward_core::decision::verdict::{Block, Verdict};
use hookward_core::effect::{Effect, Reach};
use hookward_core::guards::files::evaluate_effect;
use hookward_core::guards::resolve::Resolver;
use hookward_core::guards::writes;
use hookward_core::hosts::{Host, ToolCall};
use hookward_core::integrity::latch;
use hookward_core::policy::context::Context;
use hookward_core::policy::pause;
use hookward_core::{sources, storage};
use hookward_support::text;
use hookward_support::text::{printable, shell_quoted};
use serde::Serialize;
use serde_json::json;

use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookward explain -- 'grep -r TOKEN .'\n  hookward explain .env\n  hookward explain --write CLAUDE.md < draft.md\n  ./run.sh | hookward explain --output\n\nExits 1 if it would be blocked. Nothing is run."
)]
pub struct Explain {
    /// A shell command, or one path
    #[arg(required_unless_present = "output", trailing_var_arg = true)]
    words: Vec<String>,
    /// Judge it as under this host
    #[arg(long, default_value = "claude")]
    host: Host,
    /// Take the word as a path, and judge a write of standard input to it
    #[arg(long, conflicts_with = "output")]
    write: bool,
    /// Show what output-guard would make of standard input as a call's output
    #[arg(long, conflicts_with_all = ["words", "json"])]
    output: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, PartialEq)]
struct Row {
    effect: &'static str,
    target: String,
    /// Stands for the files under it.
    recursive: bool,
    block: Option<Block>,
}

/// The verdict is the policy's. This says when a hook would answer otherwise just now.
fn lifted_or_latched(context: &Context) -> Option<String> {
    let Context {
        dirs,
        project,
        host,
        ..
    } = context;
    if pause::until(dirs, project).is_some() {
        return Some("the guards are paused here, so for now every call goes through.".into());
    }
    latch::block(dirs, project, *host)
        .map(|block| format!("for now every call is blocked, since {}.", block.reason))
}

fn read_input() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    storage::read_all(std::io::stdin(), INPUT_BYTES as u64, &mut bytes)
        .context("standard input cannot be judged")?;
    Ok(text::decode(&bytes).text.into_owned())
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, project) = crate::surroundings()?;
        let context = Context::load(self.host, dirs, project)?;
        let input = if self.write || self.output {
            read_input()?
        } else {
            String::new()
        };
        if self.output {
            let found = Detector::new(sources::gather(&context, &context.project.start))
                .find(input.as_bytes());
            redact::replaced_text(&input, &found)
                .lines()
                .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
            return Ok(Health::good_if(!found.iter().any(Finding::counts)));
        }
        let call = self.call(&input);
        let judged = self.rows(&context, call.as_ref()).and_then(|rows| {
            let on_text = call
                .as_ref()
                .map(|call| writes::evaluate_call(&context, call, &context.project.start));
            Ok((rows, on_text.transpose()?.unwrap_or(Verdict::Pass)))
        });
        let (rows, on_text) =
            judged.unwrap_or_else(|fault| (Vec::new(), Verdict::Block(fault.into())));
        let mut warnings = context.policy.warnings.clone();
        warnings.extend(lifted_or_latched(&context));
        let mut block = rows.iter().find_map(|row| row.block.as_ref());
        match &on_text {
            Verdict::Block(found) => block = block.or(Some(found)),
            Verdict::Warn(warning) => warnings.push(warning.text.clone()),
            _ => {}
        }
        if self.json {
            let verdict = if block.is_some() { "block" } else { "pass" };
            let report = json!({"version": 1, "verdict": verdict, "block": block, "effects": rows, "warnings": warnings});
            writeln!(out, "{}", text::json(&report)?)?;
        } else {
            for warning in &warnings {
                writeln!(out, "Warning: {}", printable(warning))?;
            }
            for row in &rows {
                let reach = if row.recursive { " and below" } else { "" };
                let verdict = row.block.as_ref().map_or_else(String::new, |block| {
                    format!("  <- blocked by {}", block.rule)
                });
                writeln!(out, "{:<8}{}{reach}{verdict}", row.effect, row.target)?;
            }
            writeln!(
                out,
                "\n{}",
                block.map_or_else(|| "Passes.".to_owned(), |block| format!("Blocked: {block}"))
            )?;
        }
        Ok(Health::good_if(block.is_none()))
    }

    /// `None` for a bare path.
    fn call(&self, input: &str) -> Option<ToolCall> {
        let is_path = |word: &str| {
            Path::new(word).exists()
                || (word.contains(['.', '/'])
                    && !word.contains(|c: char| c.is_whitespace() || "<>|;$&`()".contains(c)))
        };
        let command = match self.words.as_slice() {
            words if self.write => {
                return Some(ToolCall::new(
                    "Write",
                    json!({"file_path": words.join(" "), "content": input}),
                ));
            }
            [word] if is_path(word) => return None,
            [text] => text.clone(),
            words => words
                .iter()
                .map(|word| shell_quoted(word))
                .collect::<Vec<_>>()
                .join(" "),
        };
        Some(ToolCall::new("Bash", json!({"command": command})))
    }

    fn rows(&self, context: &Context, call: Option<&ToolCall>) -> Result<Vec<Row>> {
        let on_path = |tool| {
            ToolCall::new(tool, json!({"file_path": self.words[0]}))
                .effects(context, &context.project.start)
        };
        let effects = match call {
            Some(call) => call.effects(context, &context.project.start)?,
            None => [on_path("Read")?, on_path("Write")?].concat(),
        };
        let mut resolver = Resolver::new(context);
        let mut rows = Vec::new();
        for effect in effects {
            let block = evaluate_effect(context, &mut resolver, &effect)?;
            rows.push(match effect {
                Effect::File(file) => {
                    let recursive = !matches!(file.reach, Reach::File) && file.path.is_dir();
                    Row {
                        effect: file.access.name(),
                        target: context.display(&file.path),
                        recursive,
                        block,
                    }
                }
                Effect::Run { program } | Effect::Refused { program, .. } => Row {
                    effect: "run",
                    target: printable(&program),
                    recursive: false,
                    block,
                },
            });
        }
        rows.dedup();
        Ok(rows)
    }
}
