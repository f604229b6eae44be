//! Walking a folder for the files that policy may care about.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use crate::context::Context;
use crate::limits::Result;
use crate::paths::{Found, Kind, Selection, is_dependency_folder};
use crate::project::work_tree_of;

pub struct Entry<'a> {
    /// The folder that holds it, with links resolved.
    pub folder: &'a Path,
    /// From the top of the walk.
    pub relative: &'a str,
    pub name: &'a str,
    pub kind: Kind,
    pub depth: usize,
    /// False only if no rule can apply to it.
    pub notable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Enter,
    Skip,
}

/// The notable files under `root` that the selection takes, judged as if `root` were at `seen_as`.
pub fn survey(context: &Context, root: &Path, seen_as: &Path, selection: &Rc<Selection>) -> Result<Rc<[Found]>> {
    let key = (root.to_owned(), seen_as.to_owned(), Rc::clone(selection));
    if let Some(known) = context.disk.surveys.borrow().get(&key) {
        return Ok(Rc::clone(known));
    }
    let mut found = Vec::new();
    walk(context, root, seen_as, selection, &mut |entry| {
        if entry.kind != Kind::Folder && entry.notable {
            let path = entry.folder.join(entry.name);
            if selection.takes(&context.disk, &path, entry.relative) {
                found.push(Found { path, relative: entry.relative.to_owned(), kind: entry.kind });
            }
        }
        Ok(Step::Enter)
    })?;
    found.sort_by(|a, b| a.relative.cmp(&b.relative));
    let found = Rc::from(found);
    context.disk.surveys.borrow_mut().insert(key, Rc::clone(&found));
    Ok(found)
}

/// Visits every file, and every folder that the selection enters. Dependency folders are visited but not entered.
pub fn walk(
    context: &Context,
    root: &Path,
    seen_as: &Path,
    selection: &Selection,
    visit: &mut dyn FnMut(&Entry) -> Result<Step>,
) -> Result<()> {
    context.disk.start_listing();
    let mut followed = HashSet::from([root.to_owned()]);
    let mut pending = vec![(root.to_owned(), String::new(), 1)];
    while let Some((folder, mut relative, depth)) = pending.pop() {
        let within_depth = selection.max_depth.is_none_or(|most| depth <= most);
        let Some(listing) = within_depth.then(|| fs::read_dir(&folder).ok()).flatten() else { continue };
        let watch = context.policy.watch(&if seen_as == root { folder.clone() } else { seen_as.join(&relative) });
        let folder_length = relative.len();
        for item in listing.flatten() {
            if !context.disk.takes_entry()? {
                return Ok(());
            }
            let (name, Ok(file_type)) = (item.file_name(), item.file_type()) else { continue };
            let name = name.to_string_lossy();
            relative.truncate(folder_length);
            relative.push_str(&name);
            let kind = match file_type.is_symlink() {
                true if !selection.follow_links => Kind::Link,
                true if item.path().is_dir() => Kind::Folder,
                false if file_type.is_dir() => Kind::Folder,
                _ => Kind::File,
            };
            let inside = (kind == Kind::Folder).then(|| item.path());
            if inside.as_ref().is_some_and(|path| !selection.enters(&context.disk, path, &relative)) {
                continue;
            }
            let notable = file_type.is_symlink() || (kind == Kind::File && watch.is_notable(&name));
            let step = visit(&Entry { folder: &folder, relative: &relative, name: &name, kind, depth, notable })?;
            let Some(inside) =
                inside.filter(|path| step == Step::Enter && !holds_nothing_guarded(context, path, &name))
            else {
                continue;
            };
            let real = if file_type.is_symlink() { context.disk.real(&inside, true) } else { inside };
            if !file_type.is_symlink() || followed.insert(real.clone()) {
                pending.push((real, format!("{relative}/"), depth + 1));
            }
        }
    }
    Ok(())
}

fn holds_nothing_guarded(context: &Context, folder: &Path, name: &str) -> bool {
    let in_git = folder.parent().is_some_and(|parent| parent.ends_with(".git"));
    let in_work_tree = || folder.parent().and_then(work_tree_of).is_some();
    (in_git && name != "hooks")
        || (name == "sys" && folder == Path::new("/sys"))
        || (is_dependency_folder(name, true)
            && (is_dependency_folder(name, false) || in_work_tree())
            && !context.policy.mentions_folder(name))
}
