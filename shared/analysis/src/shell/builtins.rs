//! The commands that change the shell itself.

use std::rc::Rc;

use hookward_policy::listed;
use path_clean::PathClean;

use super::state::State;
use super::stream::{FileText, Piece};
use super::syntax::{Assignment, Word};
use super::{Shell, lower, output};
use crate::disk::LastLink;
use crate::effect::Access;
use crate::limits::Result;
use crate::word::encoding::{UNKNOWN, unknown, word_from_path};

/// Holds the names that the running function has made local. No shell variable can have this name.
pub const LOCALS: &str = "(local)";

impl Shell<'_> {
    /// Runs a builtin, or else the program of that name.
    pub fn builtin(
        &mut self,
        name: &str,
        arguments: &[String],
        mut state: State,
    ) -> Result<Vec<State>> {
        let operands = || {
            arguments
                .iter()
                .skip_while(|word| word.len() > 1 && word.starts_with('-'))
        };
        if state.tracing {
            self.show(&arguments.concat(), name);
        }
        match name {
            "cd" | "pushd" => return Ok(self.change_folder(name, operands().next(), state)),
            "popd" => state.cwd = state.pushed.pop().unwrap_or(state.cwd),
            "pwd" => self.emit_line(&word_from_path(&state.cwd)),
            // zsh's `print -P` expands its text as a prompt, which can run substitutions.
            "print"
                if arguments
                    .iter()
                    .any(|word| word.starts_with('-') && word.contains('P')) =>
            {
                let text = self.expand_text(
                    &lower::parse_template(&output::echo(arguments))?,
                    &mut state,
                )?;
                self.print(text, name);
            }
            "setopt" => {
                let is_dotglob = |word: &String| {
                    listed("globdots dotglob", &word.to_lowercase().replace('_', ""))
                };
                state.dotglob |= arguments.iter().any(is_dotglob);
            }
            // With this module, `$mapfile[name]` reads and writes files.
            "zmodload" if arguments.iter().any(|word| word == "zsh/mapfile") => {
                return Err(lower::unanalysable());
            }
            "echo" | "print" => self.print(output::echo(arguments), name),
            "printf" => match arguments
                .strip_prefix(&["--".to_owned()])
                .unwrap_or(arguments)
            {
                [option, variable, format, rest @ ..] if option == "-v" => {
                    state.set(variable, output::printf(format, rest, &self.bytes)?)
                }
                [format, rest @ ..] => self.print(output::printf(format, rest, &self.bytes)?, name),
                [] => {}
            },
            "test" | "[" => return self.test(name, arguments, state),
            "eval" => return self.run_text(&arguments.join(" "), state),
            "source" | "." => return self.source(operands().next(), state),
            "trap" => {
                drop(self.run_text(operands().next().map_or("", String::as_str), state.clone())?)
            }
            "command" | "builtin"
                if arguments.first().is_some_and(|next| !next.starts_with('-')) =>
            {
                return self.nested(|shell| shell.builtin(&arguments[0], &arguments[1..], state));
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                self.declare_words(name, arguments, true, &mut state)
            }
            "set" => self.set_options(arguments, &mut state),
            "shopt" => {
                state.dotglob |= arguments.iter().any(|word| word == "dotglob")
                    && arguments.iter().any(|word| word == "-s")
            }
            "shift" => {
                let count = arguments
                    .first()
                    .map_or(1usize, |count| count.parse().unwrap_or(1));
                state.arguments = state.arguments.map(|all| {
                    all.iter()
                        .take(1)
                        .chain(all.iter().skip(count.saturating_add(1)))
                        .cloned()
                        .collect()
                });
            }
            "unset" => operands().for_each(|variable| state.set_array(variable, Vec::new())),
            "alias" => Rc::make_mut(&mut state.aliases).extend(
                operands()
                    .filter_map(|word| word.split_once('='))
                    .map(|(a, b)| (a.into(), b.into())),
            ),
            "read" => {
                assign_line(
                    arguments,
                    self.stdin_text(FileText::Words)?
                        .lines()
                        .next()
                        .unwrap_or_default(),
                    &mut state,
                );
                return Ok(vec![state.ended(None)]);
            }
            "mapfile" | "readarray" => {
                let array = arguments
                    .last()
                    .filter(|word| word.starts_with(char::is_alphabetic))
                    .map_or("MAPFILE", String::as_str);
                state.set_array(
                    array,
                    self.stdin_text(FileText::Words)?
                        .lines()
                        .map(str::to_owned)
                        .collect(),
                );
            }
            _ => {
                self.spawn(name, arguments, &state)?;
                if name != "mkdir" {
                    return Ok(vec![state.ended(None)]);
                }
                for folder in arguments.iter().filter(|word| !word.starts_with('-')) {
                    for made in state.path(folder).clean().ancestors() {
                        self.bytes.spend(made.as_os_str().len())?;
                        self.made_folders.insert(made.to_owned());
                    }
                }
            }
        }
        Ok(vec![state.ended(Some(true))])
    }

    fn test(&mut self, name: &str, arguments: &[String], state: State) -> Result<Vec<State>> {
        self.spawn(name, arguments, &state)?;
        let words: Vec<_> = arguments
            .iter()
            .map(String::as_str)
            .filter(|word| *word != "]")
            .collect();
        let (negated, file) = match words[..] {
            ["-f" | "-e", file] => (false, state.path(file).clean()),
            ["!", "-f" | "-e", file] => (true, state.path(file).clean()),
            _ => return Ok(vec![state.ended(None)]),
        };
        if !self.is_secret(&file) {
            return Ok(vec![state.ended(None)]);
        }
        Ok(vec![
            state.clone().ended(Some(!negated)),
            State {
                missing: Some(file),
                ..state
            }
            .ended(Some(negated)),
        ])
    }

    pub fn print(&mut self, text: String, program: &str) {
        self.show(&text, program);
        self.emit(Piece::Text(text));
    }

    fn change_folder(&mut self, name: &str, operand: Option<&String>, state: State) -> Vec<State> {
        let variable = |name| {
            self.variable(&state, name)
                .map_or_else(unknown, |values| values.concat())
        };
        let typed = match operand.map(String::as_str) {
            None => variable("HOME"),
            Some("-") => variable("OLDPWD"),
            Some(typed) => typed.to_owned(),
        };
        // bash folds `..` as text, and tries the disk's meaning only if that leads nowhere.
        let (logical, physical) = (
            state.path(&typed).clean(),
            self.disk.resolve(&state.path(&typed), LastLink::Follow),
        );
        let target = if !self.is_folder(&logical) && self.disk.is_folder(&physical) {
            physical
        } else {
            logical
        };
        let certain = self.is_folder(&target) || target.to_string_lossy().contains(UNKNOWN);
        let mut moved = state.clone().ended(Some(true));
        moved.set("OLDPWD", word_from_path(&state.cwd));
        moved
            .pushed
            .extend((name == "pushd").then(|| state.cwd.clone()));
        moved.cwd = if target.as_os_str().len() > 4096 {
            state.elsewhere().cwd
        } else {
            target
        };
        if certain {
            vec![moved]
        } else {
            vec![moved, state.ended(Some(false))]
        }
    }

    fn source(&mut self, file: Option<&String>, mut state: State) -> Result<Vec<State>> {
        let Some(file) = file else {
            return Ok(vec![state]);
        };
        self.load(Access::Source, &mut state, file);
        let text = self.text_of(&self.file_stream(&state, file), FileText::Script)?;
        self.run_text(&text, state)
    }

    pub fn declare(
        &mut self,
        name: &str,
        assignments: &[Assignment],
        words: &[Word],
        mut state: State,
    ) -> Result<Vec<State>> {
        let arguments = self.expand_settings(words, &mut state)?;
        let only_options = assignments.is_empty() && arguments.len() == words.len();
        self.declare_words(name, &arguments, only_options, &mut state);
        for assignment in assignments {
            self.assign(assignment, &mut state)?;
            make_local(name, &assignment.name, &mut state);
        }
        Ok(vec![state.ended(Some(true))])
    }

    fn declare_words(
        &mut self,
        name: &str,
        arguments: &[String],
        may_list: bool,
        state: &mut State,
    ) {
        let (options, operands): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.starts_with('-'));
        let has = |letter| options.iter().any(|option| option.contains(letter));
        if may_list && operands.is_empty() && !has('f') && !has('F') {
            self.show_environment(state, name);
            self.emit_environment(state);
        }
        for operand in operands {
            match operand.split_once('=') {
                Some((variable, value)) => state.set(variable, value.to_owned()),
                None if has('p') => self.show_variable(state, operand, name),
                None => {}
            }
            make_local(name, operand.split('=').next().unwrap_or(operand), state);
        }
    }

    fn set_options(&mut self, arguments: &[String], state: &mut State) {
        if arguments.is_empty() {
            self.show_environment(state, "set");
            self.emit_environment(state);
        }
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--" || !word.starts_with(['-', '+']) {
                let first = Some(word).filter(|word| *word != "--");
                state.arguments = Some(
                    [&"bash".to_owned()]
                        .into_iter()
                        .chain(first)
                        .chain(words)
                        .cloned()
                        .collect(),
                );
                return;
            }
            let named = word.ends_with('o').then(|| words.next()).flatten();
            if word.contains(['x', 'v'])
                || named.is_some_and(|option| option == "xtrace" || option == "verbose")
            {
                state.tracing = word.starts_with('-');
            }
        }
    }
}

fn make_local(declarer: &str, variable: &str, state: &mut State) {
    if matches!(declarer, "local" | "declare" | "typeset")
        && let Some(locals) = Rc::make_mut(&mut state.variables).get_mut(LOCALS)
    {
        locals.push(variable.to_owned());
    }
}

/// What `read` with these arguments does with a line.
pub fn assign_line(arguments: &[String], line: &str, state: &mut State) {
    let mut words = arguments.iter();
    let mut names = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix('-') {
            Some(letters) if letters.ends_with('a') => {
                return state.set_array(
                    words.next().map_or("REPLY", String::as_str),
                    line.split_whitespace().map(str::to_owned).collect(),
                );
            }
            Some(letters) if letters.ends_with(['d', 'n', 'N', 'p', 't', 'u', 'i']) => {
                words.next();
            }
            Some(_) => {}
            None => names.push(word.as_str()),
        }
    }
    let Some(last) = names.pop() else {
        return state.set("REPLY", line.to_owned());
    };
    let mut rest = line.trim();
    for name in names {
        let (field, after) = rest
            .split_once([' ', '\t', '=', ':', ','])
            .unwrap_or((rest, if rest.contains(UNKNOWN) { rest } else { "" }));
        state.set(name, field.to_owned());
        rest = after.trim_start();
    }
    state.set(last, rest.to_owned());
}
