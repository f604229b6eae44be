//! `hookward scan`: secrets in a tree, in staged changes, in history, or around the home folder.

mod report;
mod sarif;

use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, ensure};
use hookward_analysis::content::detect::Confidence;
use hookward_core::hosts::Host;
use hookward_core::policy::context::Context;
use hookward_scan::baseline::Baseline;
use hookward_scan::{Results, Totals};
use hookward_support::text;
use hookward_support::text::{printable, printable_path};
use indicatif::{HumanBytes, ProgressBar};
use report::{Format, Report};

use crate::Health;

const USUAL_BASELINE: &str = ".hookward-baseline.json";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookward scan\n  hookward scan --staged\n  hookward scan --history --format sarif\n\n\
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
    #[arg(long, value_name = "certain|likely|possible", default_value = "likely", value_parser = grade)]
    confidence: Confidence,
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Leave out the findings in this file [default: .hookward-baseline.json at the root, if it exists]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept these findings, by adding them to the baseline
    #[arg(long)]
    write_baseline: bool,
}

fn grade(name: &str) -> Result<Confidence, &'static str> {
    Confidence::ALL
        .into_iter()
        .find(|grade| grade.name() == name)
        .ok_or("it is certain, likely or possible")
}

fn is_dotenv(path: &std::path::Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with(".env.") || name.ends_with(".env"))
}

impl Scan {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, project) = crate::surroundings()?;
        let context = Context::load(Host::Claude, dirs, project)?;
        let root = &context.project.root;
        let file = self
            .baseline
            .clone()
            .unwrap_or_else(|| root.join(USUAL_BASELINE));
        let baseline = match file.exists() || (self.baseline.is_some() && !self.write_baseline) {
            true => Baseline::read(&file)
                .with_context(|| format!("cannot read the baseline {}", printable_path(&file)))?,
            false => Baseline::default(),
        };

        let bar = ProgressBar::new_spinner();
        let progress = |totals: &Totals| {
            let files = totals.files.load(Relaxed);
            if files % 64 == 1 {
                bar.set_message(format!(
                    "{files} files, {}",
                    HumanBytes(totals.bytes.load(Relaxed))
                ));
            }
        };
        let scan = hookward_scan::Scan::new(&context, &progress);
        let done = self.search(&context, &scan);
        bar.finish_and_clear();
        done?;

        let Results {
            mut hits,
            errors,
            mut binary_files,
        } = scan.results();
        binary_files.retain(|path| !context.policy.is_excepted(path));
        errors
            .iter()
            .for_each(|error| eprintln!("hookward: not scanned: {}", printable(error)));
        hits.retain(|hit| hit.grade >= self.confidence && !context.policy.is_excepted(&hit.path));
        if self.write_baseline {
            let (found, real) = (
                hits.len(),
                context.disk.real(&context.project.start.join(&file), true),
            );
            // A file in the repository gets committed.
            hits.retain(|hit| hit.path.starts_with(root) || !real.starts_with(root));
            baseline
                .extend(&file, &hits, root)
                .with_context(|| format!("cannot write {}", printable_path(&file)))?;
            if self.json || !matches!(self.format, Format::Text) {
                writeln!(
                    out,
                    "{}",
                    text::json(
                        &serde_json::json!({"version": 1, "accepted": hits.len(), "errors": errors})
                    )?
                )?;
            } else {
                writeln!(
                    out,
                    "Accepted {} findings in {}.",
                    hits.len(),
                    context.display(&file)
                )?;
            }
            if found > hits.len() {
                eprintln!(
                    "hookward: findings outside the repository need a --baseline FILE outside it"
                );
            }
            return Ok(Health::good_if(errors.is_empty()));
        }
        let (accepted, hits): (Vec<_>, Vec<_>) = hits
            .into_iter()
            .partition(|hit| baseline.accepts(hit, root));
        let report = Report {
            context: &context,
            hits: &hits,
            accepted: accepted.len(),
            errors: &errors,
            binary_files: &binary_files,
            totals: &scan.totals,
        };
        report.write(if self.json { Format::Json } else { self.format }, out)?;
        if !self.json && matches!(self.format, Format::Text) && !self.staged && !self.history {
            let usual =
                Some(root.join(".env")).filter(|file| self.paths.is_empty() && file.is_file());
            let found = hits
                .iter()
                .map(|hit| hit.path.clone())
                .filter(|path| path.starts_with(root) && is_dotenv(path));
            let files: std::collections::BTreeSet<_> = found.chain(usual).collect();
            if !files.is_empty() {
                let may_ask = hits.iter().any(|hit| files.contains(&hit.path));
                crate::vault::offer_import(&context, files.into_iter().collect(), may_ask, out)?;
            }
        }
        Ok(Health::good_if(hits.is_empty() && errors.is_empty()))
    }

    fn search(&self, context: &Context, scan: &hookward_scan::Scan) -> anyhow::Result<()> {
        let project = &context.project;
        let paths: Vec<_> = self
            .paths
            .iter()
            .map(|path| context.disk.real(&project.start.join(path), false))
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
        scan.tree(paths, !self.no_ignore);
        if !self.no_ignore {
            paths
                .iter()
                .for_each(|folder| scan.tracked_though_ignored(folder));
        }
        if self.deep {
            scan.tree(&hookward_scan::deep_places(&context.dirs), false);
        }
        Ok(())
    }
}
