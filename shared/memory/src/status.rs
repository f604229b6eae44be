//! How the memory is doing.

use std::collections::BTreeMap;

use anyhow::Result;
use hookward_core::journal::alerts;
use hookward_core::notes::dates;
use hookward_core::notes::layout::Class;
use hookward_core::notes::signers::UNSIGNED;
use hookward_core::notes::structure::TYPES;
use serde::Serialize;

use crate::git::{BRANCH, Git, TRACKING};
use crate::sync::State;
use crate::tier::{STALE_DAYS, Tier};
use crate::{Active, Memory};

#[derive(Default, Serialize)]
pub struct Counts {
    pub total: usize,
    pub by_tier: BTreeMap<Tier, usize>,
    pub by_type: BTreeMap<&'static str, usize>,
    /// Verified and inferred notes of each type.
    #[serde(skip)]
    pub table: Vec<(&'static str, [usize; 2])>,
}

#[derive(Serialize)]
pub struct Pending {
    pub push: usize,
    pub pull: usize,
}

#[derive(Serialize)]
pub struct Machine {
    pub key: String,
    pub name: String,
    pub commits: usize,
}

#[derive(Serialize)]
pub struct Status {
    pub repo: String,
    pub branch: String,
    pub tracking_status: &'static str,
    /// The last one that reached the remote.
    pub last_sync: Option<String>,
    pub memories: Counts,
    pub pending: Pending,
    pub stale: Vec<String>,
    pub failing: Vec<String>,
    /// Those that committed in the last 30 days.
    pub machines: Vec<Machine>,
    /// The last four reports.
    pub audit: Vec<String>,
    pub unread_alerts: usize,
    pub status_code: u8,
}

impl Memory<'_> {
    fn counts(&self, notes: &[Active]) -> Counts {
        let of = |tier, kind: Option<&str>| {
            notes
                .iter()
                .filter(|it| {
                    it.tier == tier && kind.is_none_or(|kind| it.note.get("type") == Some(kind))
                })
                .count()
        };
        let table: Vec<_> = TYPES
            .split(' ')
            .map(|kind| {
                (
                    kind,
                    [Tier::Verified, Tier::Inferred].map(|tier| of(tier, Some(kind))),
                )
            })
            .collect();
        let mut by_tier =
            BTreeMap::from([Tier::Verified, Tier::Inferred].map(|tier| (tier, of(tier, None))));
        by_tier.insert(
            Tier::Quarantined,
            self.paths(Class::Quarantined).len() + of(Tier::Quarantined, None),
        );
        let by_type = table
            .iter()
            .map(|(kind, counts)| (*kind, counts.iter().sum()))
            .collect();
        Counts {
            total: by_tier.values().sum(),
            by_tier,
            by_type,
            table,
        }
    }

    /// Changes nothing, and asks no remote.
    pub fn status(&self) -> Result<Status> {
        let (git, survey) = (Git::at(&self.root), self.survey());
        anyhow::ensure!(
            self.exists(".git/HEAD"),
            "{} is no git clone",
            self.context.display(&self.root)
        );
        let (head, tip) = (git.resolve(BRANCH)?, git.resolve(TRACKING)?);
        let pending = git
            .ahead_and_behind(head.as_deref(), tip.as_deref())
            .map(|(push, pull)| Pending { push, pull })?;
        let tracking_status = match (pending.push > 0, pending.pull > 0) {
            _ if tip.is_none() => "no upstream",
            (false, false) => "up to date",
            (true, false) => "ahead",
            (false, true) => "behind",
            (true, true) => "diverged",
        };
        let recent = head.map_or(Ok(String::new()), |head| {
            git.run(&["rev-list", "--since=30.days", &head])
        })?;
        let mut by_key: BTreeMap<String, usize> = BTreeMap::new();
        for commit in git.read_commits(&recent.lines().collect::<Vec<_>>())? {
            *by_key
                .entry(commit.signer.unwrap_or_else(|| UNSIGNED.into()))
                .or_default() += 1;
        }
        let stale: Vec<_> = survey
            .notes
            .iter()
            .filter(|it| it.is_stale(STALE_DAYS))
            .map(|it| self.checker.display(&it.path))
            .collect();
        let is_unread = |alert: &&alerts::Alert| {
            alert.dismissed.is_none() && self.root == std::path::Path::new(&alert.project)
        };
        let unread_alerts = alerts::all(&self.context.dirs)?
            .iter()
            .filter(is_unread)
            .count();
        let failing = survey
            .failing
            .iter()
            .map(|it| &it.path)
            .chain(survey.unreadable.iter().map(|it| &it.path));
        let failing: Vec<_> = failing.map(|path| self.checker.display(path)).collect();
        Ok(Status {
            repo: self.root.to_string_lossy().into_owned(),
            branch: git.run(&["branch", "--show-current"])?,
            last_sync: State::load(&self.root)?.last_success.map(dates::stamp),
            memories: self.counts(&survey.notes),
            status_code: u8::from(
                stale.len() + unread_alerts + pending.push + pending.pull + failing.len() > 0,
            ),
            failing,
            machines: by_key
                .into_iter()
                .map(|(key, commits)| Machine {
                    name: self.signers.name(&key),
                    key,
                    commits,
                })
                .collect(),
            audit: self
                .paths(Class::Report)
                .iter()
                .rev()
                .take(4)
                .map(|path| self.checker.display(path))
                .collect(),
            tracking_status,
            pending,
            stale,
            unread_alerts,
        })
    }
}
