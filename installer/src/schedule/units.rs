//! The memory's regular jobs, and the text of their systemd and launchd units.

use super::Scheduler;

/// A `hookward memory` command that runs on a schedule.
pub struct Job {
    name: &'static str,
    /// The arguments after `hookward memory`.
    arguments: &'static str,
    /// The job is installed only with `--semantic-review`.
    pub is_semantic_review: bool,
    /// The value of systemd's `OnCalendar`.
    systemd_calendar: &'static str,
    /// The keys that give launchd the same schedule.
    launchd_keys: &'static str,
    /// The exit codes that have been reported already, or mean that there was nothing to do.
    harmless_exit_codes: &'static str,
}

/// Every job.
pub const JOBS: [Job; 3] = [
    Job {
        name: "memory-sync",
        arguments: "sync --lock-timeout 30",
        is_semantic_review: false,
        systemd_calendar: "hourly",
        launchd_keys: "<key>StartInterval</key><integer>3600</integer><key>RunAtLoad</key><true/>",
        harmless_exit_codes: "1 2 3",
    },
    Job {
        name: "memory-audit",
        arguments: "audit",
        is_semantic_review: false,
        systemd_calendar: "Mon *-*-* 09:00:00",
        launchd_keys: "<key>StartCalendarInterval</key><dict>\
            <key>Weekday</key><integer>1</integer>\
            <key>Hour</key><integer>9</integer>\
            <key>Minute</key><integer>0</integer></dict>",
        harmless_exit_codes: "2",
    },
    Job {
        name: "memory-review",
        arguments: "semantic-review",
        is_semantic_review: true,
        systemd_calendar: "Mon *-*-01..07 11:00:00",
        // launchd cannot say "the first Monday", so there it runs on the first of the month.
        launchd_keys: "<key>StartCalendarInterval</key><dict>\
            <key>Day</key><integer>1</integer>\
            <key>Hour</key><integer>11</integer>\
            <key>Minute</key><integer>0</integer></dict>",
        harmless_exit_codes: "2",
    },
];

/// One file in a scheduler's folder.
pub struct Unit {
    pub file_name: String,
    pub text: String,
}

impl Job {
    /// Returns the job's units, of which the last is the one to activate. `launcher` is the shell
    /// text that starts `hookward`.
    pub fn units(&self, scheduler: Scheduler, launcher: &str) -> Vec<Unit> {
        // Each unit runs this in a login shell, whose PATH has git and the model's command.
        let script = format!("{launcher} memory {}", self.arguments);
        match scheduler {
            Scheduler::Systemd => vec![self.service(&script), self.timer()],
            Scheduler::Launchd => vec![self.property_list(&script)],
        }
    }

    fn service(&self, script: &str) -> Unit {
        let script = script
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
            .replace('$', "$$");
        let text = format!(
            "[Unit]\nDescription=hookward memory {}\nAfter=network-online.target\n\n\
             [Service]\nType=oneshot\nExecStart=/bin/sh -lc \"{script}\"\nSuccessExitStatus={}\n",
            self.arguments, self.harmless_exit_codes
        );
        Unit {
            file_name: format!("{}.service", self.name),
            text,
        }
    }

    fn timer(&self) -> Unit {
        let text = format!(
            "[Unit]\nDescription=hookward memory {}\n\n\
             [Timer]\nOnCalendar={}\nPersistent=true\nRandomizedDelaySec=300\n\n\
             [Install]\nWantedBy=timers.target\n",
            self.arguments, self.systemd_calendar
        );
        Unit {
            file_name: format!("{}.timer", self.name),
            text,
        }
    }

    fn property_list(&self, script: &str) -> Unit {
        let script = script
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let text = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
             <key>Label</key><string>hookward.{}</string>\n\
             <key>ProgramArguments</key><array>\
             <string>/bin/sh</string><string>-lc</string><string>{script}</string></array>\n\
             {}\n</dict></plist>\n",
            self.name, self.launchd_keys
        );
        Unit {
            file_name: format!("hookward.{}.plist", self.name),
            text,
        }
    }
}
