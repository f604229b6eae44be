//! The state of one sync, and the order of its steps.

use std::path::Path;

use anyhow::{Result, ensure};
use hookward_core::notes::signers::{self, Signers};
use hookward_core::policy::context::Context;
use hookward_core::storage::keys::Signer;
use hookward_sys::clock;

use super::{Direction, Options, Report, State};
use crate::git::{BRANCH, Commit, Git, TRACKING, Tree};
use crate::unreadable::Unreadable;
use crate::{Memory, transport};

/// A commit with its files.
#[derive(Clone, Default)]
pub struct Revision {
    /// The commit's id. A branch without commits has none.
    pub id: Option<String>,
    pub tree: Tree,
}

/// One sync in progress. The caller holds the lock.
pub struct SyncRun<'a> {
    pub memory: Memory<'a>,
    pub report: &'a mut Report,
    pub git: Git,
    /// This machine's key.
    pub signer: Signer,
    /// The committer, as `Name <address>`.
    identity: String,
    pub state: State,
    /// The tip of the local branch.
    pub head: Revision,
    /// The files and folders that cannot be read, which the sync leaves alone.
    pub unreadable: Vec<Unreadable>,
}

/// Returns git's user as `Name <address>`, without the characters that would break a commit.
fn committer_identity(git: &Git) -> String {
    let name = git
        .setting("user.name")
        .unwrap_or_else(signers::machine_name);
    let email = git
        .setting("user.email")
        .unwrap_or_else(|| "noreply@localhost".into());
    let [name, email] = [name, email].map(|part| part.replace(['<', '>', '\n'], ""));
    format!("{name} <{email}>")
}

fn require_usable_clone(memory: &Memory, git: &Git) -> Result<()> {
    let clone = memory.context.display(&memory.root);
    ensure!(
        memory.root.join(".git").is_dir(),
        "{clone} is no git clone; `hookward memory init` makes it one"
    );
    let branch = git.run(&["symbolic-ref", "-q", "HEAD"]);
    ensure!(
        branch.is_ok_and(|branch| branch == BRANCH),
        "{clone} is not on the branch main"
    );
    ensure!(
        !memory.exists(".git/MERGE_HEAD"),
        "a merge is under way in {clone}; finish or abort it"
    );
    Ok(())
}

impl<'a> SyncRun<'a> {
    /// Opens the clone. Fails unless it is on `main`, with no merge under way.
    pub fn open(context: &'a Context, options: &Options, report: &'a mut Report) -> Result<Self> {
        let mut memory = Memory::open(context, options.root.clone())?;
        let git = Git::at(&options.root);
        require_usable_clone(&memory, &git)?;
        let signer = Signer::open(&context.dirs)?;
        let state = State::load(&options.root)?;
        // Opening the signer may have created this machine's key.
        memory.signers = Signers::load(&context.dirs, &options.root)?;
        let mut run = Self {
            identity: committer_identity(&git),
            memory,
            report,
            git,
            signer,
            state,
            head: Revision::default(),
            unreadable: Vec::new(),
        };
        run.head = run.read_revision(run.git.resolve(BRANCH)?)?;
        Ok(run)
    }

    /// Runs the sync, or its dry run.
    pub fn run(&mut self, options: &Options) -> Result<()> {
        if options.dry_run {
            return self.dry_run(options.direction);
        }
        let result = self.run_steps(options);
        for notice in self.memory.notices.take() {
            self.report.notice(notice);
        }
        self.warn_of_collisions();
        result
    }

    fn run_steps(&mut self, options: &Options) -> Result<()> {
        self.memory.signers.back_up_revocations()?;
        if self.state.accepted_programs.is_none() {
            transport::accept(&self.git, &mut self.state)?;
        }
        self.restore_damaged_profiles()?;
        self.find_unreadable();
        self.rebuild_state()?;
        self.resume_checkout()?;
        self.commit_working_tree()?;
        let exchanged = self.exchange(options.direction);
        if exchanged.is_err() || options.direction == Direction::Neither {
            // Commits that were made or pulled by hand are checked offline too.
            self.integrate(self.remote_tip()?)?;
        }
        if let Some(bundle) = &options.bundle {
            self.write_bundle(bundle)?;
        }
        if exchanged? {
            self.state.last_success = Some(clock::now());
        }
        self.save_state()
    }

    fn write_bundle(&mut self, bundle: &Path) -> Result<()> {
        let absolute = std::path::absolute(bundle)?;
        let file = absolute.to_string_lossy();
        self.git
            .run(&["bundle", "create", "--quiet", &file, "HEAD", "main"])?;
        let message = format!("wrote {}", self.memory.context.display(bundle));
        self.report.info("bundle", message);
        Ok(())
    }

    /// Writes the state to the disk.
    pub fn save_state(&self) -> Result<()> {
        Ok(self.state.save(&self.memory.root)?)
    }

    /// Returns a path in the repository as a message may show it.
    pub fn display(&self, path: &str) -> String {
        self.memory.checker.display(path)
    }

    /// Returns the remote's tip as it was last fetched.
    pub fn remote_tip(&self) -> Result<Option<String>> {
        self.git.resolve(TRACKING)
    }

    /// Returns the remote's tip when its commits were last attributed, if git still has it.
    pub fn last_seen(&self) -> Result<Option<String>> {
        match &self.state.last_seen {
            Some(id) => self.git.resolve(id),
            None => Ok(None),
        }
    }

    /// Reads the files of a commit.
    pub fn read_revision(&self, id: Option<String>) -> Result<Revision> {
        let tree = self.git.tree(id.as_deref())?;
        Ok(Revision { id, tree })
    }

    /// Writes a commit that this machine signs. Returns `parent` itself if nothing differs from it.
    pub fn commit(&self, parent: Revision, tree: &Tree, message: String) -> Result<Revision> {
        let commit = Commit {
            message,
            ..Commit::default()
        };
        self.commit_as(parent, tree, commit, Some(&self.signer))
    }

    /// Writes a commit with the author and message of `commit`, signed if there is a `signer`.
    /// Returns `parent` itself if nothing differs from it.
    pub fn commit_as(
        &self,
        parent: Revision,
        tree: &Tree,
        commit: Commit,
        signer: Option<&Signer>,
    ) -> Result<Revision> {
        if parent.tree == *tree {
            return Ok(parent);
        }
        let commit = Commit {
            parents: Vec::from_iter(parent.id),
            ..commit
        };
        let id = self
            .git
            .write_commit(tree, &commit, &self.identity, signer)?;
        self.read_revision(Some(id))
    }

    /// Points the branch at `id`. Fails if another process has moved the branch meanwhile.
    pub fn update_branch(&self, id: &str) -> Result<()> {
        let expected = self.head.id.as_deref().unwrap_or_default();
        // `rebuild_state` looks for this message in the reflog.
        self.git
            .run(&["update-ref", "-m", "sync", BRANCH, id, expected])?;
        Ok(())
    }
}
