//! What a sync has to say: in its log, in alerts, and in its exit code.

use std::fs::File;
use std::io::Write;

use hookward_core::journal::alerts::Severity;
use hookward_core::notes::dates;
use serde::Serialize;

/// Each is an exit code. The highest that happened is the sync's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    SetAside = 1,
    Quarantined = 2,
    Conflict = 3,
    Push = 4,
    Lock = 5,
    Repository = 6,
}

#[derive(Serialize)]
pub struct Line {
    pub level: &'static str,
    pub stage: &'static str,
    pub message: String,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub exit_code: u8,
    /// Files that were committed here, commits that came and went, and files that went into quarantine.
    pub committed: usize,
    pub pulled: usize,
    pub pushed: usize,
    pub quarantined: usize,
    pub lines: Vec<Line>,
    #[serde(skip)]
    pub(super) alerts: Vec<(Severity, String)>,
    #[serde(skip)]
    pub(super) log: Option<File>,
}

impl Report {
    fn line(&mut self, level: &'static str, stage: &'static str, message: String) -> bool {
        // A retry meets the same things again.
        let is_new = !self
            .lines
            .iter()
            .rev()
            .take(1000)
            .any(|line| line.message == message);
        if is_new {
            // A full disk shows in the next step that matters.
            let _ = self.log.as_ref().map(|mut log| {
                log.write_all(format!("[{}] {level} {stage}: {message}\n", dates::now()).as_bytes())
            });
            self.lines.push(Line {
                level,
                stage,
                message,
            });
        }
        is_new
    }

    pub(super) fn info(&mut self, stage: &'static str, message: String) {
        self.line("INFO", stage, message);
    }

    /// Shown also where a sync is a step of another command, but no alert.
    pub(super) fn notice(&mut self, message: String) {
        self.line("WARN", "index", message);
    }

    pub(super) fn warn(&mut self, stage: &'static str, message: String) {
        if self.line("WARN", stage, message.clone()) {
            self.alerts
                .push((Severity::Warn, format!("Memory sync: {message}")));
        }
    }

    /// The exit code is that of a local note that failed, but nothing went into quarantine.
    pub(super) fn unreadable(&mut self, message: String) {
        let quarantined = self.quarantined;
        self.trouble(Trouble::SetAside, "check", message);
        self.quarantined = quarantined;
    }

    pub(super) fn trouble(&mut self, trouble: Trouble, stage: &'static str, message: String) {
        self.exit_code = self.exit_code.max(trouble as u8);
        if self.line("ERROR", stage, message.clone()) && trouble != Trouble::Lock {
            self.quarantined +=
                usize::from(matches!(trouble, Trouble::SetAside | Trouble::Quarantined));
            self.alerts
                .push((Severity::Critical, format!("Memory sync: {message}")));
        }
    }
}
