//! Runs grep or ripgrep on secret files, on a stream that came from one, or on a folder whose
//! matches go on to another filter.

use std::rc::Rc;

use hookward_policy::Trait;

use crate::disk::survey::survey;
use crate::disk::{Kind, LastLink};
use crate::effect::search::Query;
use crate::effect::{Access, Effect, Reach};
use crate::filter::{Grep, Run, search_reveals};
use crate::limits::{JUDGED_FILE_BYTES, Result};
use crate::shell::Shell;
use crate::shell::programs::Invocation;
use crate::shell::state::State;
use crate::shell::stream::Piece;
use crate::word::encoding::{has_secret, has_unknown, path_has_unknown, word_from_path};

/// One call of a search.
pub struct Search<'c> {
    pub call: &'c Invocation<'c>,
    pub query: &'c Rc<Query>,
    /// Whether it names several files, or a folder.
    pub has_several_files: bool,
}

impl Shell<'_> {
    /// Searches one operand if it is secret, or holds what came from a secret. Tells whether it did.
    pub fn search_followed(
        &mut self,
        search: &Search,
        operand: &str,
        state: &State,
    ) -> Result<bool> {
        let Search { call, query, .. } = search;
        if !self.follows_values(state) || !self.any_is_followed([operand].into_iter(), state)? {
            return Ok(false);
        }
        let Some(grep) = understood(call) else {
            return Ok(false);
        };
        let stream = self.open_input(state, operand)?;
        let text = self.masked_text_of(&stream)?;
        let name = if operand == "-" {
            "(standard input)"
        } else {
            operand
        };
        let prefix = grep.prefix(name, search.has_several_files);
        let output = self.run_on_masked(&call.name, |run| prefix.print(query, &text, run))?;
        if call.has(Trait::Lists) {
            self.emit_line(operand);
        } else if call.has(Trait::NamesOnly) {
            self.emit_unknown();
        } else {
            self.output(Piece::Masked(output), &call.name, state);
        }
        Ok(true)
    }

    /// Takes the search of a folder that was just recorded, and emits the lines that it finds in
    /// secret files instead, so that what follows decides whether they are shown. `start` is what
    /// the program puts before the name of each file.
    pub fn follow_folder_search(
        &mut self,
        search: &Search,
        start: &str,
        state: &State,
    ) -> Result<()> {
        let is_followed = self.stdout.is_some()
            && self.follows_values(state)
            && !self.has_transferred
            && !state.elevated
            && !search.call.has(Trait::NamesOnly);
        let Some(grep) = is_followed.then(|| understood(search.call)).flatten() else {
            return Ok(());
        };
        let Some(effect @ Effect::File(file)) = &self.effects.last().cloned() else {
            return Ok(());
        };
        let (Access::Search(_), Reach::Tree(selection)) = (&file.access, &file.reach) else {
            return Ok(());
        };
        let root = self
            .disk
            .resolve(file.path.with_placeholders(), LastLink::Follow);
        if path_has_unknown(&root) || root.starts_with("/proc") || root.parent().is_none() {
            return Ok(());
        }
        let mut reached = Vec::new();
        survey(
            self.session.workspace,
            &root,
            &root,
            selection,
            &mut |found| {
                if found.kind != Kind::Link {
                    reached.push((found.path.clone(), word_from_path(&found.relative)));
                }
                false
            },
        )?;
        let mut output = String::new();
        for (path, relative) in reached {
            if !self.is_secret(&path) {
                continue;
            }
            let (Some(layout), Ok(Some(bytes))) =
                (self.layout(&path), self.disk.read(&path, JUDGED_FILE_BYTES))
            else {
                return Ok(());
            };
            if !search_reveals(search.query, &bytes, layout) {
                continue;
            }
            let sources = self.sources.get_mut();
            let text = sources.search_masker(&path, effect).bytes(&bytes, layout);
            let mut run = Run::new(&mut sources.secrets);
            let prefix = grep.prefix(&format!("{start}{relative}"), true);
            output += &prefix.print(search.query, &text, &mut run);
            if has_secret(&run.tested) {
                return Ok(());
            }
        }
        self.bytes.spend(output.len())?;
        if let Some(Effect::File(file)) = self.effects.last_mut() {
            file.access = Access::Count;
        }
        if !output.is_empty() {
            self.emit(Piece::Masked(output));
        }
        Ok(())
    }
}

fn understood(call: &Invocation) -> Option<Grep> {
    let is_known = !call.arguments.iter().any(|word| has_unknown(word));
    is_known.then(|| Grep::parse(&call.name, call.arguments))?
}
