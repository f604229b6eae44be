//! Effects against the disk: which guarded files would a call really touch?

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::content::dotenv;
use hookward_analysis::limits::{JUDGED_FILE_BYTES, Result};
use hookward_policy::Class;
use hookward_support::text;
use path_clean::PathClean;

use crate::effect::{Access, FileEffect, Reach, UNKNOWN};
use crate::policy::Protection;
use crate::policy::context::Context;
use crate::repo::project::work_tree_of;
use crate::repo::walk::{Coverage, survey};
use crate::repo::{Found, Kind, Presence, Selection};
use crate::storage;

/// One guarded file, and what would be done to it.
#[derive(Debug)]
pub struct ResolvedAccess {
    pub access: Access,
    pub path: PathBuf,
    pub route: Route,
    pub protection: Protection,
    pub exists: bool,
    /// For a search or a load: whether any of the file's text could be shown.
    pub reveals: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    Named,
    Link(PathBuf),
    Folder(PathBuf),
}

/// The touches of one effect that are not allowed.
#[derive(Debug, Default)]
pub struct Findings {
    pub touches: Vec<ResolvedAccess>,
    pub coverage: Coverage,
}

pub struct Resolver<'a> {
    context: &'a Context,
    /// The guards' own paths that are links, each with where it leads.
    own_links: OnceCell<Vec<(PathBuf, PathBuf)>>,
    seen: HashSet<(PathBuf, std::mem::Discriminant<Access>)>,
}

impl<'a> Resolver<'a> {
    pub fn new(context: &'a Context) -> Self {
        context.disk.end_elevation();
        Self {
            context,
            own_links: OnceCell::new(),
            seen: HashSet::new(),
        }
    }

    pub fn findings(&mut self, effect: &FileEffect) -> Result<Findings> {
        let FileEffect {
            access,
            path,
            reach,
            ..
        } = effect;
        let repeatable = matches!(reach, Reach::File) && !matches!(access, Access::Search(_));
        if matches!(access, Access::List | Access::Consume)
            || (matches!(access, Access::Count) && !self.context.policy.strict)
            || (repeatable
                && !self
                    .seen
                    .insert((path.as_os_str().into(), std::mem::discriminant(access)))
                && !path.as_os_str().as_encoded_bytes().ends_with(b"/"))
        {
            return Ok(Findings::default());
        }
        let disk = &self.context.disk;
        disk.entries.spend(4 + path.as_os_str().len() / 16)?;
        let follows = access.follows_link()
            && !matches!(reach, Reach::Tree(selection) if !selection.follow_links && !selection.follow_operand);
        let (written, real) = (path.clean(), disk.real(path, follows));
        let mut real_paths = vec![real];
        real_paths.extend(
            disk.real_beforehand(path, follows)
                .filter(|before| *before != real_paths[0]),
        );
        let mut findings = Findings::default();
        for real in real_paths {
            let presence = Presence::of_entry(&real);
            match reach {
                Reach::Mirror { source, selection } => {
                    let route = || Route::Folder(written.clone());
                    let counterpart =
                        |found: &Found| self.finding(access, &real.join(&found.relative), route());
                    self.survey(
                        &disk.real(source, true),
                        &real,
                        selection,
                        &mut findings,
                        &counterpart,
                    )?;
                    continue;
                }
                Reach::Tree(selection)
                    if presence.is_folder() || matches!(presence, Presence::Unknown) =>
                {
                    self.tree(access, &written, &real, selection, &mut findings)?;
                }
                Reach::Tree(selection)
                    if matches!(access, Access::Delete)
                        && !selection.takes(disk, &real, &file_name(&real)) =>
                {
                    continue;
                }
                _ => {}
            }
            if presence.is_folder() && access.shows() {
                continue;
            }
            findings
                .touches
                .extend(self.finding(access, &written, Route::Named));
            if real != written {
                findings
                    .touches
                    .extend(self.finding(access, &real, Route::Link(written.clone())));
            }
            self.note_change_to_git(access, &real);
        }
        // The unknown part of `.e${x}nv` may well be empty.
        let name = file_name(&written);
        if access.shows()
            && has_unknown_part(&written)
            && name.contains(UNKNOWN)
            && name.len() > UNKNOWN.len_utf8()
        {
            let shortest = written.with_file_name(name.replace(UNKNOWN, ""));
            findings
                .touches
                .extend(self.finding(access, &shortest, Route::Named));
        }
        Ok(findings)
    }

    /// The rest of the call runs under ignore rules that are not on the disk yet.
    fn note_change_to_git(&self, access: &Access, file: &Path) {
        if !matches!(access, Access::Write | Access::Replace | Access::Delete) {
            return;
        }
        let is_one_of = |names: &[&str]| names.iter().any(|name| file.ends_with(name));
        let disk = &self.context.disk;
        if is_one_of(&[".gitconfig", "git/config", ".git/config", "config.worktree"]) {
            disk.doubt_git_config();
        } else if is_one_of(&[
            ".gitignore",
            "info/exclude",
            "git/ignore",
            ".ignore",
            ".rgignore",
        ]) {
            match access {
                Access::Delete => disk.doubt_ignore_file(file),
                _ => disk.expect_more_ignore_rules(),
            }
        }
    }

    fn survey(
        &self,
        root: &Path,
        seen_as: &Path,
        selection: &Rc<Selection>,
        findings: &mut Findings,
        evaluate: &dyn Fn(&Found) -> Option<ResolvedAccess>,
    ) -> Result<()> {
        let mut touches = Vec::new();
        let mut is_finding =
            |found: &Found| evaluate(found).map(|touch| touches.push(touch)).is_some();
        if survey(self.context, root, seen_as, selection, &mut is_finding)? == Coverage::Partial {
            findings.coverage = Coverage::Partial;
        }
        touches.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        findings.touches.extend(touches);
        Ok(())
    }

    fn tree(
        &self,
        access: &Access,
        written: &Path,
        root: &Path,
        selection: &Rc<Selection>,
        findings: &mut Findings,
    ) -> Result<()> {
        let route = || Route::Folder(written.to_owned());
        self.survey(root, root, selection, findings, &|found| {
            if found.kind == Kind::Link && !matches!(access, Access::Delete) {
                return None;
            }
            let through_link = || {
                let real = (found.kind != Kind::Link)
                    .then(|| self.context.disk.real(&found.path, true))?;
                if real == found.path {
                    None
                } else {
                    self.touch(access, &real, route())
                }
            };
            let touch = self
                .touch(access, &found.path, route())
                .or_else(through_link)?;
            (self.is_forbidden(&touch) && !self.goes_with_scratch_copy(&touch, found.kind))
                .then_some(touch)
        })?;
        if matches!(access, Access::Delete | Access::Write) {
            let leading_inside = self
                .own_links()
                .iter()
                .filter(|(_, target)| target.starts_with(root));
            findings
                .touches
                .extend(leading_inside.filter_map(|(own, _)| self.finding(access, own, route())));
        }
        Ok(())
    }

    fn finding(&self, access: &Access, path: &Path, route: Route) -> Option<ResolvedAccess> {
        self.touch(access, path, route)
            .filter(|touch| self.is_forbidden(touch))
    }

    fn is_forbidden(&self, touch: &ResolvedAccess) -> bool {
        let ResolvedAccess {
            access,
            protection,
            exists,
            reveals,
            ..
        } = touch;
        match (protection.class, access) {
            (_, Access::List | Access::Consume) => false,
            // Opening up a whole folder takes nothing from the guards inside it.
            (Class::ReadOnly, Access::Expose) => !matches!(touch.route, Route::Folder(_)),
            (Class::ReadOnly, access) => access.changes(),
            (Class::Secret, Access::Read | Access::History | Access::Print) => true,
            (Class::Secret, Access::Guess) => *exists || could_only_be_a_file(&touch.path),
            (Class::Secret, Access::Search(_) | Access::Count) => {
                self.context.policy.strict || *reveals
            }
            (Class::Secret, Access::Source) => *reveals,
            (Class::Secret, Access::Restrict) => protection.fixed,
            (Class::Secret, Access::Create) => !exists && !protection.creatable,
            (Class::Secret, Access::Write | Access::Replace | Access::Delete | Access::Expose) => {
                *exists || !protection.creatable
            }
        }
    }

    /// A scratch clone or work tree can be deleted, with the configuration and fixtures that came with it.
    fn goes_with_scratch_copy(&self, touch: &ResolvedAccess, kind: Kind) -> bool {
        let (project, path) = (&self.context.project, &touch.path);
        let in_other_checkout = || {
            work_tree_of(path)
                .is_some_and(|(top, _)| top != project.root && top != project.main_root())
        };
        if !matches!(touch.access, Access::Delete) {
            return false;
        }
        match touch.protection.class {
            Class::Secret => {
                kind == Kind::Link || (in_other_checkout() && self.context.disk.is_tracked(path))
            }
            Class::ReadOnly
                if touch.protection.rule == "host-config"
                    || path.ends_with(crate::repo::project::POLICY_FILE) =>
            {
                let anchors = &self.context.policy.anchors;
                let in_project =
                    path.starts_with(&project.root) || path.starts_with(project.main_root());
                in_project && !anchors.own_paths().iter().any(|own| path.starts_with(own))
            }
            Class::ReadOnly => {
                in_other_checkout()
                    && !touch.protection.fixed
                    && touch.protection.rule != "git-hooks"
            }
        }
    }

    fn touch(&self, access: &Access, path: &Path, route: Route) -> Option<ResolvedAccess> {
        let Context { policy, disk, .. } = self.context;
        let unseen =
            matches!(access, Access::History) || (access.shows() && has_unknown_part(path));
        let secret = policy.protection(disk, path, Class::Secret, unseen);
        let read_only = || {
            let mut by_own_name = self.own_links().iter().filter_map(|(own, target)| {
                match path.strip_prefix(target) {
                    Ok(inside) => Some(own.join(inside).clean()),
                    Err(_) => None,
                }
            });
            let guarded = |path: &Path| policy.protection(disk, path, Class::ReadOnly, false);
            guarded(path).or_else(|| by_own_name.find_map(|own| guarded(&own)))
        };
        let read_only = access.changes().then(read_only).flatten();
        let protection = read_only.or(secret)?;
        let exists = match Presence::of_entry(path) {
            Presence::Absent => !access.shows() && has_unknown_part(path),
            Presence::Present(_) | Presence::Unknown => true,
        };
        let content = || storage::read(path, JUDGED_FILE_BYTES);
        let reveals = match access {
            // What this process finds there says nothing of the command's own environment.
            Access::Search(_) if path.starts_with("/proc") => true,
            Access::Search(query) => {
                !content().is_ok_and(|bytes| query.selects_any_line(&bytes) == Some(false))
            }
            Access::Source => {
                let is_settings = || match content() {
                    Ok(bytes) => dotenv::parse(&text::decode(&bytes).text)
                        .unread_lines
                        .is_empty(),
                    // A pipe that serves settings must not be opened here.
                    Err(_) => !path.is_file(),
                };
                !matches!(protection.rule.as_str(), "dotenv" | "secret-settings") && !is_settings()
            }
            _ => false,
        };
        Some(ResolvedAccess {
            access: access.clone(),
            path: path.to_owned(),
            route,
            protection,
            exists,
            reveals,
        })
    }

    fn own_links(&self) -> &[(PathBuf, PathBuf)] {
        self.own_links.get_or_init(|| {
            let own = self.context.policy.anchors.own_paths().into_iter();
            own.map(|path| (self.context.disk.real(&path, true), path))
                .filter(|(real, path)| real != path)
                .map(|(real, path)| (path, real))
                .collect()
        })
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// `.env.test` is a file's name wherever it stands; `app.env` or "the .env" may be a module or a message.
fn could_only_be_a_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.contains(' ') && (name.starts_with('.') || !name.ends_with(".env"))
}

/// Compares bytes, since a name that is not UTF-8 would look the same as text.
fn has_unknown_part(path: &Path) -> bool {
    memchr::memmem::find(
        path.as_os_str().as_encoded_bytes(),
        UNKNOWN.encode_utf8(&mut [0; 4]).as_bytes(),
    )
    .is_some()
}
