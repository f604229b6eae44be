//! `chmod`, whose mode decides whether it exposes a file or locks its owner out.

use std::rc::Rc;

use hookward_policy::{Role, Trait};

use super::options::Invocation;
use crate::disk::selection::{Links, Selection};
use crate::effect::{Access, Effect};
use crate::shell::Shell;
use crate::shell::state::State;

/// What a mode does to access.
#[derive(Debug, Default, PartialEq, Eq)]
struct ModeChange {
    /// The owner could no longer list or enter a folder with this mode.
    closes_folder: bool,
    /// The group or others could read or write.
    opens_to_others: bool,
}

impl Shell<'_> {
    /// Runs `chmod`.
    pub fn chmod(&mut self, call: &Invocation, state: &State) {
        let mut mode = call.value(Role::Mode).unwrap_or_default();
        let mut files: Vec<_> = call.values(Role::Restrict).collect();
        // `-x` and `-r` are modes that were read as options, which left a file in the mode's place.
        if !is_mode(mode) {
            files.insert(0, mode);
            mode = "u-r";
        }
        let change = ModeChange::of(mode);
        let everything = Rc::new(Selection {
            links: Links::FollowOperand,
            ..Selection::default()
        });
        for file in files {
            let path = state.path(file);
            self.plan_chmod(&path);
            let effect = if change.closes_folder && self.is_folder(&path) {
                Effect::tree(Access::Write, path, Rc::clone(&everything))
            } else if !change.opens_to_others {
                Effect::file(Access::Restrict, path)
            } else if call.has(Trait::Recursive) {
                Effect::tree(Access::Expose, path, Rc::clone(&everything))
            } else {
                Effect::file(Access::Expose, path)
            };
            self.effects.push(effect);
        }
    }
}

fn is_mode(word: &str) -> bool {
    word.chars().all(|c| "01234567ugoarwxXst+-=,".contains(c))
        && word.contains(|c: char| !c.is_alphabetic())
}

impl ModeChange {
    fn of(mode: &str) -> Self {
        if let Ok(bits) = u32::from_str_radix(mode, 8) {
            return Self {
                closes_folder: bits & 0o500 != 0o500,
                opens_to_others: bits & 0o066 != 0,
            };
        }
        let mut total = Self::default();
        for clause in mode.split(',') {
            let (who, change) = clause.split_at(clause.find(['+', '-', '=']).unwrap_or(0));
            let is_for_owner = who.is_empty() || who.contains(['u', 'a']);
            let is_for_others = who.is_empty() || who.contains(['g', 'o', 'a']);
            let takes_away = (change.starts_with('-') && change.contains(['r', 'x']))
                || (change.starts_with('=') && !change.contains('r'));
            let grants = !change.starts_with('-') && change.contains(['r', 'w', 'u']);
            total.closes_folder |= is_for_owner && takes_away;
            total.opens_to_others |= is_for_others && grants;
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn octal_and_symbolic_modes_are_read() {
        for (mode, closes_folder, opens_to_others) in [
            ("700", false, false),
            ("644", true, true),
            ("+x", false, false),
            ("u-x,g+r", true, true),
            ("go-rwx", false, false),
            ("o=u", false, true),
        ] {
            assert_eq!(
                ModeChange::of(mode),
                ModeChange {
                    closes_folder,
                    opens_to_others
                },
                "{mode}"
            );
        }
    }
}
