//! Two machines' changes made into one tree. Neither side is lost, and no note gets conflict markers.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::note::Note;

use super::local::own_lines;
use super::{Run, Trouble};
use crate::git::{Blob, Overlap, Tree, changed};
use crate::index::Own;
use crate::tier::STAMPS;
use crate::{header, quarantine, tier};

/// The notes that went into quarantine between two trees.
fn newly_quarantined(before: &Tree, after: &Tree) -> HashSet<String> {
    let entries = after.iter().filter(|(path, _)| {
        layout::class(path) == Class::Quarantined && !before.contains_key(*path)
    });
    entries
        .map(|(path, blob)| quarantine::origin(path, blob.text()))
        .collect()
}

fn with(blob: &Blob, changes: &[header::Change]) -> Vec<u8> {
    header::edit_bytes(blob.text(), changes).unwrap_or_else(|| blob.text().to_vec())
}

/// Both sides' text, where each only added to the end.
fn both_appended(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let added = theirs
        .strip_prefix(base)
        .filter(|_| ours.starts_with(base) && base.ends_with(b"\n"))?;
    Some([ours, if ours.ends_with(b"\n") { b"" } else { b"\n" }, added].concat())
}

impl Run<'_> {
    pub(super) fn merge(&mut self, base: &Tree, ours: &Tree, theirs: &Tree) -> Result<Tree> {
        let mut tree = theirs.clone();
        let (ours_quarantined, theirs_quarantined) = (
            newly_quarantined(base, ours),
            newly_quarantined(base, theirs),
        );
        let mut late_edits = Vec::new();
        for path in changed(base, ours) {
            let (old, mine, other) = (base.get(&path), ours.get(&path), theirs.get(&path));
            match (mine, other) {
                _ if mine == other => {}
                _ if layout::class(&path) == Class::Index => {
                    let own = Own::merged(
                        &self.git,
                        &own_lines(base, &path),
                        &own_lines(ours, &path),
                        &own_lines(theirs, &path),
                    )?;
                    tree.insert(path, Blob::new(own.around("")));
                }
                (Some(mine), _) if other == old => drop(tree.insert(path, mine.clone())),
                (None, _) if other == old => drop(tree.remove(&path)),
                (Some(mine), Some(other)) => self.merge_file(&mut tree, &path, old, mine, other)?,
                (Some(edited), None) if theirs_quarantined.contains(&path) => {
                    late_edits.push((path, edited))
                }
                (None, Some(edited)) if ours_quarantined.contains(&path) => {
                    late_edits.push((path, edited))
                }
                (Some(edited), None) | (None, Some(edited)) => {
                    self.conflict(
                        &path,
                        "one side deleted it and the other changed it; the changed file stays",
                    );
                    tree.insert(path, edited.clone());
                }
                (None, None) => {}
            }
        }
        for (path, edited) in late_edits {
            self.conflict(
                &path,
                "one side quarantined it and the other changed it; both versions are in quarantine",
            );
            tree.remove(&path);
            self.quarantine_in(
                &mut tree,
                &path,
                edited,
                "it was changed on one machine while another quarantined it",
            );
        }
        Ok(tree)
    }

    pub(super) fn conflict(&mut self, path: &str, outcome: &str) {
        self.report.trouble(
            Trouble::Conflict,
            "rebase",
            format!(
                "conflict in {}: {outcome}",
                self.memory.checker.display(path)
            ),
        );
    }

    fn merge_file(
        &mut self,
        tree: &mut Tree,
        path: &str,
        base: Option<&Rc<Blob>>,
        ours: &Rc<Blob>,
        theirs: &Rc<Blob>,
    ) -> Result<()> {
        let merged = match layout::class(path) {
            // A person writes this one. The other reports, and the cards, are generated.
            Class::Report if path == "README.md" => {
                let base = base.map_or(&[][..], |base| base.text());
                Some(
                    self.git
                        .merge_union(base, theirs.text(), ours.text(), Overlap::Repeated)?,
                )
            }
            Class::Report | Class::SignerProfile => Some(ours.text().to_vec()),
            Class::Quarantined if quarantine::are_same(ours.text(), theirs.text()) => return Ok(()),
            // A merge would make its words this machine's own.
            Class::Note if self.is_held(path, theirs) => {
                self.conflict(
                    path,
                    "the version from a signer that is not approved is in quarantine",
                );
                self.quarantine_in(
                    tree,
                    path,
                    theirs,
                    "its signer is not approved, and it conflicts with another version",
                );
                Some(ours.text().to_vec())
            }
            Class::Note => self.merge_note(path, base.map(|base| &**base), ours, theirs)?,
            _ => None,
        };
        if merged.is_none() {
            let sibling = layout::sibling(path, "conflict", theirs.text());
            self.conflict(
                path,
                &format!(
                    "this machine's version keeps the name, and the other is {}",
                    self.memory.checker.display(&sibling)
                ),
            );
            tree.insert(
                sibling,
                tier::demoted(theirs.text()).map_or_else(|| theirs.clone(), Blob::new),
            );
        }
        tree.insert(
            path.to_owned(),
            merged.map_or_else(|| ours.clone(), Blob::new),
        );
        Ok(())
    }

    fn merge_note(
        &mut self,
        path: &str,
        base: Option<&Blob>,
        ours: &Blob,
        theirs: &Blob,
    ) -> Result<Option<Vec<u8>>> {
        let Some((mine, other)) = Note::of(ours.text()).zip(Note::of(theirs.text())) else {
            return Ok(None);
        };
        let later = if mine.date("modified") > other.date("modified") {
            &mine
        } else {
            &other
        };
        let stamps = STAMPS.map(|key| (key, later.get(key)));
        let [old, my_words, their_words] = [
            base.and_then(|base| Note::of(base.text())).as_ref(),
            Some(&mine),
            Some(&other),
        ]
        .map(|note| note.map(tier::substance));
        if my_words == their_words {
            let rank = |note: &Note| (tier::signature_fits(path, note), note.date("last-verified"));
            return Ok(Some(with(
                if rank(&mine) > rank(&other) {
                    ours
                } else {
                    theirs
                },
                &stamps,
            )));
        }
        if old == my_words || old == their_words {
            return Ok(Some(
                if old == my_words { theirs } else { ours }.text().to_vec(),
            ));
        }
        let Some(base) = base else { return Ok(None) };
        // Nobody has vouched for the merged text, and dates are no reason for a conflict.
        let is_tiered = mine
            .get("trust-level")
            .or(other.get("trust-level"))
            .is_some();
        let last_verified = mine.get("last-verified").max(other.get("last-verified"));
        let tier = [
            ("trust-level", is_tiered.then_some("inferred")),
            (tier::SIGNATURE, None),
            (tier::DEMOTED, None),
            ("last-verified", last_verified),
        ];
        let [base, ours, theirs] =
            [base, ours, theirs].map(|blob| with(blob, &[&stamps[..], &tier].concat()));
        let passes = |merged: &Vec<u8>| self.memory.checker.failure(path, merged).is_none();
        if let Some(merged) = self.git.merge_text(&base, &ours, &theirs)?.filter(passes) {
            return Ok(Some(merged));
        }
        let both = both_appended(&base, &ours, &theirs).filter(passes);
        Ok(both.inspect(|_| {
            self.conflict(
                path,
                "both sides added to it, and it now has both additions",
            )
        }))
    }
}
