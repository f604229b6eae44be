//! What each kind of call does with the strings that reach it.

use std::path::PathBuf;
use std::rc::Rc;

use hookward_policy::{Call, listed};

use super::evaluate::{Evaluator, Value};
use super::tokens;
use crate::effect::{Access, Effect};
use crate::limits::Result;
use crate::shell::MAX_PATH_BYTES;
use crate::shell::glob_options::GlobOptions;
use crate::shell::state::State;
use crate::shell::stream::Stream;
use crate::word::encoding::{
    WHOLE_ENVIRONMENT, has_secret, has_unknown, is_unknown, obscured, unknown,
};

/// Calls whose result says nothing of a secret argument.
const NON_REVEALING_CALLS: &str = "len bool Boolean keys length size connect createClient";
const WRITING_CALLS: &str = "write writelines dump";
const REQUEST_CALLS: &str = "get post put patch delete head request fetch urlopen";
/// Types whose instances show the text that they were made from.
const VALUE_TYPES: &str = "String Buffer Array Set Map Object Number URL URLSearchParams Counter Error \
    Exception ValueError RuntimeError SystemExit StringIO BytesIO Uint8Array";

/// The receiver and the arguments of a call, so that `Path(p).read_text()` reads as `read_text(p)`.
struct Operands {
    values: Vec<Value>,
    /// Whether the first value is the receiver.
    has_receiver: bool,
}

impl Operands {
    fn get(&self, index: usize) -> &[String] {
        self.values.get(index).map_or(&[], Vec::as_slice)
    }

    /// Returns an operand, or `default` if nothing is known of it.
    fn get_or(&self, index: usize, default: &str) -> Value {
        match self.get(index) {
            [] => vec![default.to_owned()],
            value => value.to_vec(),
        }
    }

    /// Returns the strings of the operand at an index, and of all later ones.
    fn all_from(&self, index: usize) -> Value {
        self.values.iter().skip(index).flatten().cloned().collect()
    }

    fn after_first(&self) -> impl Iterator<Item = &str> {
        self.values.iter().skip(1).flatten().map(String::as_str)
    }
}

impl Evaluator<'_, '_> {
    /// Records the effects of a known call, and returns its value.
    pub fn call(
        &mut self,
        call: Call,
        name: &str,
        receiver: Value,
        mut values: Vec<Value>,
    ) -> Result<Value> {
        let has_receiver = name.contains('.') && !receiver.is_empty();
        if has_receiver {
            values.insert(0, receiver);
        }
        let operands = &Operands {
            values,
            has_receiver,
        };
        match call {
            Call::Join => return self.join(name, operands),
            Call::Glob => return self.glob(name, operands),
            Call::Load => return Ok(self.load(name, operands)),
            Call::Getenv => return Ok(self.getenv(operands)),
            Call::Eval => return self.eval(operands),
            Call::Send => return self.send(operands),
            Call::Home => return Ok(self.shell_variable("HOME")),
            Call::Cwd => return Ok(self.shell_variable("PWD")),
            Call::Scratch => return Ok(vec![self.shell.scratch_path()]),

            // The value of the rest is not known.
            Call::Open if name == "sysopen" => self.open(operands, 1, "r+")?,
            Call::Open if self.language.name == "perl" => self.perl_open(operands)?,
            // Its flags may be a number, which is not worked out.
            Call::Open if name == "os.open" => self.open(operands, 0, "r+")?,
            Call::Open => self.open(operands, 0, "r")?,
            Call::Read if name.ends_with("dotenv_values") => {
                self.record_access(Access::Read, &operands.get_or(0, ".env"))?
            }
            Call::Read => self.record_access(Access::Read, operands.get(0))?,
            Call::Write => {
                self.record_access(Access::Write, operands.get(0))?;
                self.shell.show(
                    &operands.after_first().collect::<String>(),
                    self.language.name,
                );
            }
            Call::WriteTo => self.record_access(Access::Write, &operands.all_from(1))?,
            Call::Create => self.record_access(Access::Create, operands.get(0))?,
            Call::Link => self.link("-f", name, operands)?,
            Call::Symlink => self.link("-s", name, operands)?,
            // In these languages the mode comes first, and any number of files may follow.
            Call::Chmod if matches!(self.language.name, "perl" | "ruby") => {
                self.record_access(Access::Restrict, &operands.all_from(0))?
            }
            Call::Chmod => self.chmod(operands)?,
            Call::Delete if matches!(self.language.name, "perl" | "ruby") => {
                self.delete(&operands.all_from(0))?
            }
            Call::Delete => self.delete(operands.get(0))?,
            Call::Copy => self.transfer("cp", "-rL", operands)?,
            Call::Move => self.transfer("mv", "-f", operands)?,
            Call::Shell => self.run_process(operands)?,
            Call::System => self.run_shell(operands.get(0))?,
            Call::Chdir => self.chdir(operands.get(0))?,
            Call::Print => self.print(&operands.values.concat().concat()),
        }
        Ok(Value::new())
    }

    /// Records the opening of the file at `index`, by the modes among the later operands.
    fn open(&mut self, operands: &Operands, index: usize, default_mode: &str) -> Result<()> {
        let mut modes = operands.all_from(index + 1);
        modes.retain(|text| {
            (1..=3).contains(&text.len()) && text.chars().all(|c| "rwxabt+".contains(c))
        });
        let mode = if modes.is_empty() {
            default_mode.to_owned()
        } else {
            modes.concat()
        };
        if mode.contains('r') {
            self.record_access(Access::Read, operands.get(index))?;
        }
        if mode.contains(['w', 'a', 'x', '+']) {
            self.record_access(Access::Write, operands.get(index))?;
        }
        Ok(())
    }

    /// Records a link as `ln` would make it. pathlib's methods take the link first.
    fn link(&mut self, option: &str, name: &str, operands: &Operands) -> Result<()> {
        let mut values = vec![operands.get(0).to_vec(), operands.get(1).to_vec()];
        if name.ends_with(".symlink_to") || name.ends_with(".hardlink_to") {
            if !operands.has_receiver {
                values = vec![Value::new(), operands.get(0).to_vec()];
            }
            values.reverse();
        }
        self.transfer(
            "ln",
            option,
            &Operands {
                values,
                has_receiver: false,
            },
        )
    }

    /// Runs the strings that are given to `eval` or its like.
    fn eval(&mut self, operands: &Operands) -> Result<Value> {
        let mut value = Value::new();
        for code in operands.all_from(0) {
            self.shell.bytes.spend(code.len())?;
            value.extend(self.run(tokens::split(&code, self.language.name))?);
        }
        Ok(value)
    }

    /// Runs a call such as Ruby's `File.send(:delete, path)`.
    fn send(&mut self, operands: &Operands) -> Result<Value> {
        let at = usize::from(operands.has_receiver);
        match operands
            .get(at)
            .first()
            .and_then(|name| self.function_named(name))
        {
            Some((name, call)) if call != Call::Send => {
                let receiver = operands.values[..at].concat();
                self.call(call, &name, receiver, operands.values[at + 1..].to_vec())
            }
            _ => Ok(self.unknown_call("send", Value::new(), &operands.values)),
        }
    }

    /// Records `open(HANDLE, ">file")` or `open(HANDLE, ">", "file")`.
    fn perl_open(&mut self, operands: &Operands) -> Result<()> {
        let mode_and_file: String = operands.after_first().collect();
        let writes = mode_and_file.trim_start_matches('+').starts_with('>');
        let file = mode_and_file.trim_start_matches(['<', '>', '+', ' ']);
        self.record_access(
            if writes { Access::Write } else { Access::Read },
            &[file.to_owned()],
        )
    }

    fn chmod(&mut self, operands: &Operands) -> Result<()> {
        if let [files, modes] = operands.values.as_slice()
            && let [mode] = modes.as_slice()
            && u32::from_str_radix(mode.trim_start_matches("0o"), 8).is_ok()
        {
            let mut words = vec![mode.replace("0o", ""), "--".to_owned()];
            words.extend_from_slice(files);
            return self.shell.spawn("chmod", &words, &self.state);
        }
        self.record_access(Access::Write, operands.get(0))
    }

    /// Records a copy or a move as the program that would do the same.
    fn transfer(&mut self, program: &str, options: &str, operands: &Operands) -> Result<()> {
        let targets = operands.get_or(1, &unknown());
        for source in operands.get(0) {
            for target in &targets {
                let words = [options, "--", source, target].map(str::to_owned);
                self.shell.spawn(program, &words, &self.state)?;
            }
        }
        Ok(())
    }

    /// Records the loading of a dotenv file. In JavaScript, the call returns the settings.
    fn load(&mut self, name: &str, operands: &Operands) -> Value {
        if !self.uses_dotenv && !name.ends_with("loadEnvFile") {
            return Value::new();
        }
        for file in operands.get_or(0, ".env") {
            self.shell.load(Access::Consume, &mut self.state, &file);
        }
        if self.language.name == "javascript" {
            self.environment()
        } else {
            Value::new()
        }
    }

    /// Runs a call that takes either a list of words or shell text.
    fn run_process(&mut self, operands: &Operands) -> Result<()> {
        // An environment among the arguments is the child's own, as in `run(words, env=os.environ)`.
        let mut words = operands.values.concat();
        let environment = self.environment();
        words.retain(|word| !environment.contains(word));
        if words.len() < 2 || words[0].contains(' ') {
            return self.run_possible_commands(operands.get(0));
        }
        let state = self.state.clone();
        self.shell
            .with_stdin(Stream::unknown(), |shell| shell.run_words(&words, state))
    }

    /// Runs a call that always takes shell text.
    fn run_shell(&mut self, texts: &[String]) -> Result<()> {
        // An unknown part may be what makes the text valid.
        let (partial, whole): (Value, Value) =
            texts.iter().cloned().partition(|text| has_unknown(text));
        self.run_possible_commands(&partial)?;
        for text in &whole {
            let state = self.state.clone();
            self.shell
                .with_stdin(Stream::unknown(), |shell| shell.run_text(text, state))?;
        }
        Ok(())
    }

    /// Runs texts that may be shell commands. A call named `run` or `exec` need not take one.
    pub fn run_possible_commands(&mut self, texts: &[String]) -> Result<()> {
        for text in texts {
            let state = self.state.clone();
            self.shell.with_stdin(Stream::unknown(), |shell| {
                shell.run_doubtful_text(text, state)
            })?;
        }
        Ok(())
    }

    /// Joins a list into a string, or parts into a path.
    fn join(&self, name: &str, operands: &Operands) -> Result<Value> {
        if operands.has_receiver && name.ends_with(".join") && self.language.name != "ruby" {
            let (items, separator) = match self.language.name {
                "python" => (operands.get(1), operands.get(0)),
                _ => (operands.get(0), operands.get(1)),
            };
            return Ok(vec![
                items.join(separator.first().map_or(",", String::as_str)),
            ]);
        }
        let mut path = operands.get(0).to_vec();
        for (index, part) in operands.values.iter().enumerate().skip(1) {
            // A method without arguments, such as `resolve()`, is read as having one empty one.
            if !(operands.has_receiver && index == 1 && part.is_empty()) {
                path = self.combined(&path, "/", part)?;
            }
        }
        Ok(if path.is_empty() {
            vec![unknown()]
        } else {
            path
        })
    }

    fn glob(&mut self, name: &str, operands: &Operands) -> Result<Value> {
        let patterns = if operands.has_receiver {
            let separator = if name.ends_with("rglob") { "/**/" } else { "/" };
            self.combined(operands.get(0), separator, operands.get(1))?
        } else {
            operands.get(0).to_vec()
        };
        // pathlib's wildcards match a leading dot.
        let state = State {
            globbing: GlobOptions {
                dots: operands.has_receiver,
                ..GlobOptions::default()
            },
            ..self.state.clone()
        };
        let mut names = Value::new();
        for pattern in &patterns {
            names.extend(self.shell.pathnames(pattern, &state)?);
        }
        Ok(names)
    }

    fn chdir(&mut self, folders: &[String]) -> Result<()> {
        let mut folders = self.paths(folders)?;
        if let Some(last) = folders.pop() {
            (self.state.cwd, self.other_folders) = (last, folders);
        }
        Ok(())
    }

    fn getenv(&self, operands: &Operands) -> Value {
        let Some(name) = operands.values.iter().flatten().next() else {
            return self.environment();
        };
        let value = self.shell.variable(&self.state, name);
        value.unwrap_or_else(|| operands.get(1).to_vec())
    }

    fn shell_variable(&self, name: &str) -> Value {
        self.shell.variable(&self.state, name).unwrap_or_default()
    }

    /// Runs a call that is not known. One that is given a secret and a URL sends the one to the
    /// other, and what it returns is that host's answer.
    pub fn call_unknown(
        &mut self,
        name: &str,
        receiver: Value,
        arguments: &[Value],
    ) -> Result<Value> {
        let texts = [receiver.clone(), arguments.concat()].concat();
        if !texts.iter().any(|text| has_secret(text)) {
            return Ok(self.unknown_call(name, receiver, arguments));
        }
        let function = name.rsplit('.').next().unwrap_or(name);
        if listed(WRITING_CALLS, function) {
            self.shell
                .show(&arguments.concat().concat(), self.language.name);
        }
        self.shell.send_to_urls(&texts)?;
        let is_request =
            listed(REQUEST_CALLS, function) && texts.iter().any(|text| text.contains("://"));
        let makes_client =
            function.starts_with(char::is_uppercase) && !listed(VALUE_TYPES, function);
        Ok(if is_request || makes_client {
            Value::new()
        } else {
            self.unknown_call(name, receiver, arguments)
        })
    }

    /// Returns the value of a call that is not known. One made from a secret stays secret.
    pub fn unknown_call(&self, name: &str, receiver: Value, arguments: &[Value]) -> Value {
        let mark = obscured(&[receiver, arguments.concat()].concat().concat());
        let hides = is_unknown(&mark)
            || listed(NON_REVEALING_CALLS, name.rsplit('.').next().unwrap_or(name));
        if hides { Value::new() } else { vec![mark] }
    }

    /// Returns the value that stands for the whole environment.
    pub fn environment(&self) -> Value {
        let loaded = self.shell.loaded_secrets(&self.state);
        vec![if loaded.is_empty() {
            WHOLE_ENVIRONMENT.to_owned()
        } else {
            loaded
        }]
    }

    /// Records that the code prints a text.
    pub fn print(&mut self, text: &str) {
        if text.contains(WHOLE_ENVIRONMENT) {
            self.shell.emit_environment(&self.state);
        }
        self.shell.show(text, self.language.name);
    }

    /// Returns the paths that the texts name, from each folder that the code may be in.
    fn paths(&self, texts: &[String]) -> Result<Vec<PathBuf>> {
        self.shell
            .steps
            .spend(texts.len() * self.other_folders.len())?;
        let home = self.shell_variable("HOME").concat();
        let mut paths = Vec::new();
        for text in texts {
            if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains(['\n', '\0']) {
                continue;
            }
            let typed = match text.strip_prefix("~/") {
                Some(rest) => format!("{home}/{rest}"),
                None => text.clone(),
            };
            for cwd in &self.other_folders {
                let state = State {
                    cwd: cwd.clone(),
                    ..self.state.clone()
                };
                paths.push(state.path(&typed));
            }
            paths.push(self.state.path(&typed));
        }
        Ok(paths)
    }

    /// Records an access to each file that the texts may name.
    pub fn record_access(&mut self, access: Access, texts: &[String]) -> Result<()> {
        for path in self.paths(texts)? {
            self.shell.effects.push(Effect::file(access.clone(), path));
        }
        Ok(())
    }

    fn delete(&mut self, texts: &[String]) -> Result<()> {
        for path in self.paths(texts)? {
            self.shell
                .effects
                .push(Effect::tree(Access::Delete, path, Rc::default()));
        }
        Ok(())
    }
}
