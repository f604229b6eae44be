//! What each kind of call does with the strings that reach it.

use std::path::PathBuf;

use hookward_policy::{Call, listed};

use super::evaluate::{Evaluator, Value};
use crate::effect::{Access, Effect};
use crate::limits::Result;
use crate::shell::state::{Secrets, State};
use crate::shell::stream::Stream;
use crate::word::encoding::{LOADED_SECRET, UNKNOWN, WHOLE_ENVIRONMENT, obscured, unknown};

/// Calls whose result says nothing of a secret argument.
const HIDING: &str = "len bool Boolean keys length size connect createClient";

impl Evaluator<'_, '_> {
    pub fn call(
        &mut self,
        call: Call,
        name: &str,
        receiver: Value,
        arguments: Vec<Value>,
    ) -> Result<Value> {
        // `Path(p).read_text()` and `read_text(p)` alike.
        let on_receiver = name.contains('.') && !receiver.is_empty();
        let mut operands = arguments;
        if on_receiver {
            operands.insert(0, receiver);
        }
        let nothing = Value::new();
        let operand = |index: usize| operands.get(index).unwrap_or(&nothing);
        match call {
            Call::Open if self.language.name == "perl" => {
                let spec = operands
                    .iter()
                    .skip(1)
                    .flatten()
                    .map(String::as_str)
                    .collect::<String>();
                let file = vec![spec.trim_start_matches(['<', '>', '+', ' ']).to_owned()];
                self.touch(
                    if spec.trim_start_matches('+').starts_with('>') {
                        Access::Write
                    } else {
                        Access::Read
                    },
                    &file,
                )?;
            }
            Call::Open => {
                let is_mode = |text: &&String| {
                    (1..=3).contains(&text.len()) && text.chars().all(|c| "rwxabt+".contains(c))
                };
                let mode = operands
                    .iter()
                    .skip(1)
                    .flatten()
                    .find(is_mode)
                    .map_or("r", String::as_str);
                for (letters, access) in [
                    (&['r'][..], Access::Read),
                    (&['w', 'a', 'x', '+'], Access::Write),
                ] {
                    if mode.contains(letters) {
                        self.touch(access, operand(0))?;
                    }
                }
            }
            Call::Read if name.ends_with("dotenv_values") && operand(0).is_empty() => {
                self.touch(Access::Read, &vec![".env".to_owned()])?
            }
            Call::Read => self.touch(Access::Read, operand(0))?,
            Call::Write => self.touch(Access::Write, operand(0))?,
            Call::Chmod => match (operands.len(), &operand(1)[..]) {
                (2, [mode]) if u32::from_str_radix(mode.trim_start_matches("0o"), 8).is_ok() => {
                    let words = [
                        vec![mode.replace("0o", ""), "--".to_owned()],
                        operand(0).clone(),
                    ]
                    .concat();
                    self.shell.spawn("chmod", &words, &self.state)?;
                }
                _ => self.touch(Access::Write, operand(0))?,
            },
            Call::Delete => self.touch_trees(Access::Delete, operand(0))?,
            Call::Copy | Call::Move => {
                let program = if call == Call::Copy {
                    ["cp", "-rL"]
                } else {
                    ["mv", "-f"]
                };
                let unknown = vec![unknown()];
                let targets = if operand(1).is_empty() {
                    &unknown
                } else {
                    operand(1)
                };
                for source in operand(0) {
                    for target in targets {
                        let words = [
                            program[1].to_owned(),
                            "--".to_owned(),
                            source.clone(),
                            target.clone(),
                        ];
                        self.shell.spawn(program[0], &words, &self.state)?;
                    }
                }
            }
            Call::Load if self.uses_dotenv || name.ends_with("loadEnvFile") => {
                let default = vec![".env".to_owned()];
                for file in if operand(0).is_empty() {
                    &default
                } else {
                    operand(0)
                } {
                    self.shell.load(Access::Consume, &mut self.state, file);
                }
                if self.language.name == "javascript" {
                    return Ok(self.environment());
                }
            }
            Call::Load => {}
            Call::Shell => {
                // The environment among the arguments is the child's own, as in `run(words, env=os.environ)`.
                let words: Value = operands
                    .concat()
                    .into_iter()
                    .filter(|word| word != WHOLE_ENVIRONMENT)
                    .collect();
                if words.len() > 1 && !words[0].contains(' ') {
                    let state = self.state.clone();
                    self.shell
                        .with_stdin(Stream::unknown(), |shell| shell.run_words(&words, state))?;
                } else {
                    self.run_possible_commands(operand(0))?;
                }
            }
            Call::System => {
                // An unknown part may be what makes the text valid.
                let (partial, whole): (Value, Value) = operand(0)
                    .iter()
                    .cloned()
                    .partition(|text| text.contains(UNKNOWN));
                self.run_possible_commands(&partial)?;
                for text in &whole {
                    let state = self.state.clone();
                    self.shell
                        .with_stdin(Stream::unknown(), |shell| shell.run_text(text, state))?;
                }
            }
            Call::Join
                if on_receiver && name.ends_with(".join") && self.language.name != "ruby" =>
            {
                let (items, separator) = if self.language.name == "python" {
                    (operand(1), operand(0))
                } else {
                    (operand(0), operand(1))
                };
                return Ok(vec![
                    items.join(separator.first().map_or(",", String::as_str)),
                ]);
            }
            Call::Join => {
                let mut parts = operands
                    .iter()
                    .enumerate()
                    .filter(|(index, part)| !(part.is_empty() && on_receiver && *index == 1))
                    .map(|(_, part)| part);
                let first = parts.next().cloned().unwrap_or_default();
                let joined = parts.try_fold(first, |path, part| self.combined(&path, "/", part))?;
                return Ok(if joined.is_empty() {
                    vec![unknown()]
                } else {
                    joined
                });
            }
            Call::Glob => {
                let separator = if name.ends_with("rglob") { "/**/" } else { "/" };
                let patterns = if on_receiver {
                    self.combined(operand(0), separator, operand(1))?
                } else {
                    operand(0).clone()
                };
                // pathlib's wildcards match a leading dot.
                let state = State {
                    dotglob: on_receiver,
                    ..self.state.clone()
                };
                let matched: Result<Vec<_>> = patterns
                    .iter()
                    .map(|pattern| self.shell.pathnames(pattern, &state))
                    .collect();
                return Ok(matched?.concat());
            }
            Call::Home => return Ok(self.shell.variable(&self.state, "HOME").unwrap_or_default()),
            Call::Scratch => return Ok(vec![self.shell.scratch_path()]),
            Call::Cwd => return Ok(self.shell.variable(&self.state, "PWD").unwrap_or_default()),
            Call::Chdir => {
                let mut folders = self.paths(operand(0))?;
                if let Some(last) = folders.pop() {
                    (self.state.cwd, self.other_folders) = (last, folders);
                }
            }
            Call::Getenv => {
                let name = operands.iter().flatten().next();
                let value = name.map_or_else(
                    || Some(self.environment()),
                    |name| self.shell.variable(&self.state, name),
                );
                return Ok(value.unwrap_or_else(|| operand(1).clone()));
            }
            Call::Print => self.print(&operands.concat().concat()),
        }
        Ok(Value::new())
    }

    /// Its result is not known, but one made from a secret stays secret.
    pub fn unknown_call(&self, name: &str, receiver: Value, arguments: &[Value]) -> Value {
        let rest = obscured(&[receiver, arguments.concat()].concat().concat());
        let hides = rest == unknown() || listed(HIDING, name.rsplit('.').next().unwrap_or(name));
        if hides { Value::new() } else { vec![rest] }
    }

    pub fn environment(&self) -> Value {
        vec![
            if self.state.secrets == Secrets::None {
                WHOLE_ENVIRONMENT
            } else {
                LOADED_SECRET
            }
            .to_owned(),
        ]
    }

    pub fn print(&mut self, text: &str) {
        if text.contains(WHOLE_ENVIRONMENT) {
            self.shell.emit_environment(&self.state);
        }
        self.shell.show(text, self.language.name);
    }

    fn paths(&self, value: &Value) -> Result<Vec<PathBuf>> {
        self.shell
            .steps
            .spend(value.len() * self.other_folders.len())?;
        let home = self
            .shell
            .variable(&self.state, "HOME")
            .unwrap_or_default()
            .concat();
        let mut paths = Vec::new();
        // The system opens no path that is longer.
        for text in value
            .iter()
            .filter(|text| !text.is_empty() && text.len() <= 4096 && !text.contains(['\n', '\0']))
        {
            let typed = text
                .strip_prefix("~/")
                .map_or_else(|| text.clone(), |rest| format!("{home}/{rest}"));
            paths.extend(self.other_folders.iter().map(|cwd| {
                State {
                    cwd: cwd.clone(),
                    ..self.state.clone()
                }
                .path(&typed)
            }));
            paths.push(self.state.path(&typed));
        }
        Ok(paths)
    }

    pub fn touch(&mut self, access: Access, value: &Value) -> Result<()> {
        let paths = self.paths(value)?;
        self.shell.effects.extend(
            paths
                .into_iter()
                .map(|path| Effect::file(access.clone(), path)),
        );
        Ok(())
    }

    fn touch_trees(&mut self, access: Access, value: &Value) -> Result<()> {
        let paths = self.paths(value)?;
        self.shell.effects.extend(
            paths
                .into_iter()
                .map(|path| Effect::tree(access.clone(), path, Default::default())),
        );
        Ok(())
    }

    /// A call named `run` or `exec` need not take shell text.
    pub fn run_possible_commands(&mut self, value: &Value) -> Result<()> {
        for text in value {
            let state = self.state.clone();
            self.shell.with_stdin(Stream::unknown(), |shell| {
                shell.run_doubtful_text(text, state)
            })?;
        }
        Ok(())
    }
}
