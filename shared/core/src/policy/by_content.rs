//! Guards a file that no rule names, if git does not track it and `hookward scan` would flag it.

use std::path::Path;

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::disk::{DiskView, LastLink, Presence};
use hookward_policy::{CONFIGURATION_NAMES, Class, Deletable, Format, LOG_FILES, NOT_SECRET};
use hookward_support::{glob, text};

use super::{Policy, Protection};
use crate::sources::accepted::Accepted;

const RULE: &str = "credential-content";
/// A larger file is data. What a call shows of it is left to output-guard.
const MAX_BYTES: u64 = 64 << 10;
/// Reading a few small files costs less than reading git's index. With more, the index goes first.
const FILES_BEFORE_INDEX: usize = 16;

impl Protection {
    /// Tells whether the file is guarded only for what it holds now.
    pub fn is_by_content(&self) -> bool {
        self.rule == RULE
    }
}

impl Policy {
    /// Returns the protection of an untracked file that holds a credential.
    pub(super) fn content_protection(&self, disk: &DiskView, path: &Path) -> Option<Protection> {
        let name = text::folded(&path.file_name()?.to_string_lossy());
        let judged = self.files_judged.replace(self.files_judged.get() + 1);
        if glob::matches_any(LOG_FILES, &name)
            || self.is_generated(path)
            || (judged >= FILES_BEFORE_INDEX && disk.is_tracked(path))
        {
            return None;
        }
        let finding = self.credential_in(disk, path)?;
        let is_source = glob::matches_any(NOT_SECRET, &name)
            && !glob::matches_any(CONFIGURATION_NAMES, &name)
            && !disk.is_ignored(path);
        (!is_source && !disk.is_tracked(path)).then(|| Protection {
            class: Class::Secret,
            rule: RULE.into(),
            reason: format!("an untracked file that holds {}", finding.what),
            creatable: true,
            fixed: false,
            format: Format::Settings,
            deletable: Deletable::InOtherCheckout,
        })
    }

    /// Returns the first credential in a small file that the baseline does not accept.
    /// A link has none, since the file that it leads to is judged under its own name.
    fn credential_in(&self, disk: &DiskView, path: &Path) -> Option<Finding> {
        let Presence::Present(file) = disk.presence(path, LastLink::Keep) else {
            return None;
        };
        // The kernel's own files have no size, and reading one can have effects.
        if !file.is_regular || !(1..=MAX_BYTES).contains(&file.size) || path.starts_with("/sys") {
            return None;
        }
        // Nothing says that a file which cannot be read is secret.
        let Ok(Some(bytes)) = disk.read(path, MAX_BYTES) else {
            return None;
        };
        let decoded = text::decode(&bytes).text;
        let text = decoded.as_bytes();
        let accepted = Accepted::of(&self.anchors.project.root);
        Detector::default().find(text).into_iter().find(|finding| {
            finding.is_actionable_in(path)
                && (finding.rule == "private-key" || self.may_be_configuration(disk, path))
                && !accepted.in_file(path, &finding.identity(text))
        })
    }

    /// Tells whether the file is in one of the project's work trees, or in `~/.config`. Elsewhere a
    /// token is more often in a download or in saved output, which can be read once it is redacted.
    fn may_be_configuration(&self, disk: &DiskView, path: &Path) -> bool {
        let (dirs, project) = (&self.anchors.dirs, &self.anchors.project);
        let tree = path.parent().and_then(|folder| disk.work_tree(folder));
        path.starts_with(&project.root)
            || path.starts_with(dirs.home.join(".config"))
            || tree
                .zip(project.git.as_ref())
                .is_some_and(|(tree, own)| tree.common_dir == own.common)
    }
}
