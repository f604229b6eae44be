//! Globs, expanded against the disk.

use std::fs;
use std::path::Path;

use super::Shell;
use super::state::State;
use crate::limits::Result;
use crate::paths::{Kind, Selection, glob};
use crate::walk::{Step, walk};

/// Of the files that no rule can apply to, a glob or a listing keeps this many. It keeps all others.
pub const ORDINARY_FILES_KEPT: usize = 200;

impl Shell<'_> {
    pub fn pathnames(&mut self, pattern: &str, state: &State) -> Result<Vec<String>> {
        self.context.disk.start_listing();
        if pattern.len() > 4096 {
            return Ok(Vec::new());
        }
        let parts: Vec<_> = pattern.split('/').collect();
        // Each is empty or ends in `/`, until the last part is added.
        let mut found = vec![String::new()];
        for (index, part) in parts.iter().enumerate() {
            let last = index + 1 == parts.len();
            let end = if last { "" } else { "/" };
            let (mut next, mut ordinary) = (Vec::new(), 0);
            for folder in &found {
                if !glob::has_wildcard(part) {
                    let typed = format!("{folder}{}{end}", glob::unescaped(part));
                    next.extend((!last || state.path(&typed).symlink_metadata().is_ok()).then_some(typed));
                } else if *part == "**" && !last {
                    next.extend(self.folders_below(folder, state)?);
                } else {
                    let names = self.names_matching(&state.path(folder), part, state.dotglob, last, &mut ordinary)?;
                    next.extend(names.into_iter().map(|name| format!("{folder}{name}{end}")));
                }
            }
            self.steps.spend(next.len())?;
            found = next;
        }
        // The files that the call itself has written are not on the disk yet.
        let absolute = path_clean::clean(Path::new(&glob_escaped(&state.cwd.to_string_lossy())).join(pattern));
        let planned = self.written.keys().map(|path| path.to_string_lossy()).filter(|path| !path.contains("/."));
        self.steps.spend(self.written.len() / 16)?;
        found.extend(planned.filter(|path| glob::matches_path(&absolute.to_string_lossy(), path)).map(String::from));
        self.discovered.extend(found.iter().cloned());
        Ok(found)
    }

    fn names_matching(
        &self,
        folder: &Path,
        pattern: &str,
        dotglob: bool,
        files_too: bool,
        ordinary: &mut usize,
    ) -> Result<Vec<String>> {
        let real = self.context.disk.real(folder, true);
        let Ok(entries) = fs::read_dir(&real) else { return Ok(Vec::new()) };
        let mut watch = None;
        let mut names = Vec::new();
        for entry in entries.flatten() {
            if !self.context.disk.takes_entry()? {
                break;
            }
            let name = entry.file_name().to_string_lossy().into_owned();
            let visible = dotglob
                || !name.starts_with('.')
                || pattern.starts_with('.')
                || pattern.contains("(.")
                || pattern.contains("|.");
            if !visible || !glob::matches_extended(pattern, &name) {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                *ordinary += 1;
                let kept = *ordinary <= ORDINARY_FILES_KEPT
                    || watch.get_or_insert_with(|| self.context.policy.watch(&real)).is_notable(&name);
                if !files_too || !kept {
                    continue;
                }
            }
            names.push(name);
        }
        names.sort();
        Ok(names)
    }

    /// `**/` as zsh reads it, and bash with `globstar`; this takes in what plain bash would match.
    fn folders_below(&self, typed: &str, state: &State) -> Result<Vec<String>> {
        let root = self.context.disk.real(&state.path(typed), true);
        let mut folders = vec![typed.to_owned()];
        walk(
            self.context,
            &root,
            &root,
            &Selection { skip_hidden: !state.dotglob, ..Selection::default() },
            &mut |entry| {
                if entry.kind == Kind::Folder || (entry.kind == Kind::Link && entry.depth == 1) {
                    folders.push(format!("{typed}{}/", entry.relative));
                }
                Ok(Step::Enter)
            },
        )?;
        Ok(folders)
    }
}

fn glob_escaped(text: &str) -> String {
    let mut pattern = String::new();
    glob::push_escaped(&mut pattern, text);
    pattern
}
