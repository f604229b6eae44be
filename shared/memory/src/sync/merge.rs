//! Merges two machines' changes into one tree. Neither side is lost, and no note gets conflict
//! markers.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::Class;
use hookward_core::notes::note::Note;

use super::local::own_lines_in;
use super::{Failure, SyncRun};
use crate::git::{Blob, Overlap, Tree, changed};
use crate::index::OwnLines;
use crate::tier::CLAUDE_CODE_KEYS;
use crate::{header, quarantine, tier};

/// Returns the paths of the notes that went into quarantine between two trees.
fn newly_quarantined(before: &Tree, after: &Tree) -> HashSet<String> {
    let entries = after.iter().filter(|(path, _)| {
        layout::class(path) == Class::Quarantined && !before.contains_key(*path)
    });
    entries
        .map(|(path, blob)| quarantine::origin(path, blob.content()))
        .collect()
}

/// Returns the blob's content with these changes to its header, or unchanged if it has no header.
fn with_header_changes(blob: &Blob, changes: &[header::Change]) -> Vec<u8> {
    header::edit_bytes(blob.content(), changes).unwrap_or_else(|| blob.content().to_vec())
}

/// Returns `base` with both sides' additions, if each side only added lines to its end.
fn merge_appends(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if !base.ends_with(b"\n") || !ours.starts_with(base) {
        return None;
    }
    let their_addition = theirs.strip_prefix(base)?;
    let separator: &[u8] = if ours.ends_with(b"\n") { b"" } else { b"\n" };
    Some([ours, separator, their_addition].concat())
}

/// Returns the changes that give a header Claude Code's keys from the note that was written last.
fn latest_claude_code_keys<'a>(ours: &'a Note, theirs: &'a Note) -> [header::Change<'a>; 3] {
    let latest = if ours.date("modified") > theirs.date("modified") {
        ours
    } else {
        theirs
    };
    CLAUDE_CODE_KEYS.map(|key| (key, latest.get(key)))
}

/// Returns the changes that make a merged note inferred, since nobody has verified its text.
fn merged_tier_keys<'a>(ours: &'a Note, theirs: &'a Note) -> [header::Change<'a>; 4] {
    let has_tier = ours.get("trust-level").is_some() || theirs.get("trust-level").is_some();
    let last_verified = ours.get("last-verified").max(theirs.get("last-verified"));
    [
        ("trust-level", has_tier.then_some("inferred")),
        (tier::SIGNATURE, None),
        (tier::DEMOTED, None),
        ("last-verified", last_verified),
    ]
}

impl SyncRun<'_> {
    /// Returns the three-way merge of two trees, and reports each conflict.
    pub fn merge(&mut self, base: &Tree, ours: &Tree, theirs: &Tree) -> Result<Tree> {
        let mut tree = theirs.clone();
        let we_quarantined = newly_quarantined(base, ours);
        let they_quarantined = newly_quarantined(base, theirs);
        let mut quarantined_edits = Vec::new();
        for path in changed(base, ours) {
            let [base_blob, our_blob, their_blob] =
                [base, ours, theirs].map(|side| side.get(&path));
            if our_blob == their_blob {
                continue;
            }
            if layout::class(&path) == Class::Index {
                let [base, ours, theirs] =
                    [base, ours, theirs].map(|side| own_lines_in(side, &path));
                let merged = OwnLines::merged(&self.git, &base, &ours, &theirs)?;
                tree.insert(path, Blob::new(merged.around("")));
                continue;
            }
            match (our_blob, their_blob) {
                (Some(blob), _) if their_blob == base_blob => {
                    tree.insert(path, blob.clone());
                }
                (None, _) if their_blob == base_blob => {
                    tree.remove(&path);
                }
                (Some(ours), Some(theirs)) => {
                    self.merge_file(&mut tree, &path, base_blob, ours, theirs)?
                }
                (Some(edited), None) if they_quarantined.contains(&path) => {
                    quarantined_edits.push((path, edited))
                }
                (None, Some(edited)) if we_quarantined.contains(&path) => {
                    quarantined_edits.push((path, edited))
                }
                (Some(edited), None) | (None, Some(edited)) => {
                    self.keep_deleted_edit(&mut tree, path, edited)
                }
                (None, None) => {}
            }
        }
        // These come last, so that each new entry gets a name that neither side has used.
        for (path, edited) in quarantined_edits {
            self.quarantine_edit(&mut tree, &path, edited);
        }
        Ok(tree)
    }

    /// Reports a conflict in a file, and how it was resolved.
    pub fn report_conflict(&mut self, path: &str, outcome: &str) {
        let message = format!("conflict in {}: {outcome}", self.display(path));
        self.report.fail(Failure::Conflict, "rebase", message);
    }

    /// Keeps one side's edit of a file that the other side deleted.
    fn keep_deleted_edit(&mut self, tree: &mut Tree, path: String, edited: &Rc<Blob>) {
        let outcome = "one side deleted it and the other changed it; the changed file stays";
        self.report_conflict(&path, outcome);
        tree.insert(path, edited.clone());
    }

    /// Quarantines one side's edit of a note that the other side quarantined.
    fn quarantine_edit(&mut self, tree: &mut Tree, path: &str, edited: &Blob) {
        let outcome = "one side quarantined it and the other changed it; \
                       both versions are in quarantine";
        self.report_conflict(path, outcome);
        tree.remove(path);
        let reason = "it was changed on one machine while another quarantined it";
        self.add_quarantine_entry(tree, path, edited, reason);
    }

    /// Merges into `tree` a file that both sides changed.
    fn merge_file(
        &mut self,
        tree: &mut Tree,
        path: &str,
        base: Option<&Rc<Blob>>,
        ours: &Rc<Blob>,
        theirs: &Rc<Blob>,
    ) -> Result<()> {
        let merged = match layout::class(path) {
            // A person writes the README. The other reports and the profiles are generated.
            Class::Report if path == "README.md" => {
                let base = base.map_or(&[][..], |base| base.content());
                let (first, second) = (theirs.content(), ours.content());
                Some(
                    self.git
                        .merge_union(base, first, second, Overlap::Repeated)?,
                )
            }
            Class::Report | Class::SignerProfile => Some(ours.content().to_vec()),
            Class::Quarantined if quarantine::are_same(ours.content(), theirs.content()) => {
                return Ok(());
            }
            // A merge would put the held text under this machine's signature.
            Class::Note if self.is_held(path, theirs) => {
                let outcome = "the version from a signer that is not approved is in quarantine";
                self.report_conflict(path, outcome);
                let reason = "its signer is not approved, and it conflicts with another version";
                self.add_quarantine_entry(tree, path, theirs, reason);
                Some(ours.content().to_vec())
            }
            Class::Note => self.merge_note(path, base.map(|base| &**base), ours, theirs)?,
            _ => None,
        };
        match merged {
            Some(merged) => {
                tree.insert(path.to_owned(), Blob::new(merged));
            }
            None => self.keep_both(tree, path, ours, theirs),
        }
        Ok(())
    }

    /// Keeps our version at `path`, and theirs under another name.
    fn keep_both(&mut self, tree: &mut Tree, path: &str, ours: &Rc<Blob>, theirs: &Rc<Blob>) {
        let sibling = layout::sibling(path, "conflict", theirs.content());
        let name = self.display(&sibling);
        let outcome = format!("this machine's version keeps the name, and the other is {name}");
        self.report_conflict(path, &outcome);
        // A note's signature covers its path, and so does not hold under the new name.
        let theirs = tier::demoted(theirs.content()).map_or_else(|| theirs.clone(), Blob::new);
        tree.insert(sibling, theirs);
        tree.insert(path.to_owned(), ours.clone());
    }

    /// Returns the merged text of a note, if the two versions can be merged.
    fn merge_note(
        &mut self,
        path: &str,
        base: Option<&Blob>,
        ours: &Blob,
        theirs: &Blob,
    ) -> Result<Option<Vec<u8>>> {
        let (Some(our_note), Some(their_note)) =
            (Note::of(ours.content()), Note::of(theirs.content()))
        else {
            return Ok(None);
        };
        let claude_code_keys = latest_claude_code_keys(&our_note, &their_note);
        let our_content = tier::normalized_content(&our_note);
        let their_content = tier::normalized_content(&their_note);
        if our_content == their_content {
            let rank = |note: &Note| {
                (
                    tier::has_valid_signature(path, note),
                    note.date("last-verified"),
                )
            };
            let best = if rank(&our_note) > rank(&their_note) {
                ours
            } else {
                theirs
            };
            return Ok(Some(with_header_changes(best, &claude_code_keys)));
        }
        let Some(base) = base else { return Ok(None) };
        let base_content = Note::of(base.content()).map(|note| tier::normalized_content(&note));
        if base_content == Some(our_content) {
            return Ok(Some(theirs.content().to_vec()));
        }
        if base_content == Some(their_content) {
            return Ok(Some(ours.content().to_vec()));
        }
        // All three versions get the same dates and tier, so that those cause no conflict.
        let tier_keys = merged_tier_keys(&our_note, &their_note);
        let changes = [&claude_code_keys[..], &tier_keys].concat();
        let [base, ours, theirs] =
            [base, ours, theirs].map(|blob| with_header_changes(blob, &changes));
        self.merge_note_text(path, &base, &ours, &theirs)
    }

    /// Merges a note line by line. A result that fails the checks counts as no result.
    fn merge_note_text(
        &mut self,
        path: &str,
        base: &[u8],
        ours: &[u8],
        theirs: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let passes = |merged: &Vec<u8>| self.memory.checker.failure(path, merged).is_none();
        if let Some(merged) = self.git.merge_text(base, ours, theirs)?.filter(passes) {
            return Ok(Some(merged));
        }
        let merged = merge_appends(base, ours, theirs).filter(passes);
        if merged.is_some() {
            self.report_conflict(
                path,
                "both sides added to it, and it now has both additions",
            );
        }
        Ok(merged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_additions_after_a_whole_line_are_merged_as_appends() {
        let merged = Some(b"a\nb\nc\n".to_vec());
        assert_eq!(merge_appends(b"a\n", b"a\nb\n", b"a\nc\n"), merged);
        assert_eq!(merge_appends(b"a\n", b"a\nb", b"a\nc\n"), merged);
        assert_eq!(merge_appends(b"a", b"ab", b"ac"), None);
        assert_eq!(merge_appends(b"a\n", b"b\n", b"a\nc\n"), None);
        assert_eq!(merge_appends(b"a\n", b"a\nb\n", b"c\n"), None);
    }
}
