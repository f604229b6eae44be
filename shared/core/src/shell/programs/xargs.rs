//! Programs that run a command on a list of names: `xargs`, `parallel`, `fd -x`.

use std::rc::Rc;

use hookward_analysis::limits::Result;
use hookward_policy::{Role, Trait};

use super::listing::{Listing, Test};
use super::options::Invocation;
use crate::effect::Access;
use crate::repo::Kind;
use crate::shell::Shell;
use crate::shell::output::{Escapes, unescaped_as};
use crate::shell::state::State;
use crate::shell::stream::{FileText, Piece, Stream};

impl Shell<'_> {
    pub fn xargs(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let mut parts = call.command.split(|word| word == ":::");
        let mut command = parts.next().unwrap_or_default().to_vec();
        let given: Vec<_> = parts.flatten().cloned().collect();
        let input = match call.values(Role::Source).next() {
            Some(file) => {
                self.touch(Access::Read, state, file);
                self.text_of(&self.file_stream(state, file), FileText::Names)?
            }
            None if given.is_empty() => self.stdin_text(FileText::Names)?,
            None => given.join("\n"),
        };
        let parallel = call.name == "parallel";
        let placeholder = call
            .values(Role::Placeholder)
            .next()
            .or((parallel || call.has(Trait::WholeLine)).then_some("{}"));
        let delimiter = call
            .values(Role::Pattern)
            .next()
            .and_then(|text| unescaped_as(text, Escapes::Bytes).chars().next());
        let items: Vec<String> =
            if placeholder.is_some() || delimiter.is_some() || call.has(Trait::NullSeparated) {
                input
                    .split(['\n', delimiter.unwrap_or('\n')])
                    .filter(|item| !item.is_empty())
                    .map(str::to_owned)
                    .collect()
            } else {
                input
                    .split_whitespace()
                    .map(|item| item.replace(['"', '\''], ""))
                    .collect()
            };
        match command.as_slice() {
            [] => command.push("echo".to_owned()),
            [script] if parallel => {
                command = script.split_whitespace().map(str::to_owned).collect()
            }
            _ => {}
        }
        #[expect(
            clippy::disallowed_methods,
            reason = "with a count that is not known, all items are one batch"
        )]
        let batch = call
            .values(Role::Batch)
            .next()
            .and_then(|count| count.parse().ok())
            .filter(|count| *count > 0);
        self.run_on(
            &command,
            &items,
            placeholder,
            if placeholder.is_some() {
                1
            } else {
                batch.unwrap_or(usize::MAX)
            },
            state,
        )
    }

    pub fn fd(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let selection = self.selection(call, state)?;
        let query = Rc::new(crate::effect::search::Query {
            whole_line: false,
            ..super::search::query(call)
        });
        let kind = call
            .values(Role::Mode)
            .next()
            .map(|letters| match letters.chars().next() {
                Some('d') => Kind::Folder,
                Some('l' | 's') => Kind::Link,
                _ => Kind::File,
            });
        let roots: Vec<_> = call.values(Role::List).collect();
        for root in if roots.is_empty() { vec!["."] } else { roots } {
            let test = Test::Named {
                query: Rc::clone(&query),
                glob: call.has(Trait::WholeLine),
                kind,
            };
            let listing = Listing::new(state, root, selection.clone(), test);
            if call.command.is_empty() {
                self.emit(Piece::Listing(Rc::new(listing)));
            } else {
                let names = self.list(&listing)?;
                self.run_on(&call.command, &names, Some("{}"), 1, state)?;
            }
        }
        Ok(())
    }

    /// Runs a command on batches of items: in the placeholder's place if it has one, else at its end.
    pub fn run_on(
        &mut self,
        command: &[String],
        items: &[String],
        placeholder: Option<&str>,
        batch: usize,
        state: &State,
    ) -> Result<()> {
        let placeholder = placeholder
            .filter(|mark| !mark.is_empty() && command.iter().any(|word| word.contains(mark)));
        let none = items.is_empty().then_some(&[][..]);
        for batch in items.chunks(batch).chain(none) {
            let mut words = Vec::new();
            for word in command {
                match placeholder.filter(|mark| word.contains(mark)) {
                    Some(mark) => {
                        self.bytes.spend(
                            batch
                                .iter()
                                .map(|item| word.len() + item.len() * word.matches(mark).count())
                                .sum(),
                        )?;
                        words.extend(batch.iter().map(|item| word.replace(mark, item)));
                    }
                    None => {
                        self.bytes.spend(word.len())?;
                        words.push(word.clone());
                    }
                }
            }
            words.extend(batch.iter().filter(|_| placeholder.is_none()).cloned());
            self.with_stdin(Stream::text(String::new()), |shell| {
                shell.run_words(&words, state.clone())
            })?;
        }
        Ok(())
    }
}
