//! grep and its like.

use std::rc::Rc;

use hookward_policy::{Role, Trait};

use super::listing::{Listing, Test};
use super::options::Invocation;
use crate::disk::selection::Selection;
use crate::disk::{Kind, LastLink, Presence};
use crate::effect::Access;
use crate::effect::search::{Query, Syntax};
use crate::filter::Grep;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::flow::Search;
use crate::shell::state::State;
use crate::shell::stream::{Piece, Stream};

/// Returns the query that a call's patterns and switches make.
pub fn query(call: &Invocation) -> Query {
    let syntax = if call.has(Trait::Fixed) {
        Syntax::Fixed
    } else if call.has(Trait::Extended) {
        Syntax::Extended
    } else {
        Syntax::Basic
    };
    let grep = Grep::parse(&call.name, call.arguments);
    // An option that is not understood may print any line of a file that has a match.
    let (lines_before, lines_after) = grep
        .as_ref()
        .map_or((usize::MAX, usize::MAX), |grep| grep.context);
    Query {
        patterns: call.values(Role::Pattern).map(str::to_owned).collect(),
        syntax,
        ignore_case: call.has(Trait::IgnoreCase),
        invert: call.has(Trait::Invert),
        whole_word: call.has(Trait::WholeWord),
        whole_line: call.has(Trait::WholeLine),
        unpredictable: call.has(Trait::Unpredictable) || call.value(Role::PatternFile).is_some(),
        only_matching: grep.as_ref().is_some_and(|grep| grep.only_matching),
        lines_before,
        lines_after,
        ..Query::default()
    }
}

impl Shell<'_> {
    /// Runs a search.
    pub fn search(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let query = Rc::new(query(call));
        let selection = self.selection(call, state)?;
        for file in call.values(Role::PatternFile) {
            self.record_access(Access::Read, state, file);
        }
        let operands = self.search_operands(call, state);
        let search = Search {
            call,
            query: &query,
            has_several_files: operands.len() > 1,
        };
        if operands.is_empty() && self.search_followed(&search, "-", state)? {
            return Ok(());
        }
        let reads_input = |file: &str| !self.names_file(state, file);
        let mut files = operands
            .iter()
            .copied()
            .chain(call.values(Role::PatternFile));
        if operands.is_empty()
            || (!self.secrets_in(&self.stdin)?.is_empty() && files.any(reads_input))
        {
            self.show_stream(&self.stdin.clone(), &call.name)?;
        }
        for operand in &operands {
            if self.may_be_folder(call, state, operand) {
                let effects_before = self.effects.len();
                self.search_folder(call, state, operand, &query, &selection);
                if self.effects.len() == effects_before + 1 {
                    let is_implied = call.value(Role::Read).is_none();
                    let start = format!("{}/", operand.trim_end_matches('/'));
                    self.follow_folder_search(
                        &search,
                        if is_implied { "" } else { &start },
                        state,
                    )?;
                }
            } else if selection.drops_operand(operand, Kind::File)
                || !self.search_followed(&search, operand, state)?
            {
                self.search_file(call, state, operand, &query, &selection);
            } else if operands.len() == 1 {
                return Ok(());
            }
        }
        match operands.as_slice() {
            _ if call.has(Trait::NamesOnly) || call.has(Trait::Summarises) => self.emit_unknown(),
            [] => self.emit(Piece::Lines(self.stdin.clone(), Some(query))),
            [file] => self.emit(Piece::Lines(self.file_stream(state, file), Some(query))),
            _ => self.emit_unknown(),
        }
        Ok(())
    }

    /// Returns the files and folders that are searched. With none, the input is.
    fn search_operands<'c>(&self, call: &'c Invocation, state: &State) -> Vec<&'c str> {
        let mut operands: Vec<_> = call.values(Role::Read).collect();
        operands.retain(|operand| super::git::excluded_by(operand).is_none());
        // ripgrep searches its input if it has any. `grep -r` and `git grep` never do.
        let searches_input = call.has(Trait::RipgrepRules)
            && !matches!(self.stdin, Stream::Terminal)
            && self.stdin.literal_text().all(|text| !text.is_empty());
        let is_revision = |operand: &&str| {
            !operand.contains(['*', '/', '.'])
                && !self.disk.exists(&state.path(operand), LastLink::Follow)
        };
        let names_only_revisions = call.has(Trait::OnlyTracked) && operands.iter().all(is_revision);
        if call.has(Trait::Recursive)
            && ((operands.is_empty() && !searches_input) || names_only_revisions)
        {
            operands.push(".");
        }
        operands
    }

    fn may_be_folder(&self, call: &Invocation, state: &State, operand: &str) -> bool {
        let path = state.path(operand);
        let is_pathspec = call.has(Trait::OnlyTracked) && operand.contains(['*', ':']);
        // What cannot be examined may be a folder that the command could enter under `sudo`.
        let is_closed = || {
            matches!(
                self.disk.presence(&path, LastLink::Follow),
                Presence::Unknown
            )
        };
        is_pathspec || self.is_folder(&path) || (call.has(Trait::Recursive) && is_closed())
    }

    fn search_folder(
        &mut self,
        call: &Invocation,
        state: &State,
        operand: &str,
        query: &Rc<Query>,
        selection: &Selection,
    ) {
        self.record_tree(
            access_to_reached(call, query),
            call,
            state,
            operand,
            selection,
        );
        if call.has(Trait::Lists) {
            let test = if only_lists_files(call) {
                Test::Files
            } else {
                Test::Containing(Rc::clone(query))
            };
            let listing = Listing::new(state, operand, selection.clone(), test);
            self.emit(Piece::Listing(Rc::new(listing)));
        }
    }

    fn search_file(
        &mut self,
        call: &Invocation,
        state: &State,
        operand: &str,
        query: &Rc<Query>,
        selection: &Selection,
    ) {
        if !selection.drops_operand(operand, Kind::File) {
            // Naming a secret counts as reading it. Reaching one is judged by what would be shown.
            let is_reached = self.discovered.contains(operand) || only_lists_files(call);
            let access = if is_reached {
                access_to_reached(call, query)
            } else {
                Access::Read
            };
            self.record_access(access, state, operand);
        }
        if call.has(Trait::Lists)
            && self.stdout.is_some()
            && self.may_contain(&state.path(operand), query)
        {
            self.emit_line(operand);
        }
    }
}

/// Tells whether the call searches nothing, as with `rg --files`.
fn only_lists_files(call: &Invocation) -> bool {
    call.has(Trait::DefaultsToCwd)
}

/// Returns what the search does to a file that it gets to through a folder or a glob.
fn access_to_reached(call: &Invocation, query: &Rc<Query>) -> Access {
    if only_lists_files(call) {
        Access::List
    } else if call.has(Trait::NamesOnly) && !query.guesses_some_value() {
        Access::Count
    } else {
        Access::Search(Rc::clone(query))
    }
}
