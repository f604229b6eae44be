//! The rebase: each local commit is checked, and made again on top of the remote.

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;

use super::{Run, Trouble, Version};
use crate::git::{Commit, Tree, changed};
use crate::quarantine::Reach;

impl Run<'_> {
    /// The commits since `base`. Merges made by hand are flattened into one commit.
    fn local_commits(&self, base: &Version) -> Result<Vec<(String, Commit)>> {
        let Some(head) = self.head.id.as_deref().filter(|_| self.head.id != base.id) else {
            return Ok(Vec::new());
        };
        let ids = self.git.commits(base.id.as_deref(), head)?;
        let commits = self
            .git
            .read_commits(&ids.iter().map(String::as_str).collect::<Vec<_>>())?;
        if commits.iter().any(|commit| commit.parents.len() > 1) {
            return Ok(vec![(
                head.to_owned(),
                Commit {
                    message: "Merge local changes".into(),
                    ..Commit::default()
                },
            )]);
        }
        Ok(ids.into_iter().zip(commits).collect())
    }

    pub(super) fn replay(&mut self, base: Version, mut onto: Version) -> Result<Version> {
        let commits = self.local_commits(&base)?;
        // Each commit as it was made, and as it would have been without what fails.
        let (mut as_made, mut passing) = (base.tree.clone(), base.tree);
        for (id, commit) in commits {
            let made = self.version(Some(id))?;
            let next = self.without_failures(&as_made, &made.tree, &passing)?;
            let mut tree = self.merge(&passing, &next, &onto.tree)?;
            self.reindex(&onto.tree, &mut tree);
            let message = self.memory.checker.cleaned(commit.message.as_bytes());
            let is_ours = commit
                .signer
                .as_ref()
                .is_some_and(|key| self.memory.signers.is_current(key));
            let is_unchanged = is_ours
                && commit.parents.first() == onto.id.as_ref()
                && tree == made.tree
                && message == commit.message;
            // A commit that the remote lost is put back, but this machine's signature would vouch for a stranger's.
            let is_strangers = |path: &String| {
                made.tree
                    .get(path)
                    .is_some_and(|blob| self.is_unapproved(path, blob))
            };
            let signer = (is_ours || !changed(&as_made, &made.tree).iter().any(is_strangers))
                .then_some(&self.signer);
            onto = if is_unchanged {
                made.clone()
            } else {
                self.commit_as(onto, &tree, Commit { message, ..commit }, signer)?
            };
            (as_made, passing) = (made.tree, next);
        }
        Ok(onto)
    }

    fn without_failures(&mut self, before: &Tree, after: &Tree, passing: &Tree) -> Result<Tree> {
        let mut tree = passing.clone();
        for path in changed(before, after) {
            let Some(blob) = after.get(&path) else {
                tree.remove(&path);
                continue;
            };
            let Some(reason) = self.failure(&path, blob) else {
                tree.insert(path, blob.clone());
                continue;
            };
            // Other files stay where they are on the disk.
            if layout::class(&path) == Class::Note {
                self.memory
                    .keep_in_quarantine(&path, blob.text(), Some(&reason), Reach::Local)?;
            }
            let message = format!(
                "{} is taken out of a commit that was not pushed yet: {reason}",
                self.memory.checker.display(&path)
            );
            self.report.trouble(Trouble::SetAside, "outgoing", message);
        }
        Ok(tree)
    }
}
