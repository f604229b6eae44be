//! Programs that run a command on a list of names: `xargs`, `parallel` and `fd -x`.

use std::rc::Rc;

use hookward_policy::{Role, Trait};

use super::listing::{Listing, NamePattern, Test};
use super::options::Invocation;
use crate::disk::Kind;
use crate::effect::Access;
use crate::limits::Result;
use crate::shell::Shell;
use crate::shell::output::{Escapes, unescaped_as};
use crate::shell::state::State;
use crate::shell::stream::{FileText, Piece, Stream};

impl Shell<'_> {
    /// Runs `xargs` or `parallel`.
    pub fn xargs(&mut self, call: &Invocation, state: &State) -> Result<()> {
        // `parallel` takes its items after `:::`.
        let mut parts = call.command.split(|word| word == ":::");
        let command = parts.next().unwrap_or_default();
        let given: Vec<_> = parts.flatten().cloned().collect();
        let input = match call.value(Role::Source) {
            Some(file) => {
                self.record_access(Access::Read, state, file);
                self.text_of(&self.file_stream(state, file), FileText::Names)?
            }
            None if given.is_empty() => self.stdin_text(FileText::Names)?,
            None => given.join("\n"),
        };
        let command = match command {
            [] => vec!["echo".to_owned()],
            [script] if call.name == "parallel" => {
                script.split_whitespace().map(str::to_owned).collect()
            }
            words => words.to_vec(),
        };
        let items = split_items(call, &input);
        self.run_in_batches(&command, &items, placeholder(call), batch_size(call), state)
    }

    /// Runs `fd`.
    pub fn fd(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let selection = self.selection(call, state)?;
        let query = super::search::query(call);
        let pattern = if call.has(Trait::WholeLine) {
            NamePattern::Globs(query.patterns)
        } else {
            NamePattern::Regex(Rc::new(query))
        };
        let kind = call
            .value(Role::Mode)
            .map(|letters| match letters.chars().next() {
                Some('d') => Kind::Folder,
                Some('l' | 's') => Kind::Link,
                _ => Kind::File,
            });
        for root in call.values_or(Role::List, ".") {
            let test = Test::Named {
                pattern: pattern.clone(),
                kind,
            };
            let listing = Listing::new(state, root, selection.clone(), test);
            if call.command.is_empty() {
                self.emit(Piece::Listing(Rc::new(listing)));
            } else {
                let names = self.list(&listing)?;
                self.run_in_batches(&call.command, &names, Some("{}"), 1, state)?;
            }
        }
        Ok(())
    }

    /// Models running `command` once for each batch of items. The items replace its placeholder, or
    /// are appended if it has none. Without items, it runs once.
    pub fn run_in_batches(
        &mut self,
        command: &[String],
        items: &[String],
        placeholder: Option<&str>,
        batch_size: usize,
        state: &State,
    ) -> Result<()> {
        let is_used =
            |mark: &&str| !mark.is_empty() && command.iter().any(|word| word.contains(mark));
        let placeholder = placeholder.filter(is_used);
        let empty_batch = items.is_empty().then_some(items);
        for batch in items.chunks(batch_size).chain(empty_batch) {
            let words = self.with_items(command, batch, placeholder)?;
            self.with_stdin(Stream::text(String::new()), |shell| {
                shell.run_words(&words, state.clone())
            })?;
        }
        Ok(())
    }

    fn with_items(
        &self,
        command: &[String],
        items: &[String],
        placeholder: Option<&str>,
    ) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for word in command {
            if let Some(mark) = placeholder.filter(|mark| word.contains(mark)) {
                let marks = word.matches(mark).count();
                for item in items {
                    self.bytes.spend(word.len() + item.len() * marks)?;
                    words.push(word.replace(mark, item));
                }
            } else {
                self.bytes.spend(word.len())?;
                words.push(word.clone());
            }
        }
        if placeholder.is_none() {
            words.extend_from_slice(items);
        }
        Ok(words)
    }
}

fn placeholder<'c>(call: &'c Invocation) -> Option<&'c str> {
    let has_default = call.name == "parallel" || call.has(Trait::WholeLine);
    call.value(Role::Placeholder)
        .or(has_default.then_some("{}"))
}

fn batch_size(call: &Invocation) -> usize {
    if placeholder(call).is_some() {
        return 1;
    }
    match call.value(Role::Batch).map(str::parse) {
        Some(Ok(count)) if count > 0 => count,
        // With a count that is not known, all items are one batch.
        _ => usize::MAX,
    }
}

fn split_items(call: &Invocation, input: &str) -> Vec<String> {
    let delimiter = call
        .value(Role::Pattern)
        .and_then(|text| unescaped_as(text, Escapes::Bytes).chars().next());
    if placeholder(call).is_some() || delimiter.is_some() || call.has(Trait::NullSeparated) {
        let items = input.split(['\n', delimiter.unwrap_or('\n')]);
        items
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect()
    } else {
        let items = input.split_whitespace();
        items.map(|item| item.replace(['"', '\''], "")).collect()
    }
}
