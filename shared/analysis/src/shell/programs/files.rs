//! Operands that name files and folders.

use std::rc::Rc;

use hookward_policy::{Model, Role, Trait};

use super::options::Invocation;
use crate::disk::selection::{
    Applies, Filter, FilterAction, FilterStyle, Ignored, Links, Selection, Tracked,
};
use crate::disk::{IgnoreRules, Kind};
use crate::effect::{Access, Effect};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::FileText;

/// Compiling a glob costs about as much as this many steps.
const STEPS_PER_GLOB: usize = 32;

impl Shell<'_> {
    pub fn touch_operands(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let selection = self.selection(call, state)?;
        let changes = !call.changes_nothing();
        let hidden = call.has(Trait::NamesOnly) && !call.has(Trait::Contents);
        let mut named = false;
        for (role, value) in call.all() {
            named |= matches!(role, Role::Read | Role::Delete | Role::Source);
            match role {
                Role::Read | Role::Revision if hidden && !value.contains(':') => {
                    self.touch(Access::List, state, value)
                }
                Role::Read => self.touch_tree(Access::Read, call, state, value, &selection),
                Role::Guess => self.guess(state, value),
                Role::Revision => self.revision(call, state, value),
                Role::PatternFile | Role::Edit => self.touch(Access::Read, state, value),
                Role::Write
                    if changes && call.has(Trait::PassesLines) && !call.has(Trait::Filter) =>
                {
                    self.write_file(state, value, self.stdin.clone(), call.has(Trait::Appends))?;
                }
                Role::Write if changes => self.touch(Access::Write, state, value),
                Role::Create => {
                    self.touch(Access::Create, state, value);
                    self.made_folders.extend(
                        call.has(Trait::MakesFolder)
                            .then(|| path_clean::clean(state.path(value))),
                    );
                }
                Role::Delete if changes => {
                    self.touch_tree(Access::Delete, call, state, value, &selection)
                }
                Role::Restrict => {
                    self.plan_chmod(&state.path(value));
                    self.touch(Access::Restrict, state, value);
                }
                Role::List => self.touch(Access::List, state, value),
                Role::Consume | Role::Load => self.touch(Access::Consume, state, value),
                Role::Upload => {
                    let file = value
                        .split_once(['@', '<'])
                        .filter(|(name, _)| !name.contains([' ', '{', '"', '/']));
                    self.touch(
                        Access::Read,
                        state,
                        file.and_then(|(_, file)| file.split(';').next())
                            .unwrap_or_default()
                            .trim_matches('"'),
                    );
                }
                Role::Url => self.touch(
                    Access::Read,
                    state,
                    &crate::effect::file_url_path(value).unwrap_or_default(),
                ),
                _ => {}
            }
            if changes
                && (role == Role::Edit
                    || (matches!(role, Role::Read | Role::Guess) && call.has(Trait::InPlace)))
            {
                self.touch(Access::Write, state, value);
            }
            if role == Role::Read && call.has(Trait::Moves) {
                self.touch_tree(Access::Delete, call, state, value, &selection);
            }
        }
        if !named && changes && call.has(Trait::DefaultsToCwd) && !call.has(Trait::Lists) {
            let deletes = call.row.operands.list.contains(&Role::Delete);
            self.touch_tree(
                if deletes {
                    Access::Delete
                } else {
                    Access::Read
                },
                call,
                state,
                ".",
                &selection,
            );
        }
        if call.has(Trait::NamesOnStdin) {
            self.stdin_text(FileText::Names)?
                .lines()
                .for_each(|name| self.touch(Access::Read, state, name));
        }
        Ok(())
    }

    /// A folder stands for the files under it, if the program goes into folders.
    pub fn touch_tree(
        &mut self,
        access: Access,
        call: &Invocation,
        state: &State,
        typed: &str,
        selection: &Selection,
    ) {
        if !call.has(Trait::Recursive) && !call.has(Trait::Shallow) {
            return self.touch(access, state, typed);
        }
        if call.name.starts_with("git ") {
            return self.touch_pathspec(access, state, typed, selection);
        }
        for typed in self.names_in(typed) {
            let path = state.path(typed);
            if selection.filters.is_empty()
                || !selection.drops_operand(
                    typed,
                    if self.disk.is_folder(&path) {
                        Kind::Folder
                    } else {
                        Kind::File
                    },
                )
            {
                // Only filters look at the prefix; without it, equal walks are shared.
                let prefix = if selection.filters.is_empty() {
                    String::new()
                } else {
                    typed.to_owned()
                };
                self.effects.push(Effect::tree(
                    access.clone(),
                    path,
                    Rc::new(Selection {
                        prefix,
                        ..selection.clone()
                    }),
                ));
            }
        }
    }

    pub fn selection(&mut self, call: &Invocation, state: &State) -> Result<Selection> {
        let unrestricted = call.count(Trait::Unrestricted);
        let honours =
            call.has(Trait::HonoursIgnore) && !call.has(Trait::NoIgnore) && unrestricted == 0;
        let styles = [
            (Trait::FiltersNames, FilterStyle::Names),
            (Trait::FiltersTails, FilterStyle::Tails),
            (Trait::FiltersPaths, FilterStyle::Paths),
        ];
        let mut selection = Selection {
            style: styles
                .into_iter()
                .find(|(wanted, _)| call.has(*wanted))
                .map(|(_, style)| style)
                .unwrap_or_default(),
            skip_hidden: call.has(Trait::SkipsHidden)
                && !call.has(Trait::Hidden)
                && unrestricted < 2,
            links: if call.has(Trait::Follows) {
                Links::FollowAll
            } else if call.row.model == Model::Search || call.has(Trait::Lists) {
                Links::FollowOperand
            } else {
                Links::FollowNone
            },
            max_depth: (call.has(Trait::Shallow) && !call.has(Trait::Recursive)).then_some(1),
            ignored: if call.has(Trait::OnlyIgnored) {
                Ignored::Only
            } else if honours {
                Ignored::Skipped
            } else {
                Ignored::Taken
            },
            ignore_rules: if call.has(Trait::RipgrepRules) {
                IgnoreRules::Ripgrep
            } else {
                IgnoreRules::Git
            },
            tracked: match call.has(Trait::OnlyTracked) && !call.has(Trait::Untracked) {
                _ if call.has(Trait::OnlyUntracked) => Tracked::Not,
                true => Tracked::Only,
                false => Tracked::Either,
            },
            ..Selection::default()
        };
        for (role, value) in call.all() {
            self.add_filter(&mut selection, call, state, role, value)?;
        }
        self.steps
            .spend(selection.filters.len() * call.all().count())?;
        if call.has(Trait::FirstMatchWins) {
            selection.filters.reverse();
        }
        Ok(selection)
    }

    fn add_filter(
        &mut self,
        selection: &mut Selection,
        call: &Invocation,
        state: &State,
        role: Role,
        value: &str,
    ) -> Result<()> {
        let files = if call.row.model == Model::Search && selection.style == FilterStyle::Names {
            Applies::Files
        } else {
            Applies::Both
        };
        let filter = |glob: &str, include, applies| {
            Filter::new(
                if include {
                    FilterAction::Include
                } else {
                    FilterAction::Exclude
                },
                glob,
                applies,
            )
        };
        match role {
            Role::Include => {
                let first = selection
                    .filters
                    .iter()
                    .all(|filter| filter.applies == Applies::Folders);
                selection.only_included |= first && !call.has(Trait::RemotePaths);
                selection.filters.push(filter(value, true, files));
            }
            // What `git clean -X -e PATTERN` matches counts as ignored, so it is deleted too.
            Role::Exclude if call.has(Trait::OnlyIgnored) => self.disk.expect_more_ignore_rules(),
            Role::Exclude => selection.filters.push(filter(value, false, files)),
            Role::ExcludeFolder => selection
                .filters
                .push(filter(value, false, Applies::Folders)),
            Role::ExcludeFrom => {
                let list = self.text_of(&self.file_stream(state, value), FileText::Words)?;
                selection
                    .filters
                    .extend(list.lines().map(|line| filter(line, false, files)));
            }
            Role::Glob => {
                self.steps.spend(STEPS_PER_GLOB)?;
                selection.add_glob(value);
            }
            Role::Filter if value.ends_with(" .gitignore") => selection.ignored = Ignored::Skipped,
            Role::Filter => {
                if let Some((rule @ ("+" | "-" | "include" | "exclude"), glob)) =
                    value.split_once(' ')
                {
                    selection
                        .filters
                        .push(filter(glob, matches!(rule, "+" | "include"), files))
                }
            }
            Role::Type => selection.types.extend(Selection::globs_of_type(value)),
            Role::TypeNot => selection.filters.extend(
                Selection::globs_of_type(value)
                    .iter()
                    .map(|glob| filter(glob, false, Applies::Files)),
            ),
            Role::Extension => selection
                .types
                .push(format!("*.{}", value.trim_start_matches('.'))),
            // git counts from 0.
            Role::Depth => {
                selection.max_depth = match value.parse::<usize>() {
                    Ok(depth) => Some(depth.saturating_add(usize::from(call.name == "git grep"))),
                    Err(_) => None,
                }
            }
            Role::Revision | Role::Read | Role::Source | Role::Delete
                if call.name.starts_with("git ") =>
            {
                if let Some(glob) = super::git::excluded_by(value) {
                    selection.style = FilterStyle::Tails;
                    selection.filters.push(filter(glob, false, files));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn chmod(&mut self, call: &Invocation, state: &State) {
        // `-x` and `-r` are modes, though they look like options.
        let (mode, files): (_, Vec<_>) = match call.values(Role::Mode).next().unwrap_or_default() {
            mode if mode.chars().all(|c| "01234567ugoarwxXst+-=,".contains(c))
                && mode.contains(|c: char| !c.is_alphabetic()) =>
            {
                (mode, call.values(Role::Restrict).collect())
            }
            file => (
                "u-r",
                [file]
                    .into_iter()
                    .chain(call.values(Role::Restrict))
                    .collect(),
            ),
        };
        for file in files {
            self.plan_chmod(&state.path(file));
            let is_folder = self.is_folder(&state.path(file));
            let (locks_owner_out, opens) = mode_meaning(mode, is_folder);
            let everything = || {
                Rc::new(Selection {
                    links: Links::FollowOperand,
                    ..Selection::default()
                })
            };
            self.effects.push(match (locks_owner_out, opens) {
                (true, _) if is_folder => {
                    Effect::tree(Access::Write, state.path(file), everything())
                }
                (_, true) if call.has(Trait::Recursive) => {
                    Effect::tree(Access::Expose, state.path(file), everything())
                }
                (_, true) => Effect::file(Access::Expose, state.path(file)),
                _ => Effect::file(Access::Restrict, state.path(file)),
            });
        }
    }
}

/// Whether a mode shuts the owner out, and whether it lets others read or write.
fn mode_meaning(mode: &str, is_folder: bool) -> (bool, bool) {
    if let Ok(bits) = u32::from_str_radix(mode, 8) {
        let needed = if is_folder { 0o500 } else { 0o400 };
        return (bits & needed != needed, bits & 0o066 != 0);
    }
    mode.split(',')
        .fold((false, false), |(locks, opens), clause| {
            let (who, change) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
            let (owner, others) = (
                who.is_empty() || who.contains(['u', 'a']),
                who.is_empty() || who.contains(['g', 'o', 'a']),
            );
            let takes = (change.starts_with('-') && change.contains(['r', 'x']))
                || (change.starts_with('=') && !change.contains('r'));
            (
                locks || (owner && takes),
                opens || (others && !change.starts_with('-') && change.contains(['r', 'w', 'u'])),
            )
        })
}
