//! Programs that apply a patch: the files that it names are the ones that change.

use hookward_policy::Role;

use super::options::Invocation;
use crate::effect::{Access, Effect, patch};
use crate::limits::Result;
use crate::shell::output::{Escapes, unescaped_as};
use crate::shell::state::State;
use crate::shell::stream::FileText;
use crate::shell::{Shell, too_large};
use crate::word::encoding::{TOO_LARGE, has_unknown};

const FILE_HEADERS: [&str; 4] = ["+++ ", "--- ", "rename from ", "rename to "];

impl Shell<'_> {
    /// Runs Codex's `apply_patch`.
    pub fn codex_patch(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let text = match call.value(Role::Text) {
            Some(text) => text.to_owned(),
            None => self.stdin_text(FileText::Names)?,
        };
        if text.contains(TOO_LARGE) {
            return Err(too_large());
        }
        let is_partial = has_unknown(&text);
        for mut effect in patch::effects(&text, &state.cwd) {
            if is_partial && let Effect::File(file) = &mut effect {
                file.change = None;
            }
            self.effects.push(effect);
        }
        Ok(())
    }

    /// Runs `patch` or `git apply`.
    pub fn unified_diff(&mut self, call: &Invocation, state: &State) -> Result<()> {
        self.record_operands(call, state)?;
        for file in call.values_or(Role::Source, "-") {
            self.record_access(Access::Read, state, file);
            let text = self.text_of(&self.file_stream(state, file), FileText::Names)?;
            if call.changes_nothing() {
                continue;
            }
            if text.contains(TOO_LARGE) {
                return Err(too_large());
            }
            if has_unknown(&text) {
                self.add_unknown_files(state);
            }
            for path in text.lines().filter_map(path_in_header) {
                self.record_access(Access::Write, state, &path);
            }
        }
        Ok(())
    }
}

/// Returns the path that a line of a unified diff names, if it is a header.
fn path_in_header(line: &str) -> Option<String> {
    let header = FILE_HEADERS
        .iter()
        .find_map(|mark| line.strip_prefix(mark))?;
    let name = header.split('\t').next().unwrap_or(header);
    // git writes a name with unusual bytes in quotes, with escapes.
    let path = unescaped_as(name.trim_matches('"'), Escapes::Bytes);
    let unprefixed = path.strip_prefix("a/").or(path.strip_prefix("b/"));
    Some(unprefixed.unwrap_or(&path).to_owned())
}
