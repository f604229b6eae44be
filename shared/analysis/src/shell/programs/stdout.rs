//! What a program prints, for when a pipe, a substitution or a redirect uses it.

use hookward_policy::{Model, Role, Trait, listed};

use super::options::Invocation;
use crate::disk::LastLink;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::state::State;
use crate::shell::stream::Piece;
use crate::word::encoding::{LISTED_SECRET, UNKNOWN, unknown, word_from_path};

/// Programs whose output holds all of their input in another form.
const ENCODERS: &str = "base64 base32 xxd od hexdump gzip tr rev paste";

impl Shell<'_> {
    /// Emits the call's output, as far as it can be worked out.
    pub fn emit_output(&mut self, call: &Invocation, state: &State) -> Result<()> {
        if self.stdout.is_none() {
            return Ok(());
        }
        if listed(ENCODERS, &call.name) && self.holds_environment(&self.stdin.clone())? {
            self.emit_line(LISTED_SECRET);
        }
        let operands: Vec<_> = call
            .values(Role::Text)
            .chain(call.values(Role::List))
            .collect();
        if matches!(call.row.model, Model::Basename | Model::Dirname)
            && operands.iter().any(|name| self.discovered.contains(*name))
        {
            self.omitted.get_mut().names_edited = true;
        }
        match (call.row.model, operands.as_slice()) {
            (Model::Basename, [path, rest @ ..]) => {
                self.emit_line(basename(path, rest.first().copied()))
            }
            (Model::Dirname, [path]) if !path.ends_with(UNKNOWN) => self.emit_line(dirname(path)),
            (Model::Realpath, paths) => {
                for path in paths {
                    let real = self.disk.resolve(&state.path(path), LastLink::Follow);
                    self.emit_line(&word_from_path(real));
                }
            }
            (Model::Scratch, _) => {
                let path = self.scratch_path();
                self.emit_line(&path);
            }
            (Model::Toplevel, _) => self.emit_git_folder(call.arguments, state),
            (_, [format]) if call.name == "date" => self.emit_line(&timestamp(format)),
            _ if call.has(Trait::Summarises) => self.emit_unknown(),
            _ if call.has(Trait::Lists) => self.emit_listing(call, state)?,
            _ if call.has(Trait::PassesLines) => self.emit_input_lines(call, state)?,
            _ => self.emit_unknown(),
        }
        Ok(())
    }

    /// Emits the call's input: all of it as `cat` does, or some of its lines as `head` does.
    fn emit_input_lines(&mut self, call: &Invocation, state: &State) -> Result<()> {
        for file in call.values_or(Role::Read, "-") {
            let stream = self.file_stream(state, file);
            if call.has(Trait::Contents) {
                self.emit_stream(stream)?;
            } else {
                self.emit(Piece::Lines(stream, None));
            }
        }
        Ok(())
    }
}

/// Returns a word with the shape of what `date` prints, if the format gives only digits and dashes.
/// Then a dated backup can be judged by its name.
fn timestamp(format: &str) -> String {
    let fields = format.strip_prefix("+%").unwrap_or_default().split('%');
    let is_numeric = |field: &str| {
        let rest = field.strip_prefix(['Y', 'y', 'm', 'd', 'H', 'M', 'S', 's', 'F', 'j']);
        rest.is_some_and(|rest| rest.chars().all(|c| "-_T".contains(c)))
    };
    let shape = |field: &str| is_numeric(field).then(|| format!("0{}", &field[1..]));
    fields
        .map(shape)
        .collect::<Option<_>>()
        .unwrap_or_else(unknown)
}

fn basename<'a>(path: &'a str, suffix: Option<&str>) -> &'a str {
    let split = path.trim_end_matches('/').rsplit_once('/');
    let name = split.map_or(path, |(_, name)| name);
    suffix
        .and_then(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

fn dirname(path: &str) -> &str {
    let split = path.trim_end_matches('/').rsplit_once('/');
    split.map_or(".", |(folder, _)| folder)
}
