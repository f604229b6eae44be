//! `hookward memory sync`.
//!
//! Commits are built in memory and checked there. The disk is a view of the branch as this machine trusts it, and
//! changes only after the branch has: a file from the remote is never active before it has passed.

mod incoming;
mod local;
mod lock;
mod machine;
mod merge;
mod obstacles;
mod outgoing;
mod recovery;
mod report;
mod state;
mod view;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use hookward_core::journal::alerts;
use hookward_core::journal::alerts::Severity;
use hookward_core::notes::signers;
use hookward_core::policy::context::Context;
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::keys::Signer;
use hookward_support::text::printable;
use hookward_sys::clock;
pub(super) use lock::check_file as check_lock_file;
pub use report::{Report, Trouble};
pub use state::State;

use crate::git::{BRANCH, Commit, Git, TRACKING, Tree};
use crate::unreadable::Unreadable;
use crate::{Memory, transport};

const PUSH_ATTEMPTS: u32 = 5;
const MAX_ALERTS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Both,
    Pull,
    Push,
    /// Commits, and brings the disk into line.
    Neither,
}

pub struct Options {
    pub root: PathBuf,
    pub direction: Direction,
    pub dry_run: bool,
    pub lock_file: PathBuf,
    pub lock_timeout: Duration,
    pub log_file: PathBuf,
    pub bundle: Option<PathBuf>,
}

impl Options {
    pub fn new(dirs: &Dirs, root: PathBuf, direction: Direction) -> Self {
        Self {
            root,
            direction,
            dry_run: false,
            lock_file: dirs.claude_dir.join(".memory-sync.lock"),
            lock_timeout: Duration::from_secs(30),
            log_file: dirs.claude_dir.join("logs/memory-sync.log"),
            bundle: None,
        }
    }
}

/// A commit, or none yet, with its files.
#[derive(Clone, Default)]
struct Version {
    id: Option<String>,
    tree: Tree,
}

struct Run<'a> {
    memory: Memory<'a>,
    report: &'a mut Report,
    git: Git,
    signer: Signer,
    identity: String,
    state: State,
    head: Version,
    unreadable: Vec<Unreadable>,
}

pub fn sync(context: &Context, options: &Options) -> Report {
    let (mut report, started) = (Report::default(), Instant::now());
    match lock::open(&options.log_file) {
        Ok(log) => report.log = Some(log),
        Err(error) => report.warn("log", format!("the log cannot be written: {error}")),
    }
    match lock::Lock::take(&options.lock_file, options.lock_timeout, &options.root) {
        Ok(_lock) => {
            if let Err(error) =
                Run::open(context, options, &mut report).and_then(|mut run| run.all(options))
            {
                report.trouble(
                    Trouble::Repository,
                    "sync",
                    printable(&format!("{error:#}")),
                );
            }
        }
        Err(error) => report.trouble(Trouble::Lock, "lock", error.to_string()),
    }
    let mut alerts = if options.dry_run {
        Vec::new()
    } else {
        std::mem::take(&mut report.alerts)
    };
    if alerts.len() > MAX_ALERTS {
        let more = alerts.drain(MAX_ALERTS..).count();
        alerts.push((
            Severity::Critical,
            format!(
                "Memory sync: {more} more findings are in {}",
                context.display(&options.log_file)
            ),
        ));
    }
    if let Err(error) = alerts.iter().try_for_each(|(severity, text)| {
        alerts::raise(&context.dirs, &options.root, *severity, text)
    }) {
        report.warn("alert", format!("no alert can be raised: {error}"));
    }
    let Report {
        committed,
        pulled,
        pushed,
        quarantined,
        ..
    } = report;
    let totals = format!(
        "files committed {committed}, commits pulled {pulled}, pushed {pushed}, quarantined {quarantined}"
    );
    report.info(
        "done",
        format!("{totals}, in {:.1} s", started.elapsed().as_secs_f32()),
    );
    report
}

/// Records that the person accepts the programs which the clone names for its remote.
pub(super) fn accept_programs(dirs: &Dirs, root: &Path) -> Result<()> {
    let options = Options::new(dirs, root.to_owned(), Direction::Neither);
    let _lock = lock::Lock::take(&options.lock_file, options.lock_timeout, root)?;
    let mut state = State::load(root)?;
    transport::accept(&Git::at(root), &mut state)?;
    Ok(state.save(root)?)
}

impl<'a> Run<'a> {
    fn open(context: &'a Context, options: &Options, report: &'a mut Report) -> Result<Self> {
        let (memory, git) = (
            Memory::open(context, options.root.clone())?,
            Git::at(&options.root),
        );
        let shown = context.display(&options.root);
        ensure!(
            options.root.join(".git").is_dir(),
            "{shown} is no git clone; `hookward memory init` makes it one"
        );
        ensure!(
            git.run(&["symbolic-ref", "-q", "HEAD"])
                .is_ok_and(|on| on == BRANCH),
            "{shown} is not on the branch main"
        );
        ensure!(
            !memory.exists(".git/MERGE_HEAD"),
            "a merge is under way in {shown}; finish or abort it"
        );
        let part = |name, otherwise: String| {
            git.setting(name)
                .unwrap_or(otherwise)
                .replace(['<', '>', '\n'], "")
        };
        let identity = format!(
            "{} <{}>",
            part("user.name", signers::machine_name()),
            part("user.email", "noreply@localhost".into())
        );
        let (signer, state) = (Signer::open(&context.dirs)?, State::load(&options.root)?);
        let mut run = Self {
            memory,
            report,
            git,
            signer,
            identity,
            state,
            head: Version::default(),
            unreadable: Vec::new(),
        };
        // The key may be new.
        run.memory.signers = signers::Signers::load(&context.dirs, &options.root)?;
        run.head = run.version(run.git.resolve(BRANCH)?)?;
        Ok(run)
    }

    fn all(&mut self, options: &Options) -> Result<()> {
        if options.dry_run {
            transport::require_accepted(&self.git, &self.memory.root, &self.state)?;
            self.find_unreadable();
            return self.rehearse(options.direction);
        }
        let done = self.carry_out(options);
        for notice in self.memory.notices.take() {
            self.report.notice(notice);
        }
        self.warn_of_collisions();
        done
    }

    fn carry_out(&mut self, options: &Options) -> Result<()> {
        self.memory.signers.back_up_revocations()?;
        if self.state.accepted_programs.is_none() {
            transport::accept(&self.git, &mut self.state)?;
        }
        self.restore_cards()?;
        self.find_unreadable();
        self.rebuild_state()?;
        if let Some(shown) = self.state.settling.clone() {
            self.report
                .info("resume", "the last sync was cut short; finishing it".into());
            let from = self.git.tree(Some(&*shown).filter(|id| !id.is_empty()))?;
            self.require_readable(&from, &self.head.tree)?;
            self.settle(&from)?;
        }
        self.commit_disk()?;
        let exchanged = self.exchange(options.direction);
        if exchanged.is_err() || options.direction == Direction::Neither {
            // Commits that were made or pulled by hand are checked offline too.
            self.integrate(self.published()?)?;
        }
        if let Some(bundle) = &options.bundle {
            self.git.run(&[
                "bundle",
                "create",
                "--quiet",
                &std::path::absolute(bundle)?.to_string_lossy(),
                "HEAD",
                "main",
            ])?;
            self.report.info(
                "bundle",
                format!("wrote {}", self.memory.context.display(bundle)),
            );
        }
        if exchanged? {
            self.state.last_success = Some(clock::now());
        }
        Ok(self.state.save(&self.memory.root)?)
    }

    /// Whether the remote was reached, and all that was asked was done.
    fn exchange(&mut self, direction: Direction) -> Result<bool> {
        if direction == Direction::Neither {
            return Ok(false);
        }
        ensure!(
            self.git.setting("remote.origin.url").is_some(),
            "there is no remote; `hookward memory init --remote URL` sets one"
        );
        transport::require_accepted(&self.git, &self.memory.root, &self.state)?;
        for attempt in 1..=PUSH_ATTEMPTS {
            let tip = if direction == Direction::Push && attempt == 1 {
                self.published()?
            } else {
                self.fetch()?
            };
            self.integrate(tip.clone())?;
            let Some(head) = self
                .head
                .id
                .clone()
                .filter(|head| direction != Direction::Pull && tip.as_ref() != Some(head))
            else {
                return Ok(true);
            };
            let ahead = self.git.commits(tip.as_deref(), &head)?.len();
            match self.git.run_remote(&[
                "push",
                "--quiet",
                "--no-follow-tags",
                "--no-signed",
                "--no-recurse-submodules",
                "origin",
                &format!("{head}:{BRANCH}"),
            ]) {
                Ok(()) => {
                    (self.report.pushed, self.state.seen) = (ahead, Some(head));
                    return Ok(true);
                }
                // Only a race is worth another try: then the remote has moved.
                Err(error) if attempt == PUSH_ATTEMPTS || attempt > 1 && self.fetch()? == tip => {
                    self.report
                        .trouble(Trouble::Push, "push", error.to_string());
                    break;
                }
                Err(_) => self
                    .report
                    .info("push", "refused; fetching and trying again".into()),
            }
        }
        Ok(false)
    }

    /// The remote's tip as it was last fetched.
    fn published(&self) -> Result<Option<String>> {
        self.git.resolve(TRACKING)
    }

    /// The remote's tip when its commits were last attributed, if git still has it.
    fn last_seen(&self) -> Result<Option<String>> {
        self.state
            .seen
            .as_deref()
            .map_or(Ok(None), |seen| self.git.resolve(seen))
    }

    fn fetch(&self) -> Result<Option<String>> {
        self.git
            .fetch()
            .context("the remote cannot be reached, so the commits wait here")?;
        self.published()
    }

    fn version(&self, id: Option<String>) -> Result<Version> {
        Ok(Version {
            tree: self.git.tree(id.as_deref())?,
            id,
        })
    }

    fn commit(&self, parent: Version, tree: &Tree, message: String) -> Result<Version> {
        self.commit_as(
            parent,
            tree,
            Commit {
                message,
                ..Commit::default()
            },
            Some(&self.signer),
        )
    }

    /// The parent itself if nothing differs from it.
    fn commit_as(
        &self,
        parent: Version,
        tree: &Tree,
        commit: Commit,
        signer: Option<&Signer>,
    ) -> Result<Version> {
        if parent.tree == *tree {
            return Ok(parent);
        }
        let commit = Commit {
            parents: Vec::from_iter(parent.id),
            ..commit
        };
        self.version(Some(self.git.write_commit(
            tree,
            &commit,
            &self.identity,
            signer,
        )?))
    }

    /// Puts the local commits, checked, on top of the remote's tip, checked.
    fn integrate(&mut self, tip: Option<String>) -> Result<()> {
        let seen = self.state.seen.clone();
        let (base, tip, vetted) = self.take_in(tip)?;
        let onto = self.commit(tip, &vetted, "Quarantine what failed its checks".into())?;
        let head = self.replay(base, onto)?;
        // After a pull by hand the branch stays, and what it brought must still be held.
        if head.id != self.head.id || seen != self.state.seen {
            self.advance(head)?;
        }
        self.state.vetted = self.head.id.clone();
        Ok(self.state.save(&self.memory.root)?)
    }

    /// Where the branch and the remote part, the remote's tip, and its files once they are checked. Writes nothing.
    fn take_in(&mut self, tip: Option<String>) -> Result<(Version, Version, Tree)> {
        // A remote that was lost and made anew gets back what it had.
        let seen = self.last_seen()?;
        let tip = self.version(tip.or(seen.clone()))?;
        let shared_with = |ours: &Option<String>| match (ours, &tip.id) {
            (Some(ours), Some(tip)) => self.git.merge_base(ours, tip),
            _ => Ok(None),
        };
        let (base, trusted) = (
            self.version(shared_with(&self.head.id)?)?,
            shared_with(&self.state.vetted)?,
        );
        if base.id.is_none() && seen.is_some() && self.head.id.is_some() {
            bail!(
                "the remote's history has nothing in common with this clone's, and the two are never joined"
            );
        }
        let trusted = if trusted.is_none() || trusted == base.id {
            base.clone()
        } else {
            self.version(trusted)?
        };
        self.attribute(seen, &tip)?;
        let vetted = self.vet(&trusted.tree, &tip.tree);
        Ok((base, tip, vetted))
    }

    /// Moves the branch, and then the disk. A kill between the two is finished by the next sync.
    fn advance(&mut self, to: Version) -> Result<()> {
        let Some(id) = &to.id else { return Ok(()) };
        self.require_readable(&self.head.tree, &to.tree)?;
        let before = self.head.id.clone().unwrap_or_default();
        self.state.settling = Some(before.clone());
        self.state.save(&self.memory.root)?;
        if *id != before {
            self.git
                .run(&["update-ref", "-m", "sync", BRANCH, id, &before])?;
        }
        let from = std::mem::replace(&mut self.head, to);
        self.settle(&from.tree)
    }

    /// Says what a sync would do. Only git's copy of the remote changes.
    fn rehearse(&mut self, direction: Direction) -> Result<()> {
        let mut tree = self.snapshot();
        for failing in self.memory.survey().failing {
            let message = format!(
                "would set aside {}: {}",
                self.memory.checker.display(&failing.path),
                failing.reason
            );
            self.report.trouble(Trouble::SetAside, "dry-run", message);
            match self.head.tree.get(&failing.path) {
                Some(good) => tree.insert(failing.path, good.clone()),
                None => tree.remove(&failing.path),
            };
        }
        for path in crate::git::changed(&self.head.tree, &tree) {
            self.report.info(
                "dry-run",
                format!("would commit {}", self.memory.checker.display(&path)),
            );
        }
        let tip = if direction == Direction::Push {
            self.published()?
        } else {
            self.fetch()?
        };
        let (ahead, behind) = self
            .git
            .ahead_and_behind(self.head.id.as_deref(), tip.as_deref())?;
        self.report.info(
            "dry-run",
            format!("would pull {behind} commits, and push {ahead} that wait"),
        );
        let (base, _, vetted) = self.take_in(tip)?;
        self.merge(&base.tree, &tree, &vetted).map(drop)
    }
}
