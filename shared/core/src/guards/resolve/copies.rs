//! Lets a secret file be deleted or replaced when another guarded file keeps all of its secrets.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use hookward_analysis::content::dotenv;
use hookward_analysis::content::values::is_plain_setting;
use hookward_analysis::disk::{Kind, LastLink, PathRules};
use hookward_analysis::effect::Access;
use hookward_policy::Format;
use hookward_support::text;

use super::{ResolvedAccess, Resolver};

/// How many names in a folder are tried as the other copy.
const MAX_NEIGHBOURS: usize = 2000;

/// The copies that the call has made, and those that it relies on.
#[derive(Default)]
pub(super) struct Copies {
    /// The file that each new copy was made from.
    pub originals: BTreeMap<PathBuf, PathBuf>,
    /// The files that must stay, since a copy of each has been let go.
    kept: BTreeSet<PathBuf>,
    deleted: BTreeSet<PathBuf>,
}

impl Resolver<'_> {
    /// Tells whether an access only deletes a spare copy, and if so, records which file must stay.
    pub(super) fn deletes_spare_copy(&mut self, resolved: &ResolvedAccess) -> bool {
        if !matches!(resolved.access, Access::Delete) || self.context.policy.strict {
            return false;
        }
        let path = self.context.disk.resolve(&resolved.path, LastLink::Keep);
        if self.copies.kept.contains(&path) || self.is_where_a_tool_keeps_it(&path) {
            return false;
        }
        let keeper = match self.copies.originals.get(&path) {
            Some(original) => Some(original.clone()).filter(|original| self.stays(original)),
            None => self.possible_copies(&path).into_iter().find(|other| {
                *other != path
                    && self.stays(other)
                    && self.context.is_secret(other)
                    && self.holds_all_secrets_of(other, &path, resolved.protection.format)
            }),
        };
        let Some(keeper) = keeper else {
            return false;
        };
        self.copies.kept.insert(keeper);
        self.copies.deleted.insert(path);
        true
    }

    /// Tells whether a regular file is there, and the call has not taken it away so far.
    fn stays(&self, path: &Path) -> bool {
        let status = self.context.disk.status(path, LastLink::Keep);
        status.is_ok_and(|status| status.is_some_and(|file| file.is_regular))
            && !self.copies.deleted.contains(path)
            && !self.moves.has_left(path)
    }

    /// Returns the file at the same place in the main checkout, and the guarded names beside it.
    fn possible_copies(&self, path: &Path) -> Vec<PathBuf> {
        let (disk, project) = (&self.context.disk, &self.context.project);
        let mut paths = Vec::new();
        if let Some(tree) = disk.work_tree(path)
            && let Ok(relative) = path.strip_prefix(&tree.top)
        {
            paths.push(project.main_root().join(relative));
        }
        if let Some(folder) = path.parent()
            && let Ok(Some(entries)) = disk.list(folder)
        {
            // A copy that is missed only leaves the deletion blocked.
            for (name, kind) in entries.flatten().take(MAX_NEIGHBOURS) {
                let other = folder.join(name);
                if kind == Kind::File && self.context.policy.names_secret(&other) {
                    paths.push(other);
                }
            }
        }
        paths
    }

    /// Tells whether one file has every line of another, but for its plain settings.
    pub(super) fn holds_all_secrets_of(&self, keeper: &Path, other: &Path, format: Format) -> bool {
        let (Some(kept), Some(lost)) = (self.content(keeper), self.content(other)) else {
            return false;
        };
        if format != Format::Dotenv {
            return kept == lost;
        }
        let (kept, lost) = (text::decode(&kept).text, text::decode(&lost).text);
        let kept_lines: HashSet<_> = kept.lines().collect();
        let settings = dotenv::parse(&lost).settings;
        let plain = settings
            .iter()
            .filter(|setting| is_plain_setting(&setting.name, &setting.value));
        let plain_lines: HashSet<_> = plain.map(|setting| setting.line).collect();
        (1..).zip(lost.lines()).all(|(number, line)| {
            let is_plain = plain_lines.contains(&number) && !line.contains('#');
            is_plain || line.trim().is_empty() || kept_lines.contains(line)
        })
    }
}
