//! Fetches from the remote, rebases on it, and pushes.

use anyhow::{Context, Result, bail, ensure};

use super::{Direction, Failure, Revision, SyncRun};
use crate::git::Tree;
use crate::transport;

const MAX_PUSH_ATTEMPTS: u32 = 5;

/// The remote's side of a rebase.
pub struct CheckedRemote {
    /// The last commit that the branch and the remote share.
    pub merge_base: Revision,
    /// The remote's tip as it was fetched.
    pub tip: Revision,
    /// The tip's files, with those that fail their checks moved into quarantine.
    pub checked_tree: Tree,
}

impl SyncRun<'_> {
    /// Pulls and pushes as `direction` says. Tells whether the remote was reached, and all that
    /// was asked was done.
    pub fn exchange(&mut self, direction: Direction) -> Result<bool> {
        if direction == Direction::Neither {
            return Ok(false);
        }
        ensure!(
            self.git.has_remote(),
            "there is no remote; `hookward memory init --remote URL` sets one"
        );
        transport::require_accepted(&self.git, &self.memory.root, &self.state)?;
        for attempt in 1..=MAX_PUSH_ATTEMPTS {
            let tip = if direction == Direction::Push && attempt == 1 {
                self.remote_tip()?
            } else {
                self.fetch()?
            };
            self.integrate(tip.clone())?;
            let head = match &self.head.id {
                Some(head) if direction != Direction::Pull && self.head.id != tip => head.clone(),
                _ => return Ok(true),
            };
            let ahead = self.git.commits(tip.as_deref(), &head)?.len();
            let Err(error) = self.git.push(&head) else {
                self.report.pushed = ahead;
                self.state.last_seen = Some(head);
                return Ok(true);
            };
            // Only a race is worth another try, and in a race the remote has moved.
            if attempt == MAX_PUSH_ATTEMPTS || (attempt > 1 && self.fetch()? == tip) {
                self.report.fail(Failure::Push, "push", error.to_string());
                break;
            }
            self.report
                .info("push", "refused; fetching and trying again".into());
        }
        Ok(false)
    }

    /// Fetches, and returns the remote's tip.
    pub fn fetch(&self) -> Result<Option<String>> {
        self.git
            .fetch()
            .context("the remote cannot be reached, so the commits wait here")?;
        self.remote_tip()
    }

    /// Checks the remote's `tip`, rebases the local commits on it, and updates the working tree.
    pub fn integrate(&mut self, tip: Option<String>) -> Result<()> {
        let seen_before = self.state.last_seen.clone();
        let remote = self.check_remote(tip)?;
        let message = "Quarantine what failed its checks".into();
        let onto = self.commit(remote.tip, &remote.checked_tree, message)?;
        let head = self.rebase(remote.merge_base, onto)?;
        // After a pull by hand the branch stays where it is, but the notes that the pull brought
        // may still have to be held.
        if head.id != self.head.id || seen_before != self.state.last_seen {
            self.move_head(head)?;
        }
        self.state.last_checked = self.head.id.clone();
        self.save_state()
    }

    /// Attributes and checks the files of the remote's `tip`. Writes nothing to the disk.
    pub fn check_remote(&mut self, tip: Option<String>) -> Result<CheckedRemote> {
        let last_seen = self.last_seen()?;
        // A remote that was lost and made anew gets back what it had.
        let tip = self.read_revision(tip.or(last_seen.clone()))?;
        let merge_base = self.read_revision(self.merge_base(&self.head.id, &tip.id)?)?;
        if merge_base.id.is_none() && last_seen.is_some() && self.head.id.is_some() {
            bail!(
                "the remote's history has nothing in common with this clone's, \
                 and the two are never joined"
            );
        }
        // A pull by hand moves the merge base past commits that no sync has checked.
        let checked_base = match self.merge_base(&self.state.last_checked, &tip.id)? {
            Some(id) if merge_base.id.as_ref() != Some(&id) => self.read_revision(Some(id))?,
            _ => merge_base.clone(),
        };
        self.attribute(last_seen, &tip)?;
        let checked_tree = self.check_incoming(&checked_base.tree, &tip.tree);
        Ok(CheckedRemote {
            merge_base,
            tip,
            checked_tree,
        })
    }

    /// Returns the last commit that two histories share, if both exist and share one.
    pub fn merge_base(
        &self,
        one: &Option<String>,
        other: &Option<String>,
    ) -> Result<Option<String>> {
        match (one, other) {
            (Some(one), Some(other)) => self.git.merge_base(one, other),
            _ => Ok(None),
        }
    }

    /// Moves the branch, and then the working tree. If the process is killed between the two, the
    /// next sync finishes the work.
    fn move_head(&mut self, to: Revision) -> Result<()> {
        let Some(id) = &to.id else { return Ok(()) };
        self.require_readable(&self.head.tree, &to.tree)?;
        self.state.checkout_from = Some(self.head.id.clone().unwrap_or_default());
        self.save_state()?;
        if to.id != self.head.id {
            self.update_branch(id)?;
        }
        let from = std::mem::replace(&mut self.head, to);
        self.checkout(&from.tree)
    }
}
