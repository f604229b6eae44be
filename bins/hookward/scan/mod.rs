//! `hookward scan`: secrets in a tree, in staged changes, in history, or around the home folder.

mod report;
mod sarif;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, ensure};
use hookward_analysis::content::detect::Confidence;
use hookward_analysis::disk::LastLink;
use hookward_core::policy::context::Context;
use hookward_core::sources::accepted::{BASELINE_FILE, Baseline};
use hookward_scan::{Hit, IgnoreFiles, Results, Totals, deep_scan_paths};
use hookward_support::text;
use hookward_support::text::{printable, printable_path};
use indicatif::{HumanBytes, ProgressBar};
use report::{Format, Report};
use serde_json::json;

use crate::Health;

const FILES_PER_UPDATE: u64 = 64;

/// The arguments of `hookward scan`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookward scan\n  hookward scan --staged\n  \
    hookward scan --history --format sarif\n\n\
    Exits 1 if it finds a secret or cannot read a file. No value is ever printed."
)]
pub struct Scan {
    /// Files and folders [default: the current folder; all of git's with --staged and --history]
    paths: Vec<PathBuf>,
    /// Scan what the staged changes add
    #[arg(long, conflicts_with_all = ["history", "deep", "no_ignore"])]
    staged: bool,
    /// Scan what each commit added, on every branch
    #[arg(long, conflicts_with_all = ["deep", "no_ignore"])]
    history: bool,
    /// Also scan your credential files, shell histories and agent transcripts
    #[arg(long)]
    deep: bool,
    /// Also scan what ignore files leave out
    #[arg(long)]
    no_ignore: bool,
    /// Report findings that are at least this sure
    #[arg(long, value_name = "certain|likely|possible", default_value = "likely")]
    #[arg(value_parser = parse_confidence)]
    confidence: Confidence,
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Leave out the findings in this file [default: .hookward-baseline.json at the root, if it
    /// exists]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept these findings, by adding them to the baseline
    #[arg(long)]
    write_baseline: bool,
}

fn parse_confidence(name: &str) -> Result<Confidence, &'static str> {
    Confidence::ALL
        .into_iter()
        .find(|confidence| confidence.name() == name)
        .ok_or("it is certain, likely or possible")
}

fn is_dotenv(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with(".env.") || name.ends_with(".env"))
}

impl Scan {
    /// Scans, and either reports the findings or adds them to the baseline.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let context = crate::context()?;
        let root = &context.project.root;
        let baseline_file = self.baseline.clone();
        let baseline_file = baseline_file.unwrap_or_else(|| root.join(BASELINE_FILE));
        let baseline = self.read_baseline(&baseline_file)?;
        let (mut results, totals) = self.find_secrets(&context)?;
        if self.write_baseline {
            return self.accept(&context, results, baseline, &baseline_file, out);
        }
        let found = results.hits.len();
        results
            .hits
            .retain(|hit| !baseline.accepts(&hit.baseline_entry(root)));
        let report = Report {
            context: &context,
            hits: &results.hits,
            accepted: found - results.hits.len(),
            errors: &results.errors,
            binary_files: &results.binary_files,
            totals: &totals,
        };
        report.write(self.output_format(), out)?;
        if self.output_format() == Format::Text && !self.staged && !self.history {
            self.offer_vault_import(&context, &results.hits, out)?;
        }
        Ok(Health::good_if(
            results.hits.is_empty() && results.errors.is_empty(),
        ))
    }

    fn output_format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    /// Reads the baseline. One that was named must exist, unless it is about to be written.
    fn read_baseline(&self, file: &Path) -> anyhow::Result<Baseline> {
        let must_exist = self.baseline.is_some() && !self.write_baseline;
        if !must_exist && !file.exists() {
            return Ok(Baseline::default());
        }
        Baseline::read(file)
            .with_context(|| format!("cannot read the baseline {}", printable_path(file)))
    }

    /// Scans behind a spinner, prints what could not be read, and drops the findings that the
    /// policy excepts or that are not sure enough.
    fn find_secrets(&self, context: &Context) -> anyhow::Result<(Results, Totals)> {
        let spinner = ProgressBar::new_spinner();
        let progress = |totals: &Totals| {
            let files = totals.files.load(Relaxed);
            if files % FILES_PER_UPDATE == 1 {
                let size = HumanBytes(totals.bytes.load(Relaxed));
                spinner.set_message(format!("{files} files, {size}"));
            }
        };
        let scan = hookward_scan::Scan::new(context, &progress);
        let searched = self.search(context, &scan);
        spinner.finish_and_clear();
        searched?;

        let mut results = scan.results();
        for error in &results.errors {
            eprintln!("hookward: not scanned: {}", printable(error));
        }
        let is_excepted = |path: &Path| context.policy.is_excepted(path);
        let counts = |hit: &Hit| hit.confidence >= self.confidence && !is_excepted(&hit.path);
        results.hits.retain(counts);
        results.binary_files.retain(|path| !is_excepted(path));
        Ok((results, scan.totals))
    }

    /// Adds the findings to the baseline.
    fn accept(
        &self,
        context: &Context,
        results: Results,
        baseline: Baseline,
        file: &Path,
        out: &mut dyn Write,
    ) -> anyhow::Result<Health> {
        let root = &context.project.root;
        let (mut hits, errors) = (results.hits, results.errors);
        let found = hits.len();
        // A baseline in the repository gets committed, so it must not tell of files outside.
        let real_file = context
            .disk
            .resolve(&context.project.start.join(file), LastLink::Follow);
        if real_file.starts_with(root) {
            hits.retain(|hit| hit.path.starts_with(root));
        }
        baseline
            .add_and_save(file, hits.iter().map(|hit| hit.baseline_entry(root)))
            .with_context(|| format!("cannot write {}", printable_path(file)))?;
        let accepted = hits.len();
        if self.output_format() == Format::Text {
            writeln!(
                out,
                "Accepted {accepted} findings in {}.",
                context.display(file)
            )?;
        } else {
            let report = json!({"version": 1, "accepted": accepted, "errors": errors});
            writeln!(out, "{}", text::json(&report)?)?;
        }
        if found > accepted {
            eprintln!(
                "hookward: findings outside the repository need a --baseline FILE outside it"
            );
        }
        Ok(Health::good_if(errors.is_empty()))
    }

    /// Offers to move the project's dotenv files into the vault.
    fn offer_vault_import(
        &self,
        context: &Context,
        hits: &[Hit],
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let root = &context.project.root;
        let mut files: BTreeSet<_> = hits
            .iter()
            .map(|hit| hit.path.clone())
            .filter(|path| path.starts_with(root) && is_dotenv(path))
            .collect();
        let may_ask = !files.is_empty();
        if self.paths.is_empty() && root.join(".env").is_file() {
            files.insert(root.join(".env"));
        }
        if !files.is_empty() {
            crate::vault::offer_import(context, files.into_iter().collect(), may_ask, out)?;
        }
        Ok(())
    }

    fn search(&self, context: &Context, scan: &hookward_scan::Scan) -> anyhow::Result<()> {
        let project = &context.project;
        let paths: Vec<_> = self
            .paths
            .iter()
            .map(|path| {
                context
                    .disk
                    .resolve(&project.start.join(path), LastLink::Keep)
            })
            .collect();
        if self.staged || self.history {
            ensure!(
                project.git.is_some(),
                "{} is in no git repository",
                printable_path(&project.start)
            );
            return Ok(if self.staged {
                scan.staged(&project.root, &paths)
            } else {
                scan.history(&project.root, &paths)
            }?);
        }
        let paths = if paths.is_empty() {
            std::slice::from_ref(&project.start)
        } else {
            &paths
        };
        if self.no_ignore {
            scan.tree(paths, IgnoreFiles::Disregard);
        } else {
            scan.tree(paths, IgnoreFiles::Honour);
            for folder in paths {
                scan.tracked_though_ignored(folder);
            }
        }
        if self.deep {
            scan.tree(&deep_scan_paths(&context.dirs), IgnoreFiles::Disregard);
        }
        Ok(())
    }
}
