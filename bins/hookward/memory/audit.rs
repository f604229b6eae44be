//! `hookward memory audit` and `semantic-review`: reports that change no note.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hookward_core::journal::alerts::Severity;
use hookward_core::notes::dates;
use hookward_core::storage;
use hookward_memory::Memory;
use hookward_memory::audit::Limits;
use hookward_memory::git::Git;
use hookward_memory::semantic::LARGE_PROMPT;
use hookward_memory::sync::Direction;
use hookward_sys::clock;

use crate::{Health, person, time};

#[derive(clap::Args)]
struct Delivery {
    /// Write the report to this file, and not into the repository
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Commit the report, and do not sync
    #[arg(long)]
    no_push: bool,
    /// Raise no alert
    #[arg(long)]
    no_notify: bool,
}

impl Delivery {
    fn deliver(
        &self,
        memory: &Memory,
        path: &str,
        report: &str,
        (severity, news): (Severity, String),
        out: &mut dyn Write,
    ) -> Result<Health> {
        if let Some(file) = &self.output {
            storage::write_output(file, |file| Ok(file.write_all(report.as_bytes())?))
                .with_context(|| format!("cannot write {}", file.display()))?;
            writeln!(
                out,
                "{news} The report is {}.",
                memory.context.display(file)
            )?;
            return Ok(Health::Good);
        }
        memory.write(path, report.as_bytes())?;
        let news = format!(
            "{news} The report is {}.",
            memory.context.display(&memory.root.join(path))
        );
        writeln!(out, "{news}")?;
        if !self.no_notify {
            memory.alert(severity, &news)?;
        }
        let pushes = !self.no_push && Git::at(&memory.root).setting("remote.origin.url").is_some();
        // Offline, the report waits for the next sync like any note.
        super::sync::quietly(
            memory.context,
            if pushes {
                Direction::Both
            } else {
                Direction::Neither
            },
            out,
        )
        .map(|_| Health::Good)
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 2 if the last report is under six days old.\n\nExample:\n  hookward memory audit --dry-run"
)]
pub struct Audit {
    /// Print the report, and store none
    #[arg(long)]
    dry_run: bool,
    /// Print the findings as JSON, and store no report
    #[arg(long)]
    json: bool,
    /// When a verified note is stale
    #[arg(long, value_name = "DAYS", default_value_t = Limits::default().stale_days)]
    stale_days: u64,
    /// How many words two descriptions must share
    #[arg(long, value_name = "WORDS", default_value_t = Limits::default().shared_words)]
    similarity_threshold: usize,
    /// A note that no agent has read since then is unused
    #[arg(long, value_name = "TIME", default_value = "4w", value_parser = time::moment)]
    since: u64,
    #[command(flatten)]
    delivery: Delivery,
}

impl Audit {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        let is_stored = !self.dry_run && !self.json && self.delivery.output.is_none();
        if let Some((path, _)) = memory
            .last_audit()
            .filter(|(_, date)| is_stored && dates::days_since(*date) < 6)
        {
            writeln!(
                out,
                "{} is under six days old. --dry-run prints a fresh report.",
                memory.checker.display(&path)
            )?;
            return Ok(Health::Code(2));
        }
        let unused_days = dates::days_since(self.since / 1000);
        let mut audit = memory.audit(&Limits {
            stale_days: self.stale_days,
            shared_words: self.similarity_threshold,
            unused_days,
        })?;
        let report = memory.audit_report(&audit);
        if self.json {
            for finding in &mut audit.findings {
                (finding.path, finding.reason) = (
                    memory.checker.display(&finding.path),
                    memory.checker.cleaned(finding.reason.as_bytes()),
                );
            }
            return Ok(writeln!(out, "{}", hookward_support::text::json(&audit)?)
                .map(|()| Health::Good)?);
        }
        if self.dry_run {
            return Ok(write!(out, "{report}").map(|()| Health::Good)?);
        }
        let severity = if audit.findings.iter().any(|finding| finding.new) {
            Severity::Warn
        } else {
            Severity::Info
        };
        let news = format!("The memory audit has {} findings.", audit.findings.len());
        self.delivery.deliver(
            memory,
            &format!("audit/{}.md", dates::today()),
            &report,
            (severity, news),
            out,
        )
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "Sends every active note to the model. Exit: 2 if this month's report is under 25 days old.\n\n\
    Example:\n  hookward memory semantic-review --dry-run"
)]
pub struct SemanticReview {
    /// Print the prompt, and ask no model
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    delivery: Delivery,
}

impl SemanticReview {
    pub fn run(self, memory: &Memory, out: &mut dyn Write) -> Result<Health> {
        person::refuse_in_agent_shell("memory semantic-review")?;
        let (prompt, path) = (
            memory.semantic_prompt(),
            format!("audit/semantic-{}.md", &dates::today()[..7]),
        );
        if self.dry_run {
            return Ok(write!(out, "{}", prompt.text).map(|()| Health::Good)?);
        }
        if self.delivery.output.is_none()
            && clock::now().saturating_sub(memory.modified(&path)) < 25 * dates::DAY
        {
            writeln!(
                out,
                "{path} is under 25 days old. --output FILE writes another."
            )?;
            return Ok(Health::Code(2));
        }
        if prompt.text.len() > LARGE_PROMPT {
            writeln!(
                out,
                "The prompt is {} bytes long, so the model may miss things.",
                prompt.text.len()
            )?;
        }
        let report = memory.semantic_review(&prompt).or_else(|error| {
            if !self.delivery.no_notify {
                memory.alert(
                    Severity::Critical,
                    &format!("The semantic review failed: {error:#}"),
                )?;
            }
            Err(error)
        })?;
        self.delivery.deliver(
            memory,
            &path,
            &report,
            (
                Severity::Info,
                format!("A model reviewed {} notes.", prompt.notes),
            ),
            out,
        )
    }
}
