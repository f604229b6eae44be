//! `hookward log report`: the journal as one page. Every text from a record goes through `escaped`.

use std::collections::{BTreeMap, HashMap};
use std::io;

use base64::Engine;
use hookward_core::journal::Entry;
use hookward_core::storage::dirs::Dirs;
use hookward_store::journal_index::{Filter, Index};
use hookward_support::text::printable;
use sha2::{Digest, Sha256};

use super::line;
use crate::time;

const ROWS: usize = 2000;
const BARS: u64 = 60;
const RANKED: usize = 12;
const MINUTE: u64 = 60_000;
const SCRIPT: &str = include_str!("report.js");

fn escaped(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[derive(Default)]
struct Tally {
    records: usize,
    verdicts: BTreeMap<String, usize>,
    /// For each minute: all records, and those in which a guard stepped in.
    minutes: BTreeMap<u64, [usize; 2]>,
    rules: HashMap<String, usize>,
    files: HashMap<String, usize>,
    rows: String,
}

impl Tally {
    fn add(&mut self, dirs: &Dirs, entry: &Entry, across_projects: bool) {
        self.records += 1;
        *self.verdicts.entry(entry.verdict.clone()).or_default() += 1;
        let [all, guarded] = self.minutes.entry(entry.time / MINUTE).or_default();
        *all += 1;
        *guarded += usize::from(!matches!(&*entry.verdict, "pass" | "failed" | "note"));
        if entry.verdict == "block" {
            *self.rules.entry(entry.rule.clone()).or_default() += 1;
        }
        let touched = entry
            .paths
            .iter()
            .filter(|each| entry.verdict == "pass" && each.effect != "list");
        let mut files: Vec<_> = touched
            .map(|each| &each.path)
            .filter(|path| **path != entry.project)
            .collect();
        files.dedup();
        for file in files {
            *self
                .files
                .entry(if across_projects {
                    file.clone()
                } else {
                    line::path(dirs, entry, file)
                })
                .or_default() += 1;
        }
        if self.records <= ROWS {
            let who = format!(
                "{} {:.8} {:.8}",
                entry.host.map_or("person", |host| host.flag()),
                entry.session,
                entry.agent
            );
            let project = if across_projects {
                format!("{}: ", entry.project)
            } else {
                String::new()
            };
            let [verdict, who, tool, detail] = [
                &entry.verdict,
                &who,
                &entry.tool,
                &(project + &line::detail(dirs, entry)),
            ]
            .map(|text| escaped(text));
            self.rows += &format!(
                "<tr data-verdict=\"{verdict}\"><td>{}<td><b>{verdict}</b><td>{who}<td>{tool}<td><code>{detail}</code>\n",
                time::local(entry.time)
            );
        }
    }

    fn timeline(&self) -> String {
        let (Some(first), Some(last)) =
            (self.minutes.keys().next(), self.minutes.keys().next_back())
        else {
            return "<p class=none>No records.</p>".into();
        };
        let width = (last - first) / BARS + 1;
        let mut bars = vec![[0, 0]; ((last - first) / width + 1) as usize];
        for (minute, [all, guarded]) in &self.minutes {
            let bar = &mut bars[((minute - first) / width) as usize];
            *bar = [bar[0] + all, bar[1] + guarded];
        }
        let tallest = bars.iter().map(|[all, _]| *all).max().unwrap_or(1);
        let bar = |([all, guarded], index): (&[usize; 2], u64)| {
            let when = time::local((first + index * width) * MINUTE);
            let [quiet, loud] =
                [all - guarded, *guarded].map(|count| (count * 100).div_ceil(tallest));
            format!(
                "<div title=\"{when}: {all} records, {guarded} guarded\"><i class=loud style=\"height:{loud}%\"></i><i style=\"height:{quiet}%\"></i></div>"
            )
        };
        format!(
            "<div class=bars>{}</div><p class=axis><span>{}</span><span>Each bar is {width} min; the tallest has {tallest} records. Red: a guard stepped in.</span><span>{}</span></p>",
            bars.iter().zip(0..).map(bar).collect::<String>(),
            time::local(first * MINUTE),
            time::local(last * MINUTE),
        )
    }
}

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
        ranked.iter().take(RANKED).map(row).collect::<String>()
    )
}

pub fn page(dirs: &Dirs, index: &Index, filter: &Filter) -> io::Result<String> {
    let mut tally = Tally::default();
    index.each(filter, &mut |record| {
        tally.add(dirs, &record.entry, filter.project.is_none());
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
        shown = tally.records.min(ROWS),
        records = tally.records,
        rows = tally.rows,
    ))
}
