//! protect-files: decides which paths and commands a call may touch.

mod message;

use std::path::Path;

use hookward_analysis::effect::Effect;
use hookward_analysis::limits::Result;

use super::resolve::Resolver;
use crate::decision::{Block, Verdict, Warning};
use crate::hosts::{Event, Payload, attached_files};
use crate::policy::context::Context;

/// Decides on a tool call, or on the files that a prompt attaches.
pub fn evaluate(context: &Context, event: &Event) -> Result<Verdict> {
    let cwd = event.folder(context);
    let verdict = match &event.payload {
        Payload::Call(call) => evaluate_effects(context, &call.effects(context, &cwd)?)?,
        _ => match event.prompt() {
            Some(prompt) => evaluate_prompt(context, prompt, &cwd)?,
            None => return Ok(Verdict::Pass),
        },
    };
    let Some(warning) = context.policy.warnings.first() else {
        return Ok(verdict);
    };
    let warning = Warning::for_person("invalid-policy", warning.clone());
    Ok(verdict.stricter(Verdict::Warn(warning)))
}

/// Decides on the files that a prompt attaches with `@`.
fn evaluate_prompt(context: &Context, prompt: &str, cwd: &Path) -> Result<Verdict> {
    Ok(
        match evaluate_effects(context, &attached_files(context, prompt, cwd))? {
            Verdict::Block(block) => Verdict::Block(Block {
                next: "Name the file without `@`, which would send it to the model.".to_owned(),
                ..block
            }),
            other => other,
        },
    )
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
        Effect::Refused { program, refusal } => {
            Verdict::Block(message::refused_program(program, refusal))
        }
        Effect::File(file) => {
            let findings = resolver.findings(file)?;
            match findings.forbidden.first() {
                Some(first) => Verdict::Block(message::forbidden_access(context, first, &findings)),
                None => Verdict::Pass,
            }
        }
    })
}
