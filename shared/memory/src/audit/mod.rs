//! The weekly audit: what in the memory deserves a look. It changes no note.

mod duplicates;
mod references;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use hookward_core::notes::layout::Class;
use hookward_core::notes::{dates, layout, signers};
use hookward_store::journal_index::{Filter, Index};
use hookward_sys::clock;
use serde::Serialize;

use crate::check::Kind;
use crate::{Active, Memory, quarantine, tier, unreadable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    Flagged,
    Stale,
    Duplicate,
    BrokenRef,
    Unused,
}

const SECTIONS: [(Category, &str); 5] = [
    (Category::Flagged, "Validator Findings"),
    (Category::Stale, "Stale"),
    (Category::Duplicate, "Duplicate Suspects"),
    (Category::BrokenRef, "Broken References"),
    (Category::Unused, "Unused"),
];

#[derive(Serialize)]
pub struct Finding {
    pub category: Category,
    pub path: String,
    pub reason: String,
    /// A check's finding that the last report lacks.
    pub new: bool,
}

impl Finding {
    fn on(active: &Active, category: Category, reason: String) -> Self {
        Self {
            category,
            path: active.path.clone(),
            reason,
            new: false,
        }
    }
}

pub struct Limits {
    pub stale_days: u64,
    pub shared_words: usize,
    pub unused_days: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            stale_days: tier::STALE_DAYS,
            shared_words: 5,
            unused_days: 28,
        }
    }
}

#[derive(Serialize)]
pub struct Audit {
    pub findings: Vec<Finding>,
    /// What could not be looked into, and why.
    pub skipped: Vec<(Category, &'static str)>,
}

impl Memory<'_> {
    /// The newest report and its date.
    pub fn last_audit(&self) -> Option<(String, u64)> {
        let dated = |path: String| {
            dates::parse(layout::split(&path).1.strip_suffix(".md")?).map(|date| (path, date))
        };
        self.paths(Class::Report)
            .into_iter()
            .filter_map(dated)
            .rfind(|(_, date)| *date <= clock::now())
    }

    pub fn audit(&self, limits: &Limits) -> Result<Audit> {
        let notes = self.notes();
        let mut audit = Audit {
            findings: self.check_findings(),
            skipped: vec![(
                Category::BrokenRef,
                "issues and pull requests are not looked up",
            )],
        };
        for active in notes
            .iter()
            .filter(|active| active.is_stale(limits.stale_days))
        {
            let since = active.date("last-verified").map(|date| {
                format!(
                    "last verified on {}, {} days ago",
                    &dates::stamp(date)[..10],
                    dates::days_since(date)
                )
            });
            audit.findings.push(Finding::on(
                active,
                Category::Stale,
                since.unwrap_or_else(|| "it has no date".into()),
            ));
        }
        audit
            .findings
            .extend(duplicates::find(&notes, limits.shared_words));
        audit.findings.extend(references::broken(self, &notes)?);
        match self.unused(&notes, limits.unused_days)? {
            Some(unused) => audit.findings.extend(unused),
            None => audit
                .skipped
                .push((Category::Unused, "the journal has no calls from that time")),
        }
        Ok(audit)
    }

    fn check_findings(&self) -> Vec<Finding> {
        #[expect(
            clippy::disallowed_methods,
            reason = "without the last report every finding counts as new"
        )]
        let last = self
            .last_audit()
            .and_then(|(path, _)| self.read(&path).ok())
            .unwrap_or_default();
        let last = hookward_support::text::decode(&last).text;
        let earlier: HashSet<_> = last
            .lines()
            .map(|line| line.trim_end_matches(" (new)"))
            .collect();
        let finding = |path: String| {
            let read = self.read(&path);
            let mut reasons: Vec<_> = match &read {
                Ok(bytes) => {
                    let class = if layout::class(&path) == Class::Index {
                        Class::Index
                    } else {
                        Class::Note
                    };
                    let remarks = self
                        .checker
                        .remarks(class, layout::split(&path).1, bytes, true)
                        .into_iter();
                    remarks
                        .filter(|remark| remark.kind != Kind::Advice)
                        .take(3)
                        .map(|remark| remark.message)
                        .collect()
                }
                Err(error) => vec![error.to_string()],
            };
            if layout::class(&path) == Class::Quarantined {
                #[expect(
                    clippy::disallowed_methods,
                    reason = "the error is among the reasons already"
                )]
                let header = read.ok().and_then(|entry| quarantine::header_of(&entry));
                let since = header
                    .as_ref()
                    .and_then(|note| dates::parse(note.get("quarantined-at")?));
                let age = match since.map_or(0, dates::days_since) {
                    0..=30 => "in quarantine",
                    31..=90 => "in quarantine for over 30 days",
                    _ => "in quarantine for over 90 days, so consider archiving it",
                };
                reasons.insert(0, age.into());
            }
            let mut finding = Finding {
                category: Category::Flagged,
                path,
                reason: reasons.join("; "),
                new: false,
            };
            finding.new = !earlier.contains(&*self.audit_line(&finding));
            Some(finding).filter(|_| !reasons.is_empty())
        };
        let unlisted = unreadable::folders(&self.root)
            .into_iter()
            .map(|folder| Finding {
                category: Category::Flagged,
                reason: format!("it cannot be read: {}", folder.problem),
                path: folder.path,
                new: true,
            });
        [Class::Note, Class::Index, Class::Quarantined]
            .into_iter()
            .flat_map(|class| self.paths(class))
            .filter_map(finding)
            .chain(unlisted)
            .collect()
    }

    fn unused(&self, notes: &[Active], days: u64) -> Result<Option<Vec<Finding>>> {
        let since = clock::now().saturating_sub(days.saturating_mul(dates::DAY));
        let (index, mut has_calls, mut used) =
            (Index::open(&self.context.dirs)?, false, HashSet::new());
        let calls = |path, limit| Filter {
            since: Some(since * 1000),
            verdict: Some("pass".into()),
            path,
            limit,
            ..Filter::default()
        };
        index.each(&calls(None, Some(1)), &mut |_| {
            has_calls = true;
            Ok(())
        })?;
        for root in [self.root.clone(), self.root.canonicalize()?]
            .map(|root| root.to_string_lossy().into_owned())
        {
            index.each(&calls(Some(root.clone()), None), &mut |record| {
                let read = record
                    .entry
                    .paths
                    .iter()
                    .filter(|touched| touched.effect == "read");
                used.extend(read.filter_map(|touched| {
                    Some(
                        touched
                            .path
                            .strip_prefix(&root)?
                            .trim_start_matches('/')
                            .to_owned(),
                    )
                }));
                Ok(())
            })?;
        }
        let is_old = |active: &Active| {
            active
                .date("created-at")
                .or(active.date("modified"))
                .unwrap_or_else(|| self.modified(&active.path))
                <= since
        };
        let unused = notes
            .iter()
            .filter(|active| is_old(active) && !used.contains(&active.path));
        Ok(has_calls.then(|| {
            unused
                .map(|it| {
                    Finding::on(
                        it,
                        Category::Unused,
                        format!("no agent on this machine read it in {days} days"),
                    )
                })
                .collect()
        }))
    }

    /// Names stay text: in code spans, with nothing that ends one.
    fn audit_line(&self, finding: &Finding) -> String {
        let line = format!(
            "- `{}`: {}",
            self.checker.display(&finding.path).replace('`', "'"),
            hookward_support::text::printable(&finding.reason)
        );
        self.checker.cleaned(line.as_bytes())
    }

    pub fn audit_report(&self, audit: &Audit) -> String {
        let mut lines: HashMap<_, Vec<_>> = HashMap::new();
        for finding in &audit.findings {
            lines
                .entry(finding.category as u8)
                .or_default()
                .push(self.audit_line(finding) + if finding.new { " (new)\n" } else { "\n" });
        }
        let mut table = format!(
            "# Memory audit {}\n\nHost: {}\n\n| Section | Findings |\n|---|---|\n",
            dates::today(),
            signers::machine_name()
        );
        let mut sections = String::new();
        for (number, (category, title)) in (1..).zip(SECTIONS) {
            let found = lines.remove(&(category as u8)).unwrap_or_default();
            table += &format!("| {title} | {} |\n", found.len());
            sections += &format!(
                "\n## {number}. {title}\n\n{}",
                if found.is_empty() {
                    "(none)\n".into()
                } else {
                    found.concat()
                }
            );
            sections.extend(
                audit
                    .skipped
                    .iter()
                    .filter(|(of, _)| *of == category)
                    .map(|(_, why)| format!("\nSkipped: {why}.\n")),
            );
        }
        let action = if audit.findings.is_empty() {
            "None."
        } else {
            "Go through the findings with `hookward memory review`."
        };
        format!("{table}{sections}\n## Suggested actions\n\n{action}\n")
    }
}
