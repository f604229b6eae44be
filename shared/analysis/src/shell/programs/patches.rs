//! Programs that apply a patch: the files that it names are the ones that change.

use hookward_policy::Role;

use super::options::Invocation;
use crate::effect::{Access, Effect, patch};
use crate::limits::Result;
use crate::shell::output::{Escapes, unescaped_as};
use crate::shell::state::State;
use crate::shell::stream::FileText;
use crate::shell::{Shell, too_large};
use crate::word::encoding::{TOO_LARGE, UNKNOWN};

impl Shell<'_> {
    pub fn codex_patch(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let text = match call.values(Role::Text).next() {
            Some(text) => text.to_owned(),
            None => self.stdin_text(FileText::Names)?,
        };
        if text.contains(TOO_LARGE) {
            return Err(too_large());
        }
        let mut effects = patch::effects(&text, &state.cwd);
        for effect in effects.iter_mut().filter(|_| text.contains(UNKNOWN)) {
            if let Effect::File(file) = effect {
                file.change = None;
            }
        }
        self.effects.append(&mut effects);
        Ok(())
    }

    pub fn unified_diff(&mut self, call: &Invocation, state: &State) -> Result<()> {
        self.touch_operands(call, state)?;
        let mut files: Vec<_> = call.values(Role::Source).collect();
        if files.is_empty() {
            files.push("-");
        }
        for file in files {
            self.touch(Access::Read, state, file);
            let text = self.text_of(&self.file_stream(state, file), FileText::Names)?;
            if text.contains(TOO_LARGE) && !call.changes_nothing() {
                return Err(too_large());
            }
            if text.contains(UNKNOWN) && !call.changes_nothing() {
                self.add_unknown_files(state);
            }
            let headers = text.lines().filter_map(|line| {
                ["+++ ", "--- ", "rename from ", "rename to "]
                    .iter()
                    .find_map(|mark| line.strip_prefix(mark))
            });
            for header in headers.filter(|_| !call.changes_nothing()) {
                // git writes a name with unusual bytes in quotes, with escapes.
                let name = header.split('\t').next().unwrap_or(header);
                let path = &unescaped_as(name.trim_matches('"'), Escapes::Bytes);
                self.touch(
                    Access::Write,
                    state,
                    path.strip_prefix("a/")
                        .or(path.strip_prefix("b/"))
                        .unwrap_or(path),
                );
            }
        }
        Ok(())
    }
}
