//! From the disk to a commit.

use anyhow::{Context, Result};
use hookward_core::notes::layout::Class;
use hookward_core::notes::{layout, signers};
use hookward_core::storage;

use super::{Run, Trouble};
use crate::collisions::Collisions;
use crate::git::{Blob, Tree, changed};
use crate::index::Own;
use crate::set_aside::SetAside;
use crate::{index, init, quarantine, tier};

/// The person's own lines in an index of the tree.
pub fn own_lines(tree: &Tree, path: &str) -> Own {
    tree.get(path)
        .map(|index| Own::of(index.text()))
        .unwrap_or_default()
}

/// Whether the bytes on the disk are the blob, as any machine may show it.
pub fn shows(bytes: &[u8], blob: &Blob) -> bool {
    blob.bytes.as_deref().is_some_and(|text| {
        text == bytes || tier::demoted(text).is_some_and(|demoted| demoted == bytes)
    })
}

impl Run<'_> {
    pub(super) fn tidy(&mut self) -> Result<()> {
        if self.memory.is_tidy.get() {
            return Ok(());
        }
        let failing = self.memory.tidy()?.failing;
        let published = if failing.is_empty() {
            Tree::new()
        } else {
            self.git.tree(self.published()?.as_deref())?
        };
        // One that came from the remote is reported when the remote is checked.
        for failing in failing.iter().filter(|it| {
            published
                .get(&it.path)
                .is_none_or(|blob| blob.text() != it.bytes)
        }) {
            let message = format!(
                "{} is set aside in quarantine, on this machine only: {}",
                self.memory.checker.display(&failing.path),
                failing.reason
            );
            self.report.trouble(Trouble::SetAside, "check", message);
        }
        Ok(())
    }

    pub(super) fn commit_disk(&mut self) -> Result<()> {
        self.update_card()?;
        self.equip_git()?;
        self.tidy()?;
        for stray in self.memory.strays() {
            self.report.info(
                "check",
                format!(
                    "{} is no note, and is neither checked nor synced",
                    self.memory.checker.display(&stray)
                ),
            );
        }
        let marks = SetAside::all(&self.memory.root)
            .context("the marks in .git/hookward-set-aside cannot be read")?;
        let is_marked = |path: &&String| {
            !marks.is_empty() && marks.contains_key(&storage::name_for(path.as_ref()))
        };
        self.state
            .withheld
            .extend(self.head.tree.keys().filter(is_marked).cloned());
        self.state.save(&self.memory.root)?;
        marks.into_values().try_for_each(SetAside::clear)?;

        let mut tree = self.snapshot();
        let changes = changed(&self.head.tree, &tree);
        self.report.committed = changes.len();
        for path in changes.iter().filter(|path| tree.contains_key(*path)) {
            if let Some(held) = self
                .state
                .held
                .get(path)
                .filter(|held| self.memory.exists(&held.entry))
            {
                let entry = self.memory.checker.display(&held.entry);
                self.conflict(
                    path,
                    &format!("this edit replaces one that was held, which stays in {entry}"),
                );
            }
        }
        self.reindex(&self.head.tree, &mut tree);
        let message = format!(
            "Update memory on {}",
            self.memory
                .checker
                .cleaned(signers::machine_name().as_bytes())
        );
        let commit = self.commit(self.head.clone(), &tree, message)?;
        if let Some(id) = commit.id.as_ref().filter(|_| commit.id != self.head.id) {
            // The disk shows this commit already, so there is nothing for a kill to leave half done.
            self.git.run(&[
                "update-ref",
                "-m",
                "sync",
                super::BRANCH,
                id,
                self.head.id.as_deref().unwrap_or_default(),
            ])?;
            self.head = commit;
        }
        self.settle(&self.head.tree.clone())
    }

    /// The branch's files with the disk's changes, as far as they may be committed.
    pub(super) fn snapshot(&self) -> Tree {
        let Self {
            memory,
            state,
            head,
            ..
        } = self;
        let mut tree = head.tree.clone();
        let can_go = |path: &str| {
            matches!(
                layout::class(path),
                Class::Note | Class::Quarantined | Class::Report | Class::SignerProfile
            )
        };
        let is_deleted = |path: &str| self.obstacle(path).is_none() && memory.is_gone(path);
        tree.retain(|path, _| !can_go(path) || state.withheld.contains(path) || !is_deleted(path));
        for (path, _) in state
            .held
            .iter()
            .filter(|(_, held)| is_deleted(&held.entry))
        {
            tree.remove(path);
            tree.extend(
                self.stand_in(path)
                    .filter(|_| !is_deleted(path))
                    .map(|stand_in| (path.clone(), stand_in)),
            );
        }
        let classes = [
            Class::Note,
            Class::Index,
            Class::Quarantined,
            Class::Report,
            Class::SignerProfile,
        ];
        for path in classes
            .into_iter()
            .flat_map(|class| memory.paths(class))
            .chain(["README.md".into()])
        {
            // What cannot be read keeps its committed version, and has been reported.
            let (None, Ok(bytes)) = (self.obstacle(&path), memory.read(&path)) else {
                continue;
            };
            let stays = match layout::class(&path) {
                Class::Index if !head.tree.contains_key(&path) => false,
                Class::Index => {
                    state.withheld.contains(&path)
                        || Own::of(&bytes) == own_lines(&head.tree, &path)
                }
                _ if head
                    .tree
                    .get(&path)
                    .into_iter()
                    .chain(&self.stand_in(&path))
                    .any(|blob| shows(&bytes, blob)) =>
                {
                    true
                }
                Class::Quarantined => quarantine::is_local(&bytes),
                _ => false,
            };
            if !stays && memory.checker.failure(&path, &bytes).is_none() {
                tree.insert(path, Blob::new(bytes));
            }
        }
        // On a disk that ignores case, a file that was renamed to another spelling still answers to its old name.
        if tree.keys().any(|path| !head.tree.contains_key(path)) {
            let (before, now) = (
                Collisions::among(head.tree.keys()),
                Collisions::among(tree.keys()),
            );
            let was_renamed = |path: &str| {
                now.is_alias(&memory.root, path) && !before.is_alias(&memory.root, path)
            };
            tree.retain(|path, _| state.withheld.contains(path) || !was_renamed(path));
        }
        let is_template = |(path, text): &&(&str, &str)| {
            memory
                .read(path)
                .is_ok_and(|bytes| bytes == text.as_bytes())
        };
        for (path, text) in init::TEMPLATES.iter().filter(is_template) {
            tree.entry(path.to_string())
                .or_insert_with(|| Blob::new(*text));
        }
        tree
    }

    /// Regenerates the index of each folder in which something differs from `before`. It is the same on every
    /// machine, so it takes any signature that fits; the one on the disk is stricter.
    pub(super) fn reindex(&self, before: &Tree, tree: &mut Tree) {
        let changes = changed(before, tree);
        let touched = changes
            .iter()
            .filter(|path| matches!(layout::class(path), Class::Note | Class::Index));
        let mut folders: Vec<_> = touched.map(|path| layout::split(path).0).collect();
        folders.dedup();
        for folder in folders {
            let (path, start) = (layout::index_of(folder), format!("{folder}/"));
            let inside = tree
                .range(start.clone()..)
                .take_while(|(path, _)| path.starts_with(&start));
            let notes = inside.filter(|(path, _)| layout::class(path) == Class::Note);
            let notes: Vec<_> = notes
                .filter_map(|(path, blob)| self.memory.evaluate_by(path, blob.text(), |_| true))
                .collect();
            let text = index::render(&own_lines(tree, &path), &notes.iter().collect::<Vec<_>>());
            tree.insert(path, Blob::new(text));
        }
    }
}
