//! Programs that copy, move and link.

use std::path::PathBuf;
use std::rc::Rc;

use hookward_policy::{Role, Trait};
use path_clean::PathClean;

use super::options::Invocation;
use crate::disk::LastLink;
use crate::disk::selection::Selection;
use crate::effect::{Access, Effect, FileEffect, Reach};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::word::FilePath;
use crate::word::encoding::path_of_word;

impl Shell<'_> {
    pub fn copy(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let sources: Vec<_> = call.values(Role::Source).collect();
        if sources.is_empty() || call.changes_nothing() {
            return Ok(());
        }
        let selection = self.selection(call, state)?;
        let folder = call.values(Role::TargetFolder).next();
        let implied = (call.row.operands.list.contains(&Role::Target)
            && call.has(Trait::DefaultsToCwd))
        .then_some(".");
        let target = folder
            .or(call.values(Role::Target).next())
            .or(implied)
            .filter(|target| *target != "-" && remote(call, target).is_none());
        for source in &sources {
            let elsewhere = remote(call, source);
            if let Some(path) = elsewhere {
                self.touch(Access::Read, &state.elsewhere(), path);
            } else if !call.has(Trait::Symbolic) {
                let only_renames = call.row.always.contains(&Trait::Moves);
                self.touch_tree(
                    if only_renames {
                        Access::Delete
                    } else {
                        Access::Read
                    },
                    call,
                    state,
                    source,
                    &selection,
                );
                if call.has(Trait::Moves) && !only_renames {
                    self.touch_tree(Access::Delete, call, state, source, &selection);
                }
            }
            if let Some(target) = target {
                let into_folder = folder.is_some() || sources.len() > 1 || target.ends_with('/');
                let destination = self.destination(
                    call,
                    state,
                    elsewhere.unwrap_or(source),
                    target,
                    into_folder,
                );
                self.fill(
                    call,
                    state,
                    elsewhere.is_none().then_some(source),
                    destination,
                    &selection,
                )?;
            }
        }
        Ok(())
    }

    fn destination(
        &self,
        call: &Invocation,
        state: &State,
        source: &str,
        target: &str,
        into_folder: bool,
    ) -> PathBuf {
        let target = state.path(target);
        let contents = source.ends_with("/.")
            || (source.ends_with('/') && call.has(Trait::SlashMeansContents))
            || (call.has(Trait::CopiesContents) && self.is_folder(&state.path(source)));
        let replaces_target = call.has(Trait::NoTargetFolder)
            && !(call.has(Trait::Symbolic)
                && self.disk.presence(&target, LastLink::Keep).is_folder());
        match path_of_word(source).file_name() {
            Some(name)
                if !contents && !replaces_target && (into_folder || self.is_folder(&target)) =>
            {
                target.join(name)
            }
            _ => target,
        }
    }

    /// What arrives at the destination. `source` is `None` for a file from elsewhere.
    fn fill(
        &mut self,
        call: &Invocation,
        state: &State,
        source: Option<&str>,
        destination: PathBuf,
        selection: &Selection,
    ) -> Result<()> {
        let links = call.has(Trait::Symbolic);
        let access = match () {
            () if call.has(Trait::NoClobber) => Access::Create,
            () if links || call.has(Trait::Moves) => Access::Replace,
            () => Access::Write,
        };
        let start = self.effects.len();
        self.effects
            .push(Effect::file(access.clone(), destination.clone()));
        if let Some(source) = source.filter(|_| !links) {
            self.note_text(start, &self.file_stream(state, source), false)?;
        }
        if call.has(Trait::Mirrors) {
            self.effects.push(Effect::tree(
                Access::Delete,
                destination.clone(),
                Rc::new(selection.clone()),
            ));
        }
        let Some(typed) = source else { return Ok(()) };
        let source = if links {
            destination
                .parent()
                .unwrap_or(&destination)
                .join(path_of_word(typed))
        } else {
            state.path(typed)
        };
        // What the call itself wrote under the source is not on the disk yet.
        let from = source.clean();
        #[expect(
            clippy::disallowed_methods,
            reason = "the first path outside the source ends the range"
        )]
        let planned = self
            .written
            .range(from.clone()..)
            .map_while(|(path, text)| {
                Some((
                    destination.join(path.strip_prefix(&from).ok()?).clean(),
                    text.clone(),
                ))
            });
        for (path, text) in planned.collect::<Vec<_>>() {
            self.steps.spend(1)?;
            self.effects
                .push(Effect::file(access.clone(), path.clone()));
            self.note_text(self.effects.len() - 1, &text, false)?;
            self.written.insert(path, text);
        }
        if (links || call.has(Trait::Recursive)) && self.is_folder(&source) {
            self.made_folders.insert(destination.clean());
            let reach = Reach::Mirror {
                source: FilePath::new(source),
                selection: Rc::new(Selection {
                    prefix: typed.to_owned(),
                    ..selection.clone()
                }),
            };
            self.effects.push(Effect::File(FileEffect {
                access,
                path: FilePath::new(destination.clone()),
                reach,
                change: None,
            }));
        } else if !links
            && call.has(Trait::Recursive)
            && let Ok(Some(target)) = self.disk.link_target(&source)
        {
            // A link is moved or copied as a link.
            self.disk.plan_link(&destination, target);
        }
        if links {
            self.disk
                .plan_link(&destination, path_of_word(typed).into_owned());
        }
        Ok(())
    }
}

/// The path within `host:path` or `scheme://bucket/path`.
fn remote<'t>(call: &Invocation, operand: &'t str) -> Option<&'t str> {
    let (host, path) = operand.split_once(':')?;
    (call.has(Trait::RemotePaths) && !host.contains('/')).then_some(path)
}
