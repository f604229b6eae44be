//! Decides whether the policy forbids one access to one file.

use std::path::{Path, PathBuf};

use hookward_analysis::content::dotenv;
use hookward_analysis::disk::{Kind, LastLink, Presence};
use hookward_analysis::effect::Access;
use hookward_analysis::filter::search_reveals;
use hookward_analysis::limits::JUDGED_FILE_BYTES;
use hookward_analysis::word::FilePath;
use hookward_policy::{Class, Deletable, Format};
use hookward_support::text;
use path_clean::PathClean;

use super::Resolver;
use crate::policy::context::Context;
use crate::policy::{Location, Protection};
use crate::repo::project::POLICY_FILE;

/// One guarded file, and what would be done to it.
#[derive(Debug)]
pub struct ResolvedAccess {
    pub access: Access,
    pub path: PathBuf,
    pub route: Route,
    pub protection: Protection,
    /// Whether the file is there, or may be.
    pub exists: bool,
}

/// How a call gets to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// The call names the file itself.
    Named,
    /// The call names this path, which leads to the file through a link.
    Link(PathBuf),
    /// The call names this folder, which holds the file.
    Folder(PathBuf),
}

impl Resolver<'_> {
    /// Returns the access if a rule guards the file against it.
    pub(super) fn forbidden(
        &self,
        access: &Access,
        path: &FilePath,
        route: Route,
    ) -> Option<ResolvedAccess> {
        self.guarded(access, path, route)
            .filter(|resolved| self.is_forbidden(resolved))
    }

    /// Returns the access if a rule guards the file, whether or not the rule forbids this access.
    pub(super) fn guarded(
        &self,
        access: &Access,
        file: &FilePath,
        route: Route,
    ) -> Option<ResolvedAccess> {
        let Context { policy, disk, .. } = self.context;
        let path = file.with_placeholders();
        let is_elsewhere =
            matches!(access, Access::History) || (access.shows() && file.is_partial());
        let location = if is_elsewhere {
            Location::Elsewhere
        } else {
            Location::OnDisk
        };
        let read_only = if access.changes() {
            self.read_only_protection(path)
        } else {
            None
        };
        let protection = read_only
            .or_else(|| self.moves.protection_at(path))
            .or_else(|| policy.protection(disk, path, Class::Secret, location))?;
        let exists = match disk.presence(path, LastLink::Keep) {
            _ if self.moves.has_arrived(path) => true,
            _ if self.moves.has_left(path) => false,
            Presence::Absent => !access.shows() && file.is_partial(),
            Presence::Present(_) | Presence::Unknown => true,
        };
        Some(ResolvedAccess {
            access: access.clone(),
            path: path.to_owned(),
            route,
            protection,
            exists,
        })
    }

    /// Returns the read-only rule for a path, or for one of the guards' own links that leads to it.
    fn read_only_protection(&self, path: &Path) -> Option<Protection> {
        let Context { policy, disk, .. } = self.context;
        let protection =
            |path: &Path| policy.protection(disk, path, Class::ReadOnly, Location::OnDisk);
        protection(path).or_else(|| {
            self.own_links()
                .iter()
                .find_map(|link| match path.strip_prefix(&link.target) {
                    Ok(inside) => protection(&link.path.join(inside).clean()),
                    Err(_) => None,
                })
        })
    }

    /// Tells whether the rule that guards a file forbids this access to it.
    pub(super) fn is_forbidden(&self, resolved: &ResolvedAccess) -> bool {
        let ResolvedAccess {
            access,
            path,
            route,
            protection,
            exists,
        } = resolved;
        if protection.class == Class::ReadOnly {
            return match access {
                // Opening up a whole folder takes nothing from the guards inside it.
                Access::Expose => !matches!(route, Route::Folder(_)),
                _ => access.changes(),
            };
        }
        // The next build makes its copy of a dotenv file again.
        if matches!(access, Access::Delete)
            && protection.format == Format::Dotenv
            && self.context.policy.is_build_output(path)
        {
            return false;
        }
        // A program is given its configuration far more often than it prints it.
        if matches!(access, Access::PossibleRead) && protection.is_by_content() {
            return false;
        }
        let is_strict = self.context.policy.strict;
        match access {
            Access::List | Access::Consume => false,
            Access::Read | Access::History | Access::Print => true,
            Access::PossibleRead => *exists || could_only_be_a_file(path),
            Access::Count => is_strict,
            Access::Search(query) => {
                // What this process finds in /proc says nothing of the command's own environment.
                is_strict
                    || path.starts_with("/proc")
                    || self
                        .content(path)
                        .is_none_or(|bytes| search_reveals(query, &bytes, protection.layout()))
            }
            Access::Source => protection.format == Format::Any && !self.holds_only_settings(path),
            Access::Restrict => protection.fixed,
            Access::Create => !exists && !protection.creatable,
            Access::Write | Access::Replace | Access::Delete | Access::Expose => {
                *exists || !protection.creatable
            }
        }
    }

    /// Tells whether a shell can source the file without quoting any of it in an error.
    fn holds_only_settings(&self, path: &Path) -> bool {
        match self.content(path) {
            Some(bytes) => dotenv::parse(&text::decode(&bytes).text)
                .unread_lines
                .is_empty(),
            // A pipe that serves settings must not be opened here.
            None => !self.context.disk.is_file(path),
        }
    }

    /// Returns the file's bytes, or `None` if it is absent or cannot be read.
    pub(super) fn content(&self, path: &Path) -> Option<Vec<u8>> {
        if self.moves.has_arrived(path) {
            return None;
        }
        self.context
            .disk
            .read(path, JUDGED_FILE_BYTES)
            .unwrap_or(None)
    }

    /// Tells whether a file may be deleted along with a folder. A scratch clone or work tree may
    /// go, with the configuration and the fixtures that came with it.
    pub(super) fn goes_with_scratch_copy(&self, resolved: &ResolvedAccess, kind: Kind) -> bool {
        let ResolvedAccess {
            access,
            path,
            protection,
            ..
        } = resolved;
        if !matches!(access, Access::Delete) {
            return false;
        }
        if protection.class == Class::Secret {
            return kind == Kind::Link
                || (self.is_in_other_checkout(path) && self.context.disk.is_tracked(path));
        }
        let deletable = if path.ends_with(POLICY_FILE) {
            Deletable::UnlessLoaded
        } else {
            protection.deletable
        };
        match deletable {
            Deletable::UnlessLoaded => self.is_unloaded_project_file(path),
            Deletable::InOtherCheckout => !protection.fixed && self.is_in_other_checkout(path),
            Deletable::Never => false,
        }
    }

    fn is_in_other_checkout(&self, path: &Path) -> bool {
        let Context { project, disk, .. } = self.context;
        disk.work_tree(path)
            .is_some_and(|tree| tree.top != project.root && tree.top != project.main_root())
    }

    /// Tells whether the file lies in the project, but not where this session's host looks for it.
    fn is_unloaded_project_file(&self, path: &Path) -> bool {
        let Context {
            project, policy, ..
        } = self.context;
        let is_in_project =
            path.starts_with(&project.root) || path.starts_with(project.main_root());
        is_in_project
            && !policy
                .anchors
                .own_paths()
                .iter()
                .any(|own| path.starts_with(own))
    }
}

/// Tells whether a word is a file's name wherever it stands, as `.env.test` is. `app.env` may be a
/// module, and "the .env" a message.
fn could_only_be_a_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.contains(' ') && (name.starts_with('.') || !name.ends_with(".env"))
}
