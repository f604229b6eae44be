//! Programs that run other commands or code: wrappers, shells, interpreters, containers.

use hookward_policy::{INTERACTIVE_SHELL, Role, Trait, UNKNOWN_PROGRAM, listed};
use path_clean::PathClean;

use super::options::Invocation;
use crate::effect::Access;
use crate::limits::Result;
use crate::shell::state::State;
use crate::shell::stream::{FileText, Stream};
use crate::shell::{Shell, Terminal, inline};
use crate::word::encoding::is_unknown;

/// An unknown program with one of these among its operands is taken to run it.
const OFTEN_WRAPPED: &str = "sh bash zsh hookward claude codex";

impl Shell<'_> {
    /// Runs whatever the call wraps. Says whether there was a command, whose output is then the call's.
    pub fn run_wrapped(&mut self, call: &Invocation, outer: &State) -> Result<bool> {
        let mut state = self.environment_for(call, outer);
        let scripts: Vec<_> = call.values(Role::Script).collect();
        let settings = call
            .command
            .iter()
            .take_while(|word| is_setting(word))
            .count();
        if !call.row.language.is_empty()
            && (call.command.is_empty() || call.values(Role::Program).next().is_some())
        {
            self.interpreter(call, &mut state)?;
            return Ok(false);
        }
        if !scripts.is_empty() {
            let separator = if call.has(Trait::Remote)
                || listed(
                    "watch foreach zpty sched",
                    call.name.rsplit(' ').next().unwrap_or_default(),
                ) {
                " "
            } else {
                "\n"
            };
            let words = call
                .command
                .iter()
                .map(|word| hookward_support::text::shell_quoted(word));
            self.run_text(
                &[scripts.join(separator)]
                    .into_iter()
                    .chain(words)
                    .collect::<Vec<_>>()
                    .join(" "),
                state,
            )?;
            return Ok(true);
        }
        if call.command.len() > settings {
            let took_stdin = self.took_stdin;
            self.run_words(&call.command, state)?;
            self.took_stdin |= took_stdin;
            return Ok(true);
        }
        call.command
            .iter()
            .filter_map(|word| word.split_once('='))
            .for_each(|(name, value)| state.set(name, value.to_owned()));
        let mut variables = call.values(Role::Variable).peekable();
        if self.silenced_at == Some(self.depth)
            && call.values(Role::Write).next().is_none()
            && call.has(Trait::DumpsEnv)
        {
            return Ok(false);
        }
        if variables.peek().is_none() && call.has(Trait::DumpsEnv) && !call.has(Trait::NamesOnly) {
            self.show_environment(&state, &call.name);
            if call.has(Trait::ListsEnv) {
                self.emit_environment(&state);
            }
        }
        variables.for_each(|name| self.show_variable(&state, name, &call.name));
        if call.has(Trait::ReadsStdin)
            || (call.has(Trait::Remote) && call.row.operands.list.contains(&Role::Script))
        {
            self.shell_on_stdin(&call.name, state)?;
        } else if std::ptr::eq(call.row, UNKNOWN_PROGRAM) {
            self.run_suspected(call, &state)?;
        }
        Ok(false)
    }

    fn run_suspected(&mut self, call: &Invocation, state: &State) -> Result<()> {
        let start = call
            .arguments
            .iter()
            .position(|word| listed(OFTEN_WRAPPED, word));
        match start.map(|start| &call.arguments[start..]) {
            Some(words @ [_, next, ..])
                if next.starts_with('-') || words[0] == "hookward" && self.is_own_verb(next) =>
            {
                self.run_words(words, state.clone())
            }
            _ => Ok(()),
        }
    }

    fn is_own_verb(&self, word: &str) -> bool {
        listed(
            "install upgrade uninstall pause resume allow trust memory vault store run mcp",
            word,
        )
    }

    /// The state that the wrapped command starts in.
    fn environment_for(&mut self, call: &Invocation, outer: &State) -> State {
        let mut state = outer.clone();
        if call.has(Trait::Remote) {
            state = State {
                cwd: outer.cwd.clone(),
                ..outer.elsewhere()
            };
            state.remote = false;
        }
        let mut files: Vec<_> = call.values(Role::Load).collect();
        if call.has(Trait::LoadsDotenv)
            && files.is_empty()
            && self.disk.is_file(&state.path(".env"))
        {
            files.push(".env");
        }
        for file in files {
            // `--from-file=key=path`
            self.load(
                Access::Consume,
                &mut state,
                file.rsplit('=').next().unwrap_or(file),
            );
        }
        for setting in call.values(Role::Assign) {
            let (name, value) = setting
                .split_once('=')
                .map_or((setting, None), |(name, value)| {
                    (name, Some(vec![value.to_owned()]))
                });
            value
                .or_else(|| self.variable(outer, name))
                .into_iter()
                .for_each(|value| state.set_array(name, value));
        }
        if call.has(Trait::Remote) {
            (state.cwd, state.remote) = (outer.elsewhere().cwd, true);
            call.values(Role::Workdir)
                .for_each(|folder| state.cwd = state.path(folder));
        }
        for mount in call.values(Role::Mount) {
            let field = |names| {
                mount
                    .split(',')
                    .filter_map(|field| field.split_once('='))
                    .find(|(name, _)| listed(names, name))
                    .map(|(_, value)| value)
            };
            let mut sides = mount.split(':');
            if let Some((host, guest)) = field("source src")
                .zip(field("target dst destination"))
                .or_else(|| sides.next().zip(sides.next()))
            {
                self.touch(Access::Consume, outer, host);
                self.disk
                    .plan_link(&state.path(guest).clean(), outer.path(host));
            }
        }
        state
    }

    /// Runs a command given as words, after any `NAME=value` before it.
    pub fn run_words(&mut self, words: &[String], mut state: State) -> Result<()> {
        let settings = words.iter().take_while(|word| is_setting(word)).count();
        words[..settings]
            .iter()
            .filter_map(|word| word.split_once('='))
            .for_each(|(name, value)| state.set(name, value.to_owned()));
        match &words[settings..] {
            // An unknown word here is often a list of settings: `env $(…) cmd`.
            [first, rest @ ..] if is_unknown(first) && !rest.is_empty() => {
                self.nested(|shell| shell.run_words(rest, state))
            }
            [name, arguments @ ..] => self.spawn(name, arguments, &state),
            [] => Ok(()),
        }
    }

    pub fn shell(&mut self, call: &Invocation, outer: State) -> Result<()> {
        let mut state = State {
            arguments: None,
            tracing: call.has(Trait::Summarises),
            left: false,
            ..outer
        };
        state.dotglob = call.values(Role::Text).any(|option| option == "dotglob");
        call.values(Role::Read)
            .for_each(|file| self.touch(Access::Read, &state, file));
        match call.values(Role::Program).next() {
            Some(script) if call.has(Trait::Contents) => {
                state.arguments = Some(call.command.as_slice().into());
                self.run_text(script, state).map(drop)
            }
            Some(file) if file != "-" && !call.has(Trait::ReadsStdin) => {
                self.touch(Access::Guess, &state, file);
                if call.changes_nothing() {
                    return Ok(());
                }
                self.script_arguments(&call.command, &state)?;
                state.arguments = Some(
                    [file.to_owned()]
                        .into_iter()
                        .chain(call.command.iter().cloned())
                        .collect(),
                );
                let text = self.text_of(&self.file_stream(&state, file), FileText::Script)?;
                self.run_text(&text, state).map(drop)
            }
            first => {
                state.arguments = Some(
                    ["sh"]
                        .into_iter()
                        .chain(first)
                        .map(str::to_owned)
                        .chain(call.command.iter().cloned())
                        .collect(),
                );
                self.shell_on_stdin(&call.name, state)
            }
        }
    }

    fn shell_on_stdin(&mut self, name: &str, state: State) -> Result<()> {
        if matches!(self.stdin, Stream::Terminal)
            && self.session.terminal == Terminal::Interactive
            && !state.remote
        {
            self.refuse(&INTERACTIVE_SHELL, name);
        }
        let text = self.stdin_text(FileText::Script)?;
        self.with_stdin(Stream::text(String::new()), |shell| {
            // What is piped to ssh need not be a script.
            if state.remote {
                shell.run_doubtful_text(&text, state)
            } else {
                shell.run_text(&text, state)
            }
        })?;
        Ok(())
    }

    fn interpreter(&mut self, call: &Invocation, state: &mut State) -> Result<()> {
        let mut code: Vec<String> = call.values(Role::Code).map(str::to_owned).collect();
        let file = call.values(Role::Program).next();
        // `node -p` takes code where a file would be.
        code.extend(
            file.filter(|_| call.has(Trait::Contents))
                .map(str::to_owned),
        );
        if code.is_empty() && (file.is_some() || call.row.operands.list[0] == Role::Program) {
            self.touch(Access::Guess, state, file.unwrap_or("-"));
            code.push(self.text_of(
                &self.file_stream(state, file.unwrap_or("-")),
                FileText::Script,
            )?);
            self.script_arguments(&call.command, state)?;
        }
        if call
            .values(Role::Text)
            .chain(code.iter().map(String::as_str))
            .any(|text| text.contains("dotenv/config"))
        {
            self.load(Access::Consume, state, ".env");
        }
        inline::analyse(
            self,
            call.row.language,
            &code.join("\n"),
            call.has(Trait::Contents),
            state.clone(),
        )
    }

    /// A command given by its path. If the call itself wrote that file, its text is known.
    pub fn run_file(&mut self, typed: &str, arguments: &[String], state: &State) -> Result<()> {
        self.touch(Access::Guess, state, typed);
        let Some(text) = self.written.get(&state.path(typed).clean()).cloned() else {
            return Ok(());
        };
        let text = self.text_of(&text, FileText::Script)?;
        let interpreter = text
            .strip_prefix("#!")
            .and_then(|text| text.lines().next())
            .unwrap_or("sh");
        let words: Vec<_> = interpreter
            .split_whitespace()
            .chain([typed])
            .map(str::to_owned)
            .chain(arguments.iter().cloned())
            .collect();
        self.nested(|shell| shell.run_words(&words, state.clone()))
    }
}

fn is_setting(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
