//! Reports what a sync would do.

use anyhow::Result;

use super::{Direction, Failure, SyncRun};
use crate::git::{Tree, changed};
use crate::transport;

impl SyncRun<'_> {
    /// Reports what a sync would do. Only git's copy of the remote changes.
    pub fn dry_run(&mut self, direction: Direction) -> Result<()> {
        transport::require_accepted(&self.git, &self.memory.root, &self.state)?;
        self.find_unreadable();
        let tree = self.preview_commit();
        let tip = if direction == Direction::Push {
            self.remote_tip()?
        } else {
            self.fetch()?
        };
        let (ahead, behind) = self
            .git
            .ahead_and_behind(self.head.id.as_deref(), tip.as_deref())?;
        let message = format!("would pull {behind} commits, and push {ahead} that wait");
        self.report.info("dry-run", message);
        let remote = self.check_remote(tip)?;
        // The merge is run only for the conflicts that it reports.
        self.merge(&remote.merge_base.tree, &tree, &remote.checked_tree)?;
        Ok(())
    }

    /// Reports what would be set aside and committed, and returns the files of that commit.
    fn preview_commit(&mut self) -> Tree {
        let mut tree = self.snapshot();
        for failing in self.memory.scan().failing {
            let path = self.display(&failing.path);
            let message = format!("would set aside {path}: {}", failing.reason);
            self.report.fail(Failure::SetAside, "dry-run", message);
            match self.head.tree.get(&failing.path) {
                Some(committed) => tree.insert(failing.path, committed.clone()),
                None => tree.remove(&failing.path),
            };
        }
        for path in changed(&self.head.tree, &tree) {
            let message = format!("would commit {}", self.display(&path));
            self.report.info("dry-run", message);
        }
        tree
    }
}
