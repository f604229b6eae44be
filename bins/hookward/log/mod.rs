//! `hookward log`: what agents touched, and what the guards did.

mod line;
mod report;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use hookward_core::journal::{Record, segments, verify};
use hookward_core::repo::Disk;
use hookward_core::repo::project::Project;
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_store::journal_index::{Filter, Index};
use hookward_support::text;
use hookward_support::text::{printable, printable_path};

use crate::{Health, time};

const USUAL_LIMIT: u64 = 100;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  hookward log --since 2h --verdict block\n  hookward log --path src --follow\n  hookward log verify"
)]
pub struct Log {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    which: Which,
    /// At most this many records [default: 100, or no limit with --all]
    #[arg(long, short = 'n')]
    limit: Option<u64>,
    /// Print the latest records oldest first, then each new one
    #[arg(long, short)]
    follow: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    /// Build the index anew from the journal first
    #[arg(long)]
    reindex: bool,
}

#[derive(clap::Args)]
struct Which {
    /// Every project, not only this one
    #[arg(long)]
    all: bool,
    /// The project that holds this folder
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// From this time on: 2h, 7d, 2026-03-01
    #[arg(long, value_name = "TIME", value_parser = time::moment)]
    since: Option<u64>,
    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = time::moment)]
    until: Option<u64>,
    /// A session's id, or its start
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Calls that touched this file, or anything in this folder
    #[arg(long)]
    path: Option<PathBuf>,
    /// Only this verdict
    #[arg(long, value_parser = ["pass", "failed", "warn", "redact", "withhold", "block", "hold", "note"])]
    verdict: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check that no record was edited, removed or reordered
    #[command(after_help = "Example:\n  hookward log verify --json")]
    Verify {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write one self-contained HTML page
    #[command(after_help = "Example:\n  hookward log report --since 7d --output week.html")]
    Report {
        #[command(flatten)]
        which: Which,
        /// Where to write it
        #[arg(
            long,
            short,
            value_name = "FILE",
            default_value = "hookward-report.html"
        )]
        output: PathBuf,
    },
}

impl Which {
    fn filter(self, dirs: &Dirs, here: &Project) -> Filter {
        let text = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let named = self
            .project
            .map(|folder| Project::discover(&here.start.join(folder)));
        Filter {
            project: named
                .as_ref()
                .or((!self.all).then_some(here))
                .map(|project| text(project.main_root())),
            path: self
                .path
                .map(|path| text(&Disk::new(&dirs.home).real(&here.start.join(path), false))),
            since: self.since,
            until: self.until,
            session: self.session,
            verdict: self.verdict,
            limit: None,
        }
    }
}

impl Log {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, project) = crate::surroundings()?;
        match self.action {
            Some(Action::Verify { json }) => return check(&dirs, json, out),
            Some(Action::Report { which, output }) => {
                let page =
                    report::page(&dirs, &Index::open(&dirs)?, &which.filter(&dirs, &project))?;
                let shown = printable_path(&output);
                storage::write_output(&output, |file| Ok(file.write_all(page.as_bytes())?))
                    .with_context(|| format!("cannot write {shown}"))?;
                writeln!(out, "Wrote {shown}.")?;
                return Ok(Health::Good);
            }
            None => {}
        }
        if self.reindex {
            Index::discard(&dirs)?;
        }
        let usual = if self.follow {
            Some(10)
        } else {
            (!self.which.all).then_some(USUAL_LIMIT)
        };
        let filter = Filter {
            limit: self.limit.or(usual),
            ..self.which.filter(&dirs, &project)
        };
        let (index, mut out, mut count) = (Index::open(&dirs)?, BufWriter::new(out), 0);
        let line = |record: Record| {
            if self.json {
                text::printable_json(&line::json(record))
            } else {
                line::text(&dirs, &record.entry, filter.project.is_none())
            }
        };
        if self.follow {
            return follow(&dirs, index, &filter, &mut |record| {
                writeln!(out, "{}", line(record)).and_then(|()| out.flush())
            });
        }
        index.each(&filter, &mut |record| {
            writeln!(out, "{}", line(record)).map(|()| count += 1)
        })?;
        out.flush()?;
        match count {
            0 if !self.json => writeln!(
                out,
                "No records{}.",
                if filter.project.is_some() {
                    " match in this project; --all covers the others"
                } else {
                    ""
                }
            )?,
            USUAL_LIMIT if self.limit.is_none() && usual.is_some() => {
                eprintln!("These are the latest {USUAL_LIMIT}; --limit shows more.")
            }
            _ => {}
        }
        Ok(Health::Good)
    }
}

fn follow(
    dirs: &Dirs,
    index: Index,
    filter: &Filter,
    print: &mut dyn FnMut(Record) -> io::Result<()>,
) -> anyhow::Result<Health> {
    let ((mut segment, mut offset), mut latest) = (index.end()?, Vec::new());
    index.each(filter, &mut |record| {
        latest.push(record);
        Ok(())
    })?;
    drop(index);
    latest.into_iter().rev().try_for_each(&mut *print)?;
    loop {
        let from = segment;
        for first in segments::list(dirs)?
            .into_iter()
            .filter(|first| *first >= from)
        {
            (segment, offset) = (first, if first == segment { offset } else { 0 });
            // Retention may have removed it since the listing.
            let Some(file) = storage::if_present(segments::open(dirs, first))? else {
                continue;
            };
            segments::each_line(&file, offset, &mut |start, line| {
                let Some(whole) = line.strip_suffix(b"\n") else {
                    return Ok(());
                };
                offset = start + line.len() as u64;
                Record::parse(whole)
                    .filter(|record| filter.takes(record))
                    .map_or(Ok(()), &mut *print)
            })?;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn check(dirs: &Dirs, json: bool, out: &mut dyn Write) -> anyhow::Result<Health> {
    let report = verify::verify(dirs).context("cannot read the journal")?;
    let is_intact = report.problems.is_empty();
    if json {
        let mut value = serde_json::to_value(&report)?;
        (value["version"], value["intact"]) = (1.into(), is_intact.into());
        writeln!(out, "{}", text::json(&value)?)?;
        return Ok(Health::good_if(is_intact));
    }
    for (label, remarks) in [("note   ", &report.notes), ("PROBLEM", &report.problems)] {
        remarks.iter().try_for_each(|remark| {
            writeln!(out, "{label} {}: {}", remark.place, printable(&remark.what))
        })?;
    }
    let signed = if report.signed_through == 0 {
        "none signed yet".to_owned()
    } else {
        format!("signed through {}", report.signed_through)
    };
    let state = if is_intact {
        "is intact"
    } else {
        "is NOT intact"
    };
    writeln!(
        out,
        "The journal in {} {state}: {} records, {signed}.",
        printable_path(&segments::folder(dirs)),
        report.records
    )?;
    Ok(Health::good_if(is_intact))
}
