//! Turns a program's options into the selection of files that it takes under a folder.

use hookward_policy::{Model, Role, Trait};

use super::options::Invocation;
use crate::disk::IgnoreRules;
use crate::disk::selection::{
    Applies, Filter, FilterAction, FilterStyle, Ignored, Links, Selection, Tracked,
};
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::FileText;

/// Compiling a glob costs about as much as this many steps.
const STEPS_PER_GLOB: usize = 32;

impl Shell<'_> {
    /// Returns the selection that a call's switches and filters make.
    pub fn selection(&mut self, call: &Invocation, state: &State) -> Result<Selection> {
        let mut selection = selection_of_switches(call);
        for (role, value) in call.all() {
            match role {
                // What `git clean -X -e PATTERN` matches counts as ignored, so it is deleted too.
                Role::Exclude if call.has(Trait::OnlyIgnored) => {
                    self.disk.expect_more_ignore_rules()
                }
                Role::ExcludeFrom => {
                    let list = self.text_of(&self.file_stream(state, value), FileText::Words)?;
                    for line in list.lines() {
                        add_option(&mut selection, call, Role::Exclude, line);
                    }
                }
                Role::Glob => {
                    self.steps.spend(STEPS_PER_GLOB)?;
                    selection.add_glob(value);
                }
                _ => add_option(&mut selection, call, role, value),
            }
        }
        self.steps
            .spend(selection.filters.len() * call.all().count())?;
        if call.has(Trait::FirstMatchWins) {
            selection.filters.reverse();
        }
        Ok(selection)
    }
}

fn selection_of_switches(call: &Invocation) -> Selection {
    // ripgrep's `-u` turns off ignore rules, and `-uu` takes hidden files too.
    let unrestricted = call.count(Trait::Unrestricted);
    let ignored = if call.has(Trait::OnlyIgnored) {
        Ignored::Only
    } else if call.has(Trait::HonoursIgnore) && !call.has(Trait::NoIgnore) && unrestricted == 0 {
        Ignored::Skipped
    } else {
        Ignored::Taken
    };
    Selection {
        style: filter_style(call),
        skip_hidden: call.has(Trait::SkipsHidden) && !call.has(Trait::Hidden) && unrestricted < 2,
        links: links(call),
        max_depth: (call.has(Trait::Shallow) && !call.has(Trait::Recursive)).then_some(1),
        ignored,
        ignore_rules: if call.has(Trait::RipgrepRules) {
            IgnoreRules::Ripgrep
        } else {
            IgnoreRules::Git
        },
        tracked: tracked(call),
        ..Selection::default()
    }
}

fn filter_style(call: &Invocation) -> FilterStyle {
    if call.has(Trait::FiltersNames) {
        FilterStyle::Names
    } else if call.has(Trait::FiltersTails) {
        FilterStyle::Tails
    } else if call.has(Trait::FiltersPaths) {
        FilterStyle::Paths
    } else {
        FilterStyle::Gitignore
    }
}

fn links(call: &Invocation) -> Links {
    if call.has(Trait::Follows) {
        Links::FollowAll
    } else if call.row.model == Model::Search || call.has(Trait::Lists) {
        Links::FollowOperand
    } else {
        Links::FollowNone
    }
}

fn tracked(call: &Invocation) -> Tracked {
    if call.has(Trait::OnlyUntracked) {
        Tracked::Not
    } else if call.has(Trait::OnlyTracked) && !call.has(Trait::Untracked) {
        Tracked::Only
    } else {
        Tracked::Either
    }
}

/// Narrows the selection by one value, if its role has to do with selecting.
fn add_option(selection: &mut Selection, call: &Invocation, role: Role, value: &str) {
    use FilterAction::{Exclude, Include};
    // grep has an option of its own for folders.
    let is_grep = call.row.model == Model::Search && selection.style == FilterStyle::Names;
    let applies = if is_grep {
        Applies::Files
    } else {
        Applies::Both
    };
    let filters = &mut selection.filters;
    match role {
        Role::Include => {
            let is_first = filters
                .iter()
                .all(|filter| filter.applies == Applies::Folders);
            selection.only_included |= is_first && !call.has(Trait::RemotePaths);
            filters.push(Filter::new(Include, value, applies));
        }
        Role::Exclude => filters.push(Filter::new(Exclude, value, applies)),
        Role::ExcludeFolder => filters.push(Filter::new(Exclude, value, Applies::Folders)),
        Role::Filter if value.ends_with(" .gitignore") => selection.ignored = Ignored::Skipped,
        Role::Filter => match value.split_once(' ') {
            Some(("+" | "include", glob)) => filters.push(Filter::new(Include, glob, applies)),
            Some(("-" | "exclude", glob)) => filters.push(Filter::new(Exclude, glob, applies)),
            _ => {}
        },
        Role::Type => selection.types.extend(Selection::globs_of_type(value)),
        Role::TypeNot => {
            for glob in Selection::globs_of_type(value) {
                filters.push(Filter::new(Exclude, &glob, Applies::Files));
            }
        }
        Role::Extension => selection
            .types
            .push(format!("*.{}", value.trim_start_matches('.'))),
        Role::Depth => selection.max_depth = max_depth(call, value),
        Role::Revision | Role::Read | Role::Source | Role::Delete if call.is_git_subcommand() => {
            if let Some(glob) = super::git::excluded_by(value) {
                selection.style = FilterStyle::Tails;
                filters.push(Filter::new(Exclude, glob, applies));
            }
        }
        _ => {}
    }
}

fn max_depth(call: &Invocation, value: &str) -> Option<usize> {
    match value.parse::<usize>() {
        // git counts from 0.
        Ok(depth) if call.name == "git grep" => Some(depth.saturating_add(1)),
        Ok(depth) => Some(depth),
        Err(_) => None,
    }
}
