//! `hookward log report`: the journal as one page.
//!
//! Every text from a record goes through `escaped`.

use std::collections::{BTreeMap, HashMap};
use std::io;

use base64::Engine;
use hookward_core::journal::Entry;
use hookward_core::storage::dirs::Dirs;
use hookward_store::journal_index::{Filter, Index};
use hookward_support::text::printable;
use sha2::{Digest, Sha256};

use super::line::{self, Projects};
use crate::time;

const MAX_ROWS: usize = 2000;
const MAX_BARS: u64 = 60;
const MAX_RANKED: usize = 12;
const MINUTE_MILLIS: u64 = 60_000;
const SCRIPT: &str = include_str!("report.js");

fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// The number of records in a span of time.
#[derive(Clone, Copy, Default)]
struct Activity {
    all: usize,
    /// The number of those in which a guard stepped in.
    guarded: usize,
}

/// All that the page shows, gathered one record at a time.
#[derive(Default)]
struct Tally {
    records: usize,
    verdicts: BTreeMap<String, usize>,
    minutes: BTreeMap<u64, Activity>,
    /// How often each rule blocked a call.
    rules: HashMap<String, usize>,
    /// How often each file was accessed.
    files: HashMap<String, usize>,
    /// The HTML of the table's rows.
    rows: String,
}

impl Tally {
    fn add(&mut self, dirs: &Dirs, entry: &Entry, projects: Projects) {
        self.records += 1;
        *self.verdicts.entry(entry.verdict.clone()).or_default() += 1;
        let minute = self.minutes.entry(entry.time / MINUTE_MILLIS).or_default();
        minute.all += 1;
        minute.guarded += usize::from(!matches!(&*entry.verdict, "pass" | "failed" | "note"));
        match entry.verdict.as_str() {
            "block" => *self.rules.entry(entry.rule.clone()).or_default() += 1,
            "pass" => self.count_files(dirs, entry, projects),
            _ => {}
        }
        if self.records <= MAX_ROWS {
            self.rows += &table_row(dirs, entry, projects);
        }
    }

    fn count_files(&mut self, dirs: &Dirs, entry: &Entry, projects: Projects) {
        let mut files: Vec<_> = entry
            .paths
            .iter()
            .filter(|accessed| accessed.effect != "list" && accessed.path != entry.project)
            .map(|accessed| &accessed.path)
            .collect();
        files.dedup();
        for file in files {
            let name = match projects {
                Projects::One => line::display_path(dirs, entry, file),
                Projects::All => file.clone(),
            };
            *self.files.entry(name).or_default() += 1;
        }
    }

    /// Returns the HTML of the bar chart of activity over time.
    fn timeline(&self) -> String {
        let minutes = || self.minutes.keys().copied();
        let (Some(first), Some(last)) = (minutes().next(), minutes().next_back()) else {
            return "<p class=none>No records.</p>".into();
        };
        let width = (last - first) / MAX_BARS + 1;
        let mut bars = vec![Activity::default(); ((last - first) / width + 1) as usize];
        for (minute, activity) in &self.minutes {
            let bar = &mut bars[((minute - first) / width) as usize];
            bar.all += activity.all;
            bar.guarded += activity.guarded;
        }
        let tallest = bars.iter().map(|bar| bar.all).max().unwrap_or(1);
        let percent = |count: usize| (count * 100).div_ceil(tallest);
        let time_of = |minute| time::format_local(minute * MINUTE_MILLIS);
        let mut html = String::new();
        for (index, Activity { all, guarded }) in (0..).zip(bars) {
            html += &format!(
                "<div title=\"{}: {all} records, {guarded} guarded\">\
                 <i class=loud style=\"height:{}%\"></i><i style=\"height:{}%\"></i></div>",
                time_of(first + index * width),
                percent(guarded),
                percent(all - guarded),
            );
        }
        format!(
            "<div class=bars>{html}</div><p class=axis><span>{}</span>\
             <span>Each bar is {width} min; the tallest has {tallest} records. \
             Red: a guard stepped in.</span><span>{}</span></p>",
            time_of(first),
            time_of(last),
        )
    }
}

fn table_row(dirs: &Dirs, entry: &Entry, projects: Projects) -> String {
    let who = format!(
        "{} {:.8} {:.8}",
        line::actor(entry),
        entry.session,
        entry.agent
    );
    let mut detail = line::detail(dirs, entry);
    if projects == Projects::All {
        detail = format!("{}: {detail}", entry.project);
    }
    let [verdict, who, tool, detail] =
        [&entry.verdict, &who, &entry.tool, &detail].map(|text| escaped(text));
    let when = time::format_local(entry.time);
    format!(
        "<tr data-verdict=\"{verdict}\"><td>{when}<td><b>{verdict}</b><td>{who}<td>{tool}\
         <td><code>{detail}</code>\n"
    )
}

/// Returns the HTML of a list of the names with the highest counts.
fn ranking(counts: &HashMap<String, usize>) -> String {
    let mut ranked: Vec<_> = counts.iter().collect();
    ranked.sort_by_key(|(name, count)| (std::cmp::Reverse(**count), *name));
    let Some((_, most)) = ranked.first() else {
        return "<p class=none>None.</p>".into();
    };
    let row = |(name, count): &(&String, &usize)| {
        format!(
            "<li style=\"--share:{}%\"><code>{}</code><span>{count}</span>",
            **count * 100 / **most,
            escaped(name)
        )
    };
    format!(
        "<ol>{}</ol>",
        ranked.iter().take(MAX_RANKED).map(row).collect::<String>()
    )
}

/// Returns the page for the records that match a filter.
pub fn page(dirs: &Dirs, index: &Index, filter: &Filter) -> io::Result<String> {
    let mut tally = Tally::default();
    index.each(filter, &mut |record| {
        tally.add(dirs, &record.entry, Projects::of(filter));
        Ok(())
    })?;
    let verdicts = || {
        tally
            .verdicts
            .iter()
            .map(|(verdict, count)| (escaped(verdict), count))
    };
    Ok(format!(
        include_str!("report.html"),
        style = include_str!("report.css"),
        script = SCRIPT,
        script_hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT)),
        project = escaped(filter.project.as_deref().unwrap_or("All projects")),
        totals = verdicts()
            .map(|(verdict, count)| format!(
                "<span data-verdict=\"{verdict}\">{count} <b>{verdict}</b></span>"
            ))
            .collect::<String>(),
        choices = verdicts()
            .map(|(verdict, _)| format!("<option>{verdict}"))
            .collect::<String>(),
        timeline = tally.timeline(),
        rules = ranking(&tally.rules),
        files = ranking(&tally.files),
        shown = tally.records.min(MAX_ROWS),
        records = tally.records,
        rows = tally.rows,
    ))
}
