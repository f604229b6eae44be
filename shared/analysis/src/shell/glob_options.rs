//! The shell options that change what a glob matches.

/// The options of bash and zsh that make a glob match more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GlobOptions {
    /// Whether wildcards match a leading dot.
    pub dots: bool,
    pub ignores_case: bool,
    /// Whether a `**` that no slash follows goes into folders.
    pub globstar: bool,
    /// Whether zsh's `^`, `~` and `#` are operators.
    pub extended: bool,
}

/// Whether an option is turned on or off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    On,
    Off,
}

impl GlobOptions {
    /// Returns these options with wildcards matching a leading dot.
    pub fn with_dots(self) -> Self {
        Self { dots: true, ..self }
    }

    /// Runs `shopt`, `setopt` or `unsetopt`.
    pub fn apply_builtin(&mut self, builtin: &str, arguments: &[String]) {
        let has_flag = |letter| {
            arguments
                .iter()
                .any(|word| word.starts_with('-') && word.contains(letter))
        };
        let setting = match builtin {
            "setopt" => Setting::On,
            "unsetopt" => Setting::Off,
            _ if has_flag('s') => Setting::On,
            _ if has_flag('u') => Setting::Off,
            _ => return,
        };
        for name in arguments {
            self.turn(name, setting);
        }
    }

    /// Applies each `-o name`, `+O name` and `--name` among the arguments of `set` or of a shell.
    pub fn apply_flags(&mut self, arguments: &[String]) {
        for (index, flag) in arguments.iter().enumerate() {
            let setting = match flag.chars().next() {
                Some('-') => Setting::On,
                Some('+') => Setting::Off,
                _ => continue,
            };
            if let Some(name) = flag.strip_prefix("--") {
                self.turn(name, setting);
            } else if flag.ends_with(['o', 'O'])
                && let Some(name) = arguments.get(index + 1)
            {
                self.turn(name, setting);
            }
        }
    }

    /// Sets one option. zsh ignores case and underscores in its name, and `no` before it inverts it.
    pub fn turn(&mut self, name: &str, setting: Setting) {
        let name = name.to_lowercase().replace(['_', '-'], "");
        let (name, is_on) = match name.strip_prefix("no") {
            Some(name) => (name, setting == Setting::Off),
            None => (name.as_str(), setting == Setting::On),
        };
        match name {
            "dotglob" | "globdots" => self.dots = is_on,
            "caseglob" => self.ignores_case = !is_on,
            "globstar" | "globstarshort" => self.globstar = is_on,
            "extendedglob" => self.extended = is_on,
            _ => {}
        }
    }
}
