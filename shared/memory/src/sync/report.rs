//! What a sync reports: the lines of its log, its alerts, and its exit code.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::time::Duration;

use hookward_core::journal::alerts::Severity;
use hookward_core::notes::dates;
use serde::Serialize;

/// How many earlier lines a new one is compared with, so that the cost stays linear.
const MAX_LINES_COMPARED: usize = 1000;

/// What went wrong, with its exit code. A sync exits with the highest code that occurred.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A local file failed its checks, or cannot be read.
    SetAside = 1,
    /// An incoming file failed its checks.
    Quarantined = 2,
    /// Two machines' changes could not simply be merged.
    Conflict = 3,
    /// The remote refused the push.
    Push = 4,
    /// The lock could not be taken.
    Lock = 5,
    /// The clone or the remote cannot be used.
    Repository = 6,
}

/// How serious a line of the report is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Level {
    Info,
    Warn,
    Error,
}

/// One line of the report.
#[derive(Serialize)]
pub struct Line {
    pub level: Level,
    /// The step of the sync that the line is about.
    pub stage: &'static str,
    pub message: String,
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let level = match self.level {
            Level::Info => "INFO",
            Level::Warn => "WARN",
            Level::Error => "ERROR",
        };
        write!(formatter, "{level} {}: {}", self.stage, self.message)
    }
}

/// The result of one sync.
#[derive(Default, Serialize)]
pub struct Report {
    pub exit_code: u8,
    /// The number of files whose local changes were committed.
    pub committed: usize,
    /// The number of commits that came from the remote.
    pub pulled: usize,
    /// The number of commits that went to the remote.
    pub pushed: usize,
    /// The number of files that went into quarantine.
    pub quarantined: usize,
    pub lines: Vec<Line>,
    #[serde(skip)]
    pub(super) alerts: Vec<(Severity, String)>,
    #[serde(skip)]
    pub(super) log: Option<File>,
}

impl Report {
    /// Tells whether the sync got to its end, if perhaps with conflicts or quarantined files.
    pub fn has_finished(&self) -> bool {
        self.exit_code <= Failure::Conflict as u8
    }

    /// Adds a line, unless it repeats one, as a retry would. Tells whether it was added.
    fn add_line(&mut self, level: Level, stage: &'static str, message: String) -> bool {
        let mut recent = self.lines.iter().rev().take(MAX_LINES_COMPARED);
        if recent.any(|line| line.message == message) {
            return false;
        }
        let line = Line {
            level,
            stage,
            message,
        };
        if let Some(log) = &mut self.log {
            // A full disk shows in the next step that matters.
            let _ = log.write_all(format!("[{}] {line}\n", dates::now()).as_bytes());
        }
        self.lines.push(line);
        true
    }

    /// Reports normal progress.
    pub(super) fn info(&mut self, stage: &'static str, message: String) {
        self.add_line(Level::Info, stage, message);
    }

    /// Reports a change to an index as a warning, without an alert.
    pub(super) fn notice(&mut self, message: String) {
        self.add_line(Level::Warn, "index", message);
    }

    /// Reports a warning, with an alert. The exit code does not change.
    pub(super) fn warn(&mut self, stage: &'static str, message: String) {
        let alert = format!("Memory sync: {message}");
        if self.add_line(Level::Warn, stage, message) {
            self.alerts.push((Severity::Warn, alert));
        }
    }

    /// Reports an unreadable path. The exit code is that of a local note that failed, but nothing
    /// counts as quarantined.
    pub(super) fn unreadable(&mut self, message: String) {
        let quarantined = self.quarantined;
        self.fail(Failure::SetAside, "check", message);
        self.quarantined = quarantined;
    }

    /// Reports a failure and raises the exit code. All but a failure to lock raise an alert.
    pub(super) fn fail(&mut self, failure: Failure, stage: &'static str, message: String) {
        self.exit_code = self.exit_code.max(failure as u8);
        let alert = format!("Memory sync: {message}");
        if !self.add_line(Level::Error, stage, message) || failure == Failure::Lock {
            return;
        }
        if matches!(failure, Failure::SetAside | Failure::Quarantined) {
            self.quarantined += 1;
        }
        self.alerts.push((Severity::Critical, alert));
    }

    /// Adds the last line, which has the counts.
    pub(super) fn log_totals(&mut self, elapsed: Duration) {
        let message = format!(
            "files committed {}, commits pulled {}, pushed {}, quarantined {}, in {:.1} s",
            self.committed,
            self.pulled,
            self.pushed,
            self.quarantined,
            elapsed.as_secs_f32()
        );
        self.info("done", message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_code_wins_and_a_repeated_failure_counts_once() {
        let mut report = Report::default();
        report.fail(Failure::Quarantined, "incoming", "a".into());
        report.fail(Failure::Quarantined, "incoming", "a".into());
        report.unreadable("b".into());
        assert_eq!((report.exit_code, report.quarantined), (2, 1));
        assert!(report.has_finished());
        report.fail(Failure::Lock, "lock", "c".into());
        assert_eq!((report.exit_code, report.alerts.len()), (5, 2));
        assert!(!report.has_finished());
    }
}
