//! What a program does, from its row in `policy/programs`.

mod archive;
mod copy;
mod files;
mod find;
mod git;
mod listing;
mod options;
mod patches;
mod search;
mod wrappers;
mod xargs;

use hookward_policy::{Model, PRINT_CREDENTIAL, Role, Trait, UNKNOWN_PROGRAM, listed};
use hookward_support::glob;
pub use listing::Listing;
use options::Invocation;

use super::state::State;
use super::stream::Piece;
use super::{Shell, output};
use crate::disk::LastLink;
use crate::effect::change::{Change, Part};
use crate::effect::{Access, Command, Effect, FileEffect, Reach};
use crate::limits::Result;
use crate::word::FilePath;
use crate::word::encoding::{LISTED_SECRET, UNKNOWN, decode, word_from_path};

/// Programs that send their input away without being told to read it.
const SENDING_INPUT: &str = "nc ncat netcat socat mail sendmail";
/// Programs whose output holds all of their input in another form.
const ENCODERS: &str = "base64 base32 xxd od hexdump gzip tr rev paste";

impl Shell<'_> {
    /// Runs a program: nothing that it does changes the calling shell.
    pub fn spawn(&mut self, typed: &str, arguments: &[String], state: &State) -> Result<()> {
        // Each letter of a cluster of options is looked up.
        let clusters = arguments
            .iter()
            .filter(|word| word.starts_with('-') && !word.starts_with("--"));
        self.steps
            .spend(1 + arguments.len() + clusters.map(|word| word.len() / 16).sum::<usize>())?;
        let name = program_name(typed);
        match name.as_str() {
            "echo" => self.print(output::echo(arguments), &name),
            "printf" | "pwd" => drop(self.builtin(&name, arguments, state.clone())?),
            "pwsh" | "powershell" => self.nested(|shell| {
                super::powershell::scan(shell, &arguments.join(" "), state.clone())
            })?,
            _ => {
                if typed.contains('/') {
                    self.run_file(typed, arguments, state)?;
                }
                let call = Invocation::parse(&name, arguments);
                self.effects.push(Effect::Run(Command {
                    program: decode(&call.name),
                    arguments: arguments.iter().map(|word| decode(word)).collect(),
                    cwd: FilePath::new(state.cwd.clone()),
                }));
                if call.has(Trait::Elevates) {
                    self.nested(|shell| shell.apply_elevated(&call, state.clone()))?;
                } else {
                    self.nested(|shell| shell.apply(&call, state.clone()))?;
                }
            }
        }
        Ok(())
    }

    /// `sudo` and its like: what they run may get into folders that Hookward cannot list.
    fn apply_elevated(&mut self, call: &Invocation, state: State) -> Result<()> {
        let (disk, start) = (self.disk, self.effects.len());
        disk.plan_elevation();
        self.apply(
            call,
            State {
                elevated: true,
                ..state
            },
        )?;
        for effect in &self.effects[start..] {
            if let Effect::File(file) = effect {
                disk.plan_elevated_path(file.path.stand_in());
                if let Reach::Mirror { source, .. } = &file.reach {
                    disk.plan_elevated_path(source.stand_in());
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, call: &Invocation, mut state: State) -> Result<()> {
        let wraps = !call.command.is_empty();
        let refused = self.check_refusal(call, &state);
        self.took_stdin = call.has(Trait::TakesStdin) && !call.has(Trait::DumpsEnv);
        let only_prints = call.has(Trait::Filter) || call.has(Trait::DumpsEnv);
        let only_filters =
            only_prints && !call.has(Trait::InPlace) && call.values(Role::Write).next().is_none();
        self.side_effects += usize::from(!only_filters && !refused && !wraps);
        if call.has(Trait::Inert) {
            self.emit_unknown();
            return Ok(());
        }
        if call.row.model != Model::Tar {
            call.values(Role::Chdir)
                .for_each(|folder| state.cwd = state.path(folder));
        }
        if call.has(Trait::Downloads) && call.values(Role::Write).next().is_none() {
            self.add_unknown_files(&state);
        }
        self.git_settings(call, &state)?;
        self.show_input(call);
        self.check_environment_sent(call)?;
        match call.row.model {
            Model::Search => return self.search(call, &state),
            Model::Shell => return self.shell(call, state),
            Model::Find => return self.find(call.arguments, &state),
            Model::Fd => return self.fd(call, &state),
            Model::Xargs => return self.xargs(call, &state),
            Model::Tar => self.archive(call, state.clone())?,
            Model::Chmod => self.chmod(call, &state),
            Model::GitConfig => self.git_config(call, &state)?,
            Model::Patch => self.codex_patch(call, &state)?,
            Model::Diff => self.unified_diff(call, &state)?,
            Model::Plain
            | Model::Basename
            | Model::Dirname
            | Model::Realpath
            | Model::Toplevel
            | Model::Scratch => {
                self.copy(call, &state)?;
                self.touch_operands(call, &state)?;
            }
        }
        if !self.run_wrapped(call, &state)? {
            self.emit_output(call, &state)?;
        }
        Ok(())
    }

    /// The current folder gets files whose names and text cannot be worked out.
    fn add_unknown_files(&mut self, state: &State) {
        let change = Change::Text {
            parts: vec![Part::unknown()],
            appends: false,
        };
        let path = FilePath::unknown_in(&state.cwd);
        self.effects.push(Effect::File(FileEffect {
            access: Access::Create,
            path,
            reach: Reach::File,
            change: Some(change.into()),
        }));
    }

    fn check_refusal(&mut self, call: &Invocation, state: &State) -> bool {
        let Some(refuse) = call.row.refuse.filter(|_| !call.has(Trait::Inert)) else {
            return false;
        };
        let any_argument = |globs| {
            call.arguments
                .iter()
                .any(|word| glob::matches_any(globs, &word.to_lowercase()))
        };
        let mut settings = refuse
            .when
            .split(' ')
            .filter_map(|glob| glob.strip_suffix("=*"));
        let any_setting = settings.any(|name| state.variables.contains_key(&name.to_uppercase()));
        let refused = (refuse.when.is_empty() || any_argument(refuse.when) || any_setting)
            && !any_argument(refuse.unless);
        if refused {
            self.refuse(refuse.rule, &call.name);
        }
        refused
    }

    /// A secret that a heredoc or here-string gives to a filter comes out again.
    fn show_input(&mut self, call: &Invocation) {
        let shows = call.has(Trait::Filter)
            || call.has(Trait::PassesLines)
            || call.row.operands.list.contains(&Role::Read);
        if shows && !call.has(Trait::TakesStdin) && !call.has(Trait::NamesOnly) {
            let input = self.stdin.clone();
            input
                .literal_text()
                .for_each(|text| self.show(text, &call.name));
        }
    }

    /// Refuses a listing of the environment that becomes a program's argument, or the input that it stores or sends.
    fn check_environment_sent(&mut self, call: &Invocation) -> Result<()> {
        if !self.listed_environment || !call.command.is_empty() || call.has(Trait::TakesStdin) {
            return Ok(());
        }
        let is_sent = |(role, value): (Role, &str)| match role {
            Role::Upload => value.ends_with("@-") || value.ends_with("<-"),
            Role::Read | Role::Guess => value == "-" || value == "/dev/stdin",
            _ => false,
        };
        let only_shows =
            call.has(Trait::Filter) || call.has(Trait::PassesLines) || listed("test [", &call.name);
        let sends_input = call.all().any(is_sent) || listed(SENDING_INPUT, &call.name);
        let in_arguments = call
            .arguments
            .iter()
            .any(|word| word.contains(LISTED_SECRET));
        if !only_shows
            && (in_arguments || (sends_input && self.holds_environment(&self.stdin.clone())?))
        {
            self.refuse(&PRINT_CREDENTIAL, "env");
        }
        Ok(())
    }

    /// The arguments of a script, which are as unknown as an unknown program's.
    fn script_arguments(&mut self, arguments: &[String], state: &State) -> Result<()> {
        self.touch_operands(
            &Invocation::with_row(String::new(), UNKNOWN_PROGRAM, arguments),
            state,
        )
    }

    fn emit_output(&mut self, call: &Invocation, state: &State) -> Result<()> {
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
        let split = |path: &'_ str| {
            path.trim_end_matches('/')
                .rsplit_once('/')
                .map(|(a, b)| (a.to_owned(), b.to_owned()))
        };
        if matches!(call.row.model, Model::Basename | Model::Dirname) {
            self.omitted.get_mut().names_edited |=
                operands.iter().any(|name| self.discovered.contains(*name));
        }
        match (call.row.model, operands.as_slice()) {
            (Model::Basename, [path, suffix @ ..]) => {
                let name = split(path).map_or_else(|| (*path).to_owned(), |(_, name)| name);
                self.emit_line(
                    suffix
                        .first()
                        .and_then(|suffix| name.strip_suffix(suffix))
                        .unwrap_or(&name),
                );
            }
            (Model::Dirname, [path]) if !path.ends_with(UNKNOWN) => {
                self.emit_line(&split(path).map_or_else(|| ".".to_owned(), |(folder, _)| folder))
            }
            (Model::Realpath, paths) => paths.iter().for_each(|path| {
                self.emit_line(&word_from_path(
                    self.disk.resolve(&state.path(path), LastLink::Follow),
                ))
            }),
            (Model::Scratch, _) => {
                let path = self.scratch_path();
                self.emit_line(&path);
            }
            (Model::Toplevel, _) => self.emit_git_folder(call.arguments, state),
            _ if call.has(Trait::Summarises) => self.emit_unknown(),
            _ if call.has(Trait::Lists) => self.emit_listing(call, state)?,
            _ if call.has(Trait::PassesLines) => {
                let files: Vec<_> = call.values(Role::Read).collect();
                for file in if files.is_empty() { vec!["-"] } else { files } {
                    let stream = self.file_stream(state, file);
                    if call.has(Trait::Contents) {
                        self.emit_stream(stream)?
                    } else {
                        self.emit(Piece::Lines(stream, None))
                    }
                }
            }
            _ => self.emit_unknown(),
        }
        Ok(())
    }

    /// An operand of an unknown program, in the forms that programs use to name a file.
    pub(super) fn guess(&mut self, state: &State, word: &str) {
        let word = match word.split_once('=') {
            // A variable for make and its like: handed over, not shown.
            Some((name, _))
                if !name.is_empty()
                    && name
                        .bytes()
                        .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
                    || name == "dotenv_config_path" =>
            {
                return;
            }
            Some((name, value)) if !name.contains(['/', ' ']) => value,
            _ => word,
        };
        let word = ["@", "file://", "fileb://"]
            .iter()
            .find_map(|prefix| word.strip_prefix(prefix))
            .unwrap_or(word);
        if !word.contains("://") && !word.contains('\n') && word.len() <= 4096 {
            self.touch(Access::Guess, state, word);
        }
    }
}

/// `/usr/bin/python3.12` is `python`, `@scope/tool@2` is `tool`, and so is zsh's `=tool`.
fn program_name(typed: &str) -> String {
    let file = typed
        .rsplit('/')
        .next()
        .unwrap_or(typed)
        .trim_start_matches('=')
        .to_lowercase();
    let name = file
        .split('@')
        .next()
        .unwrap_or(&file)
        .trim_end_matches(".exe");
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let known = |name| hookward_policy::program(name).is_some();
    if !known(name) && known(unversioned) {
        unversioned
    } else {
        name
    }
    .to_owned()
}
