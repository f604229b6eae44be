//! A scan's findings as text, JSON or SARIF.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use hookward_core::policy::context::Context;
use hookward_scan::{Hit, Totals};
use hookward_support::text;
use indicatif::HumanBytes;
use serde_json::{Value, json};

const MAX_BINARY_FILES_SHOWN: usize = 10;

/// The form in which findings are printed.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

/// The outcome of a scan, ready to be printed.
pub struct Report<'a> {
    pub context: &'a Context,
    pub hits: &'a [Hit],
    /// How many more the baseline left out.
    pub accepted: usize,
    pub errors: &'a [String],
    pub binary_files: &'a [PathBuf],
    pub totals: &'a Totals,
}

impl Report<'_> {
    /// Prints the report.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.text(out),
            Format::Json => writeln!(out, "{}", text::json(&self.json())?),
            Format::Sarif => writeln!(out, "{}", text::pretty_json(&super::sarif::log(self))?),
        }
    }

    /// Returns a path relative to the project's root, if it is inside.
    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.context.project.root)
            .unwrap_or(path)
    }

    fn name_binary_files(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.binary_files.is_empty() {
            return Ok(());
        }
        let (shown, others) = self
            .binary_files
            .split_at(self.binary_files.len().min(MAX_BINARY_FILES_SHOWN));
        let names: Vec<_> = shown
            .iter()
            .map(|path| self.context.display(path))
            .collect();
        write!(out, "Not read, as binary: {}", names.join(", "))?;
        if !others.is_empty() {
            write!(out, ", and {} more that --json lists", others.len())?;
        }
        writeln!(out, ".")
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        for hit in self.hits {
            let path = self.context.display(&hit.path);
            let (line, confidence) = (hit.line, hit.confidence.name());
            write!(
                out,
                "{path}:{line}: {confidence}: {} [{}]",
                hit.description, hit.rule
            )?;
            if let Some(commit) = &hit.commit {
                write!(out, ", added in {commit:.12}")?;
            }
            writeln!(out)?;
        }
        self.name_binary_files(out)?;
        self.write_summary(out)
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let Totals {
            files,
            bytes,
            binary,
        } = self.totals;
        write!(
            out,
            "{} found in {} files ({})",
            self.hits.len(),
            files.load(Relaxed),
            HumanBytes(bytes.load(Relaxed))
        )?;
        for (count, what) in [
            (self.accepted as u64, "in the baseline"),
            (binary.load(Relaxed), "binary files not read"),
        ] {
            if count > 0 {
                write!(out, "; {count} {what}")?;
            }
        }
        writeln!(out, ".")?;
        if !self.hits.is_empty() {
            writeln!(
                out,
                "Rotate each real secret and move it out of the file. --write-baseline accepts \
                 the rest."
            )?;
        }
        Ok(())
    }

    fn json(&self) -> Value {
        let finding = |hit: &Hit| {
            json!({
                "path": self.relative(&hit.path).to_string_lossy(),
                "line": hit.line,
                "rule": hit.rule,
                "confidence": hit.confidence.name(),
                "description": hit.description,
                "commit": hit.commit,
            })
        };
        let Totals {
            files,
            bytes,
            binary,
        } = self.totals;
        let binary_files: Vec<_> = self
            .binary_files
            .iter()
            .map(|path| self.relative(path).to_string_lossy())
            .collect();
        json!({
            "version": 1,
            "findings": self.hits.iter().map(finding).collect::<Vec<_>>(),
            "accepted": self.accepted,
            "files": files,
            "bytes": bytes,
            "binary": binary,
            "errors": self.errors,
            "binary_files": binary_files,
        })
    }
}
