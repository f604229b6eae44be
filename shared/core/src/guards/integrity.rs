//! integrity-check: at a session's start and on each change of settings.

use hookward_analysis::limits::Result;
use hookward_support::text::{printable, shortened};

use crate::decision::verdict::{Block, Verdict, Warning};
use crate::hosts::paths::HostPaths;
use crate::hosts::{Event, EventKind};
use crate::integrity::{self, Weakness, latch, stored};
use crate::journal::alerts::Severity;
use crate::journal::{Entry, alerts};
use crate::policy::context::Context;

/// `prepare_memory` puts the synced notes in order at a session's start, and returns what the person should know.
pub fn evaluate(
    context: &Context,
    event: &Event,
    prepare_memory: fn(&Context) -> String,
) -> Result<Verdict> {
    let Context {
        dirs,
        project,
        host,
        ..
    } = context;
    let at_start = match event.kind {
        EventKind::SessionStart => true,
        EventKind::SettingsChange => false,
        _ => return Ok(Verdict::Pass),
    };
    // `doctor` makes the same check itself.
    if event.is_canary() {
        return Ok(Verdict::Pass);
    }
    let site = HostPaths::new(dirs.clone(), project.clone());
    let found = integrity::weaknesses(&site, *host);
    // Each of these is reported by itself, so none may keep the others from being done.
    let mut failures = Vec::new();
    // A weakness already names the damage that caused it.
    if at_start && found.is_empty() {
        let damage = stored::essential_damage(dirs, project);
        failures.extend(
            damage
                .iter()
                .map(|damage| printable(&damage.error.to_string())),
        );
    }
    if at_start {
        let entry =
            Entry::note("session-start", "A session began.".into()).in_project(project.main_root());
        failures.extend(
            context
                .journal()
                .seal(entry.by(*host, Some(event)))
                .err()
                .map(|error| format!("the journal cannot be signed: {error}")),
        );
    }
    // Also when the guards are weakened: the notes are loaded all the same.
    let memory = if at_start {
        prepare_memory(context)
    } else {
        String::new()
    };
    if !found.is_empty() {
        let what = Weakness::describe(&found);
        let consequence = match latch::trip(dirs, project, *host) {
            Ok(()) => {
                "Tool calls in this repository are blocked until the person repairs it.".to_owned()
            }
            Err(error) => format!(
                "Tool calls are NOT blocked, since the latch cannot be stored ({error}). \
                 Do no work here until the person repairs it."
            ),
        };
        let raised = alerts::raise(
            dirs,
            project.main_root(),
            Severity::Critical,
            &format!("The guards were found weakened: {what}."),
        );
        failures.extend(
            raised
                .err()
                .map(|error| format!("no alert can be raised: {error}")),
        );
        let next = format!("{consequence}{}", sentences(&failures));
        return Ok(match at_start {
            true => Verdict::Warn(Warning::for_both(
                "tampering",
                format!("the guards are weakened, by tampering or by accident: {what}. {next}"),
            )),
            // A refused edit stays on disk, and would ride in with the next change that is accepted.
            false => Verdict::Block(Block {
                rule: "tampering".into(),
                reason: what,
                next,
            }),
        });
    }
    let mut news = integrity::news(context, &site);
    news.append(&mut failures);
    let warn = |rule, text: String| {
        if text.is_empty() {
            Verdict::Pass
        } else {
            Verdict::Warn(Warning::for_person(rule, text))
        }
    };
    let verdict = warn(
        "settings-news",
        if news.is_empty() {
            String::new()
        } else {
            news.join("; ") + "."
        },
    );
    Ok(verdict.or(warn("memory", memory)).or(warn(
        "unread-alerts",
        if at_start {
            unread_alerts(context)
        } else {
            String::new()
        },
    )))
}

fn sentences(failures: &[String]) -> String {
    failures
        .iter()
        .map(|failure| format!(" Also, {failure}."))
        .collect()
}

fn unread_alerts(context: &Context) -> String {
    let unread = match alerts::all(&context.dirs) {
        Ok(all) => all
            .into_iter()
            .filter(|alert| alert.dismissed.is_none())
            .collect::<Vec<_>>(),
        Err(error) => return format!("the alerts cannot be read: {error}."),
    };
    let tell = |newest: &alerts::Alert| {
        let count = if unread.len() == 1 {
            "1 unread alert".to_owned()
        } else {
            format!("{} unread alerts", unread.len())
        };
        format!(
            "{count}, which `hookward alerts` lists and dismisses. The newest: {}",
            shortened(&newest.message, 200)
        )
    };
    unread.first().map(tell).unwrap_or_default()
}
