//! A session's start: the disk is put in order, and the person gets a few lines.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use hookward_core::journal::alerts::Severity;
use hookward_core::notes::dates;
use hookward_core::notes::layout::{Class, SHARED};
use hookward_core::policy::context::Context;
use hookward_sys::clock;

use crate::sync::{Direction, Options, State, sync};
use crate::tier::STALE_DAYS;
use crate::{Active, Memory};

impl Memory<'_> {
    fn news(&self) -> Result<Vec<String>> {
        let survey = self.tidy()?;
        let mut lines = Vec::new();
        let mut tell = |paths: Vec<&String>, what: &str| {
            let named = paths
                .iter()
                .take(3)
                .map(|path| self.checker.display(path))
                .collect::<Vec<_>>()
                .join(", ");
            lines.extend((!paths.is_empty()).then(|| {
                format!(
                    "{} {what}: {named}{}",
                    paths.len(),
                    if paths.len() > 3 { ", …" } else { "" }
                )
            }));
        };
        tell(
            survey.failing.iter().map(|failing| &failing.path).collect(),
            "failed the checks and went into quarantine",
        );
        let day_ago = clock::now().saturating_sub(dates::DAY);
        // A clone gives every file today's time.
        let is_new = |it: &&Active| {
            it.date("modified")
                .or(it.date("created-at"))
                .unwrap_or_else(|| self.modified(&it.path))
                > day_ago
        };
        tell(
            survey
                .notes
                .iter()
                .filter(is_new)
                .map(|it| &it.path)
                .collect(),
            "new in the last day",
        );
        tell(
            survey
                .notes
                .iter()
                .filter(|it| it.is_stale(STALE_DAYS))
                .map(|it| &it.path)
                .collect(),
            "stale",
        );
        tell(
            self.paths(Class::Quarantined).iter().collect(),
            "quarantined, for `hookward memory review`",
        );
        if let Some(first) = survey.failing.first() {
            self.alert(
                Severity::Critical,
                &format!(
                    "{} went into quarantine: {}",
                    self.checker.display(&first.path),
                    first.reason
                ),
            )?;
        }
        lines.extend(
            survey
                .unreadable
                .iter()
                .map(|unreadable| self.describe(unreadable)),
        );
        lines.extend(self.notices.take());
        let has_remote = !hookward_core::repo::project::Project::discover(&self.root)
            .remotes()
            .is_empty();
        match State::load(&self.root).map(|state| state.last_success) {
            Err(error) => lines.push(format!("cannot be synced: {error}")),
            Ok(Some(time)) if time <= day_ago => lines.push(format!(
                "the last successful sync was on {}; run `hookward memory sync`",
                dates::stamp(time)
            )),
            Ok(None) if has_remote => {
                lines.push("no sync has succeeded yet; run `hookward memory sync`".into())
            }
            _ => {}
        }
        Ok(lines)
    }
}

fn is_denied_clone(root: &Path, error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && root.exists()
}

/// Puts the disk in order, and says what the person should know. Empty if all is well, or there is no repository.
pub fn start(context: &Context) -> String {
    let root = context.dirs.synced_memory();
    if root
        .join(SHARED)
        .symlink_metadata()
        .is_err_and(|error| !is_denied_clone(&root, &error))
    {
        return String::new();
    }
    if State::load(&root)
        .is_ok_and(|state| state.settling.is_some() || state.was_moved_by_hand(&root))
    {
        // What it finds becomes alerts.
        sync(
            context,
            &Options {
                lock_timeout: Duration::ZERO,
                ..Options::new(&context.dirs, root.clone(), Direction::Neither)
            },
        );
    }
    let lines = Memory::open(context, root)
        .and_then(|memory| memory.news())
        .unwrap_or_else(|error| vec![format!("cannot be checked: {error:#}")]);
    lines
        .iter()
        .map(|line| format!("[memory] {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}
