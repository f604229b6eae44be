//! The file names that `find`, `ls`, `grep -l` and their like would print.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_analysis::limits::{JUDGED_FILE_BYTES, Result};
use hookward_policy::{Role, Trait};
use hookward_support::glob;

use super::find::{Action, Expression};
use super::options::Invocation;
use crate::effect::UNKNOWN;
use crate::effect::search::Query;
use crate::repo::walk::{Step, walk};
use crate::repo::{Kind, Selection};
use crate::shell::Shell;
use crate::shell::bytes::word_from_path;
use crate::shell::omitted::MAX_ORDINARY_FILES;
use crate::shell::state::State;
use crate::shell::stream::Piece;
use crate::storage;

pub struct Listing {
    pub root: PathBuf,
    /// What each name starts with.
    pub prefix: String,
    pub selection: Selection,
    pub test: Test,
}

pub enum Test {
    Files,
    FilesAndFolders,
    Containing(Rc<Query>),
    Named {
        query: Rc<Query>,
        glob: bool,
        kind: Option<Kind>,
    },
    Find(Rc<Expression>),
}

impl Listing {
    pub fn new(state: &State, typed: &str, selection: Selection, test: Test) -> Self {
        let prefix = format!("{}/", typed.trim_end_matches('/'));
        Self {
            root: state.path(typed),
            selection: Selection {
                prefix: typed.to_owned(),
                ..selection
            },
            prefix,
            test,
        }
    }
}

impl Shell<'_> {
    /// Every name that a rule could apply to, some of the others, and an unknown one for the rest.
    pub fn list(&mut self, listing: &Listing) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if let Test::Find(expression) = &listing.test {
            let printed = self
                .find_actions(listing, expression)?
                .into_iter()
                .filter(|(action, _)| *action == Action::Print);
            names.extend(printed.map(|(_, name)| name));
        } else {
            let mut ordinary = 0;
            let root = self.context.disk.real(&listing.root, true);
            walk(
                self.context,
                &root,
                &root,
                &listing.selection,
                &mut |entry| {
                    let is_folder = entry.kind == Kind::Folder;
                    let is_ordinary = !entry.is_candidate && !is_folder;
                    if is_ordinary
                        && ordinary >= MAX_ORDINARY_FILES
                        && !self.omitted.borrow().keeps_all
                    {
                        return Ok(Step::Enter);
                    }
                    let path = entry.path();
                    let passes = || match &listing.test {
                        Test::Files => {
                            !(is_folder || (entry.kind == Kind::Link && listing.selection.ripgrep))
                        }
                        Test::Containing(query) => {
                            entry.kind == Kind::File
                                && entry.is_candidate
                                && self.may_contain(&path, query)
                        }
                        Test::Named {
                            kind: Some(kind), ..
                        } if *kind != entry.kind => false,
                        Test::Named { .. } if is_folder && !listing.selection.types.is_empty() => {
                            false
                        }
                        Test::Named {
                            query, glob: true, ..
                        } => query
                            .patterns
                            .iter()
                            .all(|pattern| glob::matches(pattern, entry.name)),
                        Test::Named { query, .. } => {
                            query.selects(entry.name.as_bytes()) != Some(false)
                        }
                        Test::FilesAndFolders | Test::Find(_) => true,
                    };
                    if passes()
                        && (is_folder
                            || listing
                                .selection
                                .takes(&self.context.disk, &path, entry.relative))
                    {
                        ordinary += usize::from(is_ordinary);
                        if !is_ordinary || self.omitted.borrow_mut().keeps(ordinary, || path) {
                            names.push(format!(
                                "{}{}",
                                listing.prefix,
                                word_from_path(entry.relative_path)
                            ));
                        }
                    }
                    Ok(Step::Enter)
                },
            )?;
            names.sort();
        }
        self.steps.spend(names.len())?;
        self.discovered.extend(names.iter().cloned());
        if names.is_empty() || names.len() >= MAX_ORDINARY_FILES {
            names.push(UNKNOWN.to_string());
        }
        Ok(names)
    }

    pub fn may_contain(&self, file: &Path, query: &Query) -> bool {
        match storage::read(file, JUDGED_FILE_BYTES) {
            Ok(text) => {
                self.written.contains_key(file) || query.selects_any_line(&text) != Some(false)
            }
            Err(_) => true,
        }
    }

    /// For `ls` and `git ls-files`.
    pub fn emit_listing(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let selection = self.selection(call, state)?;
        let operands: Vec<_> = call.values(Role::List).collect();
        for typed in if operands.is_empty() {
            vec!["."]
        } else {
            operands
        } {
            let test = if call.has(Trait::Recursive) {
                Test::Files
            } else {
                Test::FilesAndFolders
            };
            let mut listing = Listing::new(state, typed, selection.clone(), test);
            if call.has(Trait::Recursive) && typed.contains('*') {
                listing = Listing::new(
                    state,
                    ".",
                    super::git::matching(&selection, typed),
                    Test::Files,
                );
            } else if call.has(Trait::NoTargetFolder) || !self.is_folder(&listing.root) {
                self.emit_line(typed);
                continue;
            }
            if !call.has(Trait::Recursive) || listing.prefix == "./" {
                listing.prefix.clear();
            }
            self.emit(Piece::Listing(Rc::new(listing)));
        }
        Ok(())
    }
}
