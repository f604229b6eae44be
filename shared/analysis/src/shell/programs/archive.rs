//! tar and unzip, whose operands mean different things when packing and unpacking.

use hookward_policy::{Role, Trait};

use super::options::Invocation;
use crate::effect::Access;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::FileText;

impl Shell<'_> {
    pub fn archive(&mut self, call: &Invocation, mut state: State) -> Result<()> {
        let selection = self.selection(call, &state)?;
        let (lists, extracts) = (call.has(Trait::NamesOnly), call.has(Trait::Extracts));
        for file in call.values(Role::Archive) {
            self.touch(
                if lists || extracts {
                    Access::Read
                } else {
                    Access::Write
                },
                &state,
                file,
            );
        }
        if lists {
            return Ok(());
        }
        if extracts {
            call.values(Role::Chdir)
                .for_each(|folder| state.cwd = state.path(folder));
            // Which files an archive holds is known only for the members that are named.
            let access = if call.has(Trait::Contents) {
                Access::History
            } else {
                Access::Write
            };
            call.values(Role::Read)
                .for_each(|member| self.touch(access.clone(), &state, member));
            self.touch(Access::Create, &state, ".");
            if !call.has(Trait::Contents) {
                self.add_unknown_files(&state);
            }
            return Ok(());
        }
        for (role, value) in call.all() {
            let members = match role {
                Role::Chdir => {
                    state.cwd = state.path(value);
                    continue;
                }
                Role::Read => value.to_owned(),
                Role::Source => {
                    self.touch(Access::Read, &state, value);
                    self.text_of(&self.file_stream(&state, value), FileText::Names)?
                }
                _ => continue,
            };
            for member in members.lines() {
                self.steps.spend(1)?;
                if call.has(Trait::Shallow) {
                    self.touch(Access::Read, &state, member);
                    continue;
                }
                self.touch_tree(Access::Read, call, &state, member, &selection);
                if call.has(Trait::Moves) {
                    self.touch_tree(Access::Delete, call, &state, member, &selection);
                }
            }
        }
        Ok(())
    }
}
