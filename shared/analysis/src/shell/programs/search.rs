//! grep and its like.

use std::rc::Rc;

use hookward_policy::{Role, Trait};

use super::listing::{Listing, Test};
use super::options::Invocation;
use crate::disk::{Kind, LastLink, Presence};
use crate::effect::Access;
use crate::effect::search::{Query, Syntax};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::{Piece, Stream};

pub fn query(call: &Invocation) -> Query {
    Query {
        patterns: call.values(Role::Pattern).map(str::to_owned).collect(),
        syntax: match () {
            () if call.has(Trait::Fixed) => Syntax::Fixed,
            () if call.has(Trait::Extended) => Syntax::Extended,
            () => Syntax::Basic,
        },
        ignore_case: call.has(Trait::IgnoreCase),
        invert: call.has(Trait::Invert),
        whole_word: call.has(Trait::WholeWord),
        whole_line: call.has(Trait::WholeLine),
        unpredictable: call.has(Trait::Unpredictable)
            || call.values(Role::PatternFile).next().is_some(),
        ..Query::default()
    }
}

impl Shell<'_> {
    pub fn search(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let query = Rc::new(query(call));
        let selection = self.selection(call, state)?;
        let on_reach = if call.has(Trait::NamesOnly) {
            Access::Count
        } else {
            Access::Search(Rc::clone(&query))
        };
        let on_reach = if call.has(Trait::DefaultsToCwd) {
            Access::List
        } else {
            on_reach
        };
        call.values(Role::PatternFile)
            .for_each(|file| self.touch(Access::Read, state, file));
        let mut operands: Vec<_> = call
            .values(Role::Read)
            .filter(|operand| super::git::excluded_by(operand).is_none())
            .collect();
        // ripgrep searches its input if it has any; grep -r and git grep never do.
        let piped = call.has(Trait::RipgrepRules)
            && !matches!(self.stdin, Stream::Terminal)
            && self.stdin.literal_text().all(|text| !text.is_empty());
        let names_revisions = call.has(Trait::OnlyTracked)
            && operands.iter().all(|operand| {
                !operand.contains(['*', '/', '.'])
                    && !self.disk.exists(&state.path(operand), LastLink::Follow)
            });
        if call.has(Trait::Recursive) && ((operands.is_empty() && !piped) || names_revisions) {
            operands.push(".");
        }
        for operand in &operands {
            let path = state.path(operand);
            // What cannot be examined may be a folder, which the command could enter under `sudo`.
            let may_be_folder = || {
                call.has(Trait::Recursive)
                    && matches!(
                        self.disk.presence(&path, LastLink::Follow),
                        Presence::Unknown
                    )
            };
            let is_folder = self.is_folder(&path)
                || may_be_folder()
                || (call.has(Trait::OnlyTracked) && operand.contains(['*', ':']));
            if is_folder {
                self.touch_tree(on_reach.clone(), call, state, operand, &selection);
            } else if !selection.drops_operand(operand, Kind::File) {
                // Naming a secret is reading it. Reaching one is judged by what would be shown.
                let reached = self.discovered.contains(*operand) || call.has(Trait::DefaultsToCwd);
                self.touch(
                    if reached {
                        on_reach.clone()
                    } else {
                        Access::Read
                    },
                    state,
                    operand,
                );
            }
            match (call.has(Trait::Lists), is_folder) {
                (true, true) => {
                    let test = if call.has(Trait::DefaultsToCwd) {
                        Test::Files
                    } else {
                        Test::Containing(Rc::clone(&query))
                    };
                    self.emit(Piece::Listing(Rc::new(Listing::new(
                        state,
                        operand,
                        selection.clone(),
                        test,
                    ))));
                }
                (true, false) if self.stdout.is_some() && self.may_contain(&path, &query) => {
                    self.emit_line(operand)
                }
                _ => {}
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
}
