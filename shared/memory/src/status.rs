//! Gathers what `hookward memory status` shows.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use hookward_core::journal::alerts;
use hookward_core::notes::dates;
use hookward_core::notes::layout::Class;
use hookward_core::notes::signers::UNSIGNED;
use hookward_core::notes::structure::TYPES;
use serde::Serialize;

use crate::git::{BRANCH, Git, TRACKING};
use crate::sync::State;
use crate::tier::{STALE_DAYS, Tier};
use crate::{ActiveNote, Memory};

/// The numbers of notes, by tier and by type.
#[derive(Default, Serialize)]
pub struct Counts {
    pub total: usize,
    pub by_tier: BTreeMap<Tier, usize>,
    pub by_type: BTreeMap<&'static str, usize>,
    /// The numbers of verified and inferred notes of each type.
    #[serde(skip)]
    pub table: Vec<TypeCounts>,
}

/// The numbers of active notes of one type.
pub struct TypeCounts {
    pub note_type: &'static str,
    pub verified: usize,
    pub inferred: usize,
}

/// The numbers of commits that wait to be pushed and pulled, as of the last fetch.
#[derive(Serialize)]
pub struct Pending {
    pub push: usize,
    pub pull: usize,
}

/// A machine that has committed lately, with the number of its commits.
#[derive(Serialize)]
pub struct Machine {
    pub key: String,
    pub name: String,
    pub commits: usize,
}

/// The status of the repository. Its fields are those of `memory status --json`.
#[derive(Serialize)]
pub struct Status {
    pub repo: String,
    pub branch: String,
    pub tracking_status: &'static str,
    /// The time of the last sync that reached the remote.
    pub last_sync: Option<String>,
    pub memories: Counts,
    pub pending: Pending,
    pub stale: Vec<String>,
    /// The paths that fail their checks or cannot be read.
    pub failing: Vec<String>,
    /// The machines that committed in the last 30 days.
    pub machines: Vec<Machine>,
    /// The paths of the last four reports.
    pub audit: Vec<String>,
    pub unread_alerts: usize,
    /// The exit code, which is 1 if something needs attention.
    pub status_code: u8,
}

impl Pending {
    fn tracking_status(&self) -> &'static str {
        match (self.push, self.pull) {
            (0, 0) => "up to date",
            (_, 0) => "ahead",
            (0, _) => "behind",
            _ => "diverged",
        }
    }
}

impl Memory<'_> {
    /// Returns the repository's status. It changes nothing, and does not contact the remote.
    pub fn status(&self) -> Result<Status> {
        let (git, scan) = (Git::at(&self.root), self.scan());
        ensure!(
            self.exists(".git/HEAD"),
            "{} is no git clone",
            self.context.display(&self.root)
        );
        let (head, tip) = (git.resolve(BRANCH)?, git.resolve(TRACKING)?);
        let (push, pull) = git.ahead_and_behind(head.as_deref(), tip.as_deref())?;
        let pending = Pending { push, pull };
        let machines = self.recent_machines(&git, head.as_deref())?;
        let unread_alerts = self.count_unread_alerts()?;

        let display = |path: &String| self.checker.display(path);
        let stale = scan
            .notes
            .iter()
            .filter(|active| active.is_stale(STALE_DAYS));
        let stale: Vec<_> = stale.map(|active| display(&active.path)).collect();
        let failing = scan.failing.iter().map(|file| &file.path);
        let unreadable = scan.unreadable.iter().map(|found| &found.path);
        let failing: Vec<_> = failing.chain(unreadable).map(display).collect();
        let reports = self.paths(Class::Report);
        let needs_attention = stale.len() + failing.len() + unread_alerts + push + pull > 0;
        Ok(Status {
            repo: self.root.to_string_lossy().into_owned(),
            branch: git.run(&["branch", "--show-current"])?,
            tracking_status: tip.map_or("no upstream", |_| pending.tracking_status()),
            last_sync: State::load(&self.root)?.last_success.map(dates::stamp),
            memories: self.count_notes(&scan.notes),
            pending,
            stale,
            failing,
            machines,
            audit: reports.iter().rev().take(4).map(display).collect(),
            unread_alerts,
            status_code: u8::from(needs_attention),
        })
    }

    fn count_notes(&self, notes: &[ActiveNote]) -> Counts {
        let in_tier = |tier| notes.iter().filter(move |active| active.tier == tier);
        let mut counts = Counts::default();
        for note_type in TYPES.split(' ') {
            let has_type = |active: &&ActiveNote| active.note.get("type") == Some(note_type);
            let verified = in_tier(Tier::Verified).filter(has_type).count();
            let inferred = in_tier(Tier::Inferred).filter(has_type).count();
            counts.by_type.insert(note_type, verified + inferred);
            counts.table.push(TypeCounts {
                note_type,
                verified,
                inferred,
            });
        }
        let entries = self.paths(Class::Quarantined).len();
        counts.by_tier = BTreeMap::from([
            (Tier::Verified, in_tier(Tier::Verified).count()),
            (Tier::Inferred, in_tier(Tier::Inferred).count()),
            (
                Tier::Quarantined,
                in_tier(Tier::Quarantined).count() + entries,
            ),
        ]);
        counts.total = counts.by_tier.values().sum();
        counts
    }

    /// Returns the machines that signed a commit in the last 30 days.
    fn recent_machines(&self, git: &Git, head: Option<&str>) -> Result<Vec<Machine>> {
        let Some(head) = head else {
            return Ok(Vec::new());
        };
        let ids = git.run(&["rev-list", "--since=30.days", head])?;
        let mut commits_by_key: BTreeMap<String, usize> = BTreeMap::new();
        for commit in git.read_commits(&ids.lines().collect::<Vec<_>>())? {
            let key = commit.signer.unwrap_or_else(|| UNSIGNED.into());
            *commits_by_key.entry(key).or_default() += 1;
        }
        let machines = commits_by_key.into_iter().map(|(key, commits)| Machine {
            name: self.signers.name(&key),
            key,
            commits,
        });
        Ok(machines.collect())
    }

    fn count_unread_alerts(&self) -> Result<usize> {
        let mut alerts = alerts::all(&self.context.dirs)?;
        alerts.retain(|alert| alert.dismissed.is_none() && self.root == Path::new(&alert.project));
        Ok(alerts.len())
    }
}
