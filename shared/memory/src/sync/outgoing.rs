//! Rebases the local commits: each is checked, and made again on top of the remote.

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;

use super::{Failure, Revision, SyncRun};
use crate::git::{Commit, Tree, changed};
use crate::quarantine::Reach;

impl SyncRun<'_> {
    /// Returns the commits since `base` with their ids, the oldest first. A history with a merge,
    /// which only a person makes, is flattened into one commit.
    fn local_commits(&self, base: &Revision) -> Result<Vec<(String, Commit)>> {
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

    /// Makes the commits since `base` again on top of `onto`, without the files that fail their
    /// checks. Returns the new tip.
    pub fn rebase(&mut self, base: Revision, mut onto: Revision) -> Result<Revision> {
        let commits = self.local_commits(&base)?;
        // The previous commit's files as they were committed, and without those that fail.
        let mut parent_tree = base.tree.clone();
        let mut passing_parent_tree = base.tree;
        for (id, commit) in commits {
            let original = self.read_revision(Some(id))?;
            let passing_tree =
                self.without_failures(&parent_tree, &original.tree, &passing_parent_tree)?;
            let mut tree = self.merge(&passing_parent_tree, &passing_tree, &onto.tree)?;
            self.reindex(&onto.tree, &mut tree);
            let message = self.memory.checker.redacted(commit.message.as_bytes());
            let is_ours = commit
                .signer
                .as_ref()
                .is_some_and(|key| self.memory.signers.is_current(key));
            let can_stay = is_ours
                && commit.parents.first() == onto.id.as_ref()
                && tree == original.tree
                && message == commit.message;
            if can_stay {
                onto = original.clone();
            } else {
                // A commit that the remote lost is put back, but this machine's signature must not
                // vouch for an untrusted signer's files.
                let may_sign = is_ours || !self.adds_untrusted_files(&parent_tree, &original.tree);
                let signer = may_sign.then_some(&self.signer);
                onto = self.commit_as(onto, &tree, Commit { message, ..commit }, signer)?;
            }
            parent_tree = original.tree;
            passing_parent_tree = passing_tree;
        }
        Ok(onto)
    }

    fn adds_untrusted_files(&self, before: &Tree, after: &Tree) -> bool {
        changed(before, after).iter().any(|path| {
            after
                .get(path)
                .is_some_and(|blob| self.has_untrusted_signer(path, blob))
        })
    }

    /// Applies to `passing` those changes from `before` to `after` that pass their checks, and
    /// reports the others.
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
            // Only a note leaves the working tree, so only a note needs a copy.
            if layout::class(&path) == Class::Note {
                self.memory.copy_to_quarantine(
                    &path,
                    blob.content(),
                    Some(&reason),
                    Reach::Local,
                )?;
            }
            let message = format!(
                "{} is taken out of a commit that was not pushed yet: {reason}",
                self.memory.checker.display(&path)
            );
            self.report.fail(Failure::SetAside, "outgoing", message);
        }
        Ok(tree)
    }
}
