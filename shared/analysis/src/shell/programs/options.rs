//! Sorts a program's arguments into roles and traits.

use std::slice::Iter;

use hookward_policy::{
    Model, Program, Role, Roles, Trait, UNKNOWN_PROGRAM, has_subcommands, listed, program,
};

/// A long option counts as abbreviated only from this length, with its dashes.
const MIN_ABBREVIATION_BYTES: usize = 5;

/// The number of switches after which repeats of one are no longer counted.
const MAX_COUNTED_SWITCHES: usize = 1024;

/// One run of a program, with its arguments sorted by what they mean.
pub struct Invocation<'w> {
    pub arguments: &'w [String],
    /// The program's name, with its subcommands.
    pub name: String,
    /// The program's row in the tables.
    pub row: &'static Program,
    /// The rows above this subcommand whose options it accepts.
    inherited: Vec<&'static Program>,
    /// The traits that options have switched on, once for each time.
    switched: Vec<Trait>,
    /// The operands and option values in their order. An operand's role is `None` until all have been
    /// counted.
    values: Vec<(Option<Role>, String)>,
    /// The command that it wraps, or the arguments of its script.
    pub command: Vec<String>,
    operand_count: usize,
    /// The roles that options have filled, each once.
    given: Vec<Role>,
}

impl<'w> Invocation<'w> {
    /// Parses the arguments of a program by its row, or as those of an unknown program.
    pub fn parse(name: &str, arguments: &'w [String]) -> Self {
        Self::with_row(
            name.to_owned(),
            program(name).unwrap_or(UNKNOWN_PROGRAM),
            arguments,
        )
    }

    /// Parses arguments by the given row.
    pub fn with_row(name: String, row: &'static Program, arguments: &'w [String]) -> Self {
        let mut call = Self {
            arguments,
            name,
            row,
            inherited: Vec::new(),
            switched: Vec::new(),
            values: Vec::new(),
            command: Vec::new(),
            operand_count: 0,
            given: Vec::new(),
        };
        if let Some((_, option)) = row.aliases.iter().find(|(alias, _)| *alias == call.name) {
            call.switch(option);
        }
        let bundled = (row.model == Model::Tar && row.operands.list[0] != Role::Archive)
            .then(|| unbundled(arguments))
            .flatten();
        call.read_words(bundled.as_deref().unwrap_or(arguments).iter());
        call.assign_roles();
        call
    }

    /// Tells whether the program always has a trait, or an option has switched it on.
    pub fn has(&self, wanted: Trait) -> bool {
        self.row.always.contains(&wanted) || self.switched.contains(&wanted)
    }

    /// Returns how many times options have switched a trait on.
    pub fn count(&self, wanted: Trait) -> usize {
        self.switched
            .iter()
            .filter(|switched| **switched == wanted)
            .count()
    }

    /// Returns the operands and option values in their order, each with its role.
    pub fn all(&self) -> impl Iterator<Item = (Role, &str)> {
        self.values
            .iter()
            .map(|(role, value)| (role.unwrap_or(Role::Text), value.as_str()))
    }

    /// Returns the operands and option values that have a role.
    pub fn values(&self, wanted: Role) -> impl Iterator<Item = &str> {
        self.all()
            .filter(move |(role, _)| *role == wanted)
            .map(|(_, value)| value)
    }

    /// Returns the first value that has a role.
    pub fn value(&self, wanted: Role) -> Option<&str> {
        self.values(wanted).next()
    }

    /// Returns the values that have a role, or else only `default`.
    pub fn values_or<'s>(&'s self, wanted: Role, default: &'s str) -> Vec<&'s str> {
        let values: Vec<_> = self.values(wanted).collect();
        if values.is_empty() {
            vec![default]
        } else {
            values
        }
    }

    /// Tells whether the program's operands can have a role.
    pub fn takes_operands(&self, role: Role) -> bool {
        self.row.operands.list.contains(&role)
    }

    /// Tells whether the program is one of git's subcommands, whose paths are pathspecs.
    pub fn is_git_subcommand(&self) -> bool {
        self.name.starts_with("git ")
    }

    /// Tells whether the call is a dry run.
    pub fn changes_nothing(&self) -> bool {
        self.has(Trait::DryRun) && !self.has(Trait::ForReal)
    }

    fn read_words(&mut self, mut words: Iter<String>) {
        let mut options_open = true;
        let mut subcommands = has_subcommands(&self.name).then(|| self.name.clone());
        while let Some(word) = words.next() {
            let is_option = (word.len() > 1 && word.starts_with('-'))
                || (word.starts_with('+') && self.roles_of(word).is_some());
            if options_open && word == "--" {
                options_open = false;
            } else if options_open && is_option {
                self.option(word, &mut words);
            } else if let Some((roles, value)) = word
                .split_once('=')
                .and_then(|(key, value)| Some((self.roles_of(&word[..=key.len()])?, value)))
            {
                self.push_value(roles.list[0], value);
            } else if !self.enter_subcommand(word, &mut subcommands) {
                match self.operand_roles().list.get(self.operand_count) {
                    Some(Role::Command) => self
                        .command
                        .extend([word].into_iter().chain(words.by_ref()).cloned()),
                    Some(Role::Program) => {
                        self.push_value(Role::Program, word);
                        self.command.extend(words.by_ref().cloned());
                    }
                    role => {
                        options_open &= role != Some(&Role::Script);
                        self.values.push((None, word.clone()));
                        self.operand_count += 1;
                    }
                }
            }
        }
    }

    /// Records the value of an option.
    fn push_value(&mut self, role: Role, value: &str) {
        if !self.given.contains(&role) {
            self.given.push(role);
        }
        self.values.push((Some(role), value.to_owned()));
    }

    /// Takes the word as a subcommand, if that leads to a row.
    fn enter_subcommand(&mut self, word: &str, subcommands: &mut Option<String>) -> bool {
        let Some(path) = subcommands.take() else {
            return false;
        };
        let path = format!("{path} {}", word.split('/').next().unwrap_or(word));
        *subcommands = has_subcommands(&path).then(|| path.clone());
        let Some(row) = program(&path) else {
            return false;
        };
        self.inherited
            .extend(self.has(Trait::GlobalOptions).then_some(self.row));
        self.values.retain(|(role, _)| role.is_some());
        (self.name, self.row, self.operand_count) = (path, row, 0);
        true
    }

    fn option(&mut self, word: &str, words: &mut Iter<String>) {
        let has_single_dash = self
            .rows()
            .any(|row| row.always.contains(&Trait::SingleDash));
        if word.starts_with("--") || word.starts_with('+') || has_single_dash {
            self.long_option(word, words);
        } else {
            self.short_options(word, words);
        }
    }

    fn long_option(&mut self, word: &str, words: &mut Iter<String>) {
        let (flag, attached) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (word, None),
        };
        self.switch(flag);
        if let Some(roles) = self.roles_of(flag) {
            self.take_values(flag, roles, attached, words);
        } else if let Some(value) = attached {
            self.switch(word);
            if self.takes_operands(Role::Guess) {
                self.values.push((Some(Role::Guess), value.to_owned()));
            }
        }
    }

    /// Reads a cluster such as `-xzf`, up to the first letter that takes a value.
    fn short_options(&mut self, word: &str, words: &mut Iter<String>) {
        for (at, letter) in word.char_indices().skip(1) {
            let (flag, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
            let before = self.switched.len();
            self.switch(&flag);
            if let Some(roles) = self.roles_of(&flag) {
                let attached = (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest));
                return self.take_values(&flag, roles, attached, words);
            }
            if self.switched[before..].contains(&Trait::Attached) {
                return;
            }
        }
    }

    /// Takes the values of an option: the one attached to it, and then the words after it.
    fn take_values(
        &mut self,
        flag: &str,
        roles: Roles,
        mut attached: Option<&str>,
        words: &mut Iter<String>,
    ) {
        for role in roles.list {
            let Some(value) = attached.take().or_else(|| words.next().map(String::as_str)) else {
                return;
            };
            self.switch(&format!(
                "{flag}={}",
                hookward_support::text::shortened(value, 32)
            ));
            match role {
                // An entry point goes before the command that the operands give.
                Role::Module if self.row.operands.list.get(1) == Some(&Role::Command) => {
                    self.command.push(value.to_owned())
                }
                Role::Module | Role::Command => self.command.extend(
                    [value.to_owned()]
                        .into_iter()
                        .chain(words.by_ref().cloned()),
                ),
                _ => self.push_value(*role, value),
            }
            while roles.repeats.is_some()
                && words
                    .as_slice()
                    .first()
                    .is_some_and(|next| !next.starts_with('-'))
            {
                self.values
                    .extend(words.next().map(|value| (Some(*role), value.clone())));
            }
        }
    }

    /// Returns the rows whose options apply, the innermost subcommand first.
    fn rows(&self) -> impl Iterator<Item = &'static Program> {
        [self.row]
            .into_iter()
            .chain(self.inherited.iter().rev().copied())
    }

    /// Returns the roles of an option's values, or `None` if it takes none.
    fn roles_of(&self, flag: &str) -> Option<Roles> {
        let known_switch = || {
            self.row
                .switches
                .iter()
                .any(|(flags, _)| listed(flags, flag))
        };
        let find = |row: &Program, flag| {
            row.values
                .iter()
                .find(|(flags, _)| listed(flags, flag))
                .map(|(_, roles)| *roles)
        };
        let names_key = ["-key", "-key-file", "-key-path", "-keyfile"]
            .iter()
            .any(|end| flag.ends_with(end))
            && !["show", "print", "dump", "export"]
                .iter()
                .any(|verb| flag.contains(verb));
        let by_convention = || find(UNKNOWN_PROGRAM, if names_key { "--key" } else { flag });
        self.rows()
            .find_map(|row| find(row, flag))
            .or_else(|| by_convention().filter(|_| !known_switch()))
    }

    /// Switches on the traits that an option stands for.
    fn switch(&mut self, flag: &str) {
        let rows = self.rows().chain([UNKNOWN_PROGRAM]);
        // GNU programs accept any unique start of a long option.
        let shortens = |flags: &str, wanted| {
            matches!(wanted, Trait::Recursive | Trait::InPlace)
                && flag.len() >= MIN_ABBREVIATION_BYTES
                && flags.split(' ').any(|full| full.starts_with(flag))
        };
        let found = rows
            .flat_map(|row| row.switches)
            .filter(|(flags, wanted)| listed(flags, flag) || shortens(flags, *wanted));
        let found: Vec<_> = found.map(|(_, found)| *found).collect();
        if self.switched.len() < MAX_COUNTED_SWITCHES
            || found.iter().any(|found| !self.switched.contains(found))
        {
            self.switched.extend(found);
        }
    }

    /// Returns the operands' roles, less those that an option has already filled.
    fn operand_roles(&self) -> Roles {
        let Roles {
            mut list,
            mut repeats,
        } = self.row.operands;
        let given = |roles: &[Role]| self.given.iter().any(|role| roles.contains(role));
        let lists_files = self.row.model == Model::Search && self.has(Trait::DefaultsToCwd);
        if matches!(list[0], Role::Code | Role::Program | Role::Pattern)
            && (lists_files || given(&[Role::Code, Role::Pattern, Role::PatternFile]))
        {
            (list, repeats) = (&list[1..], repeats.map(|at| at - 1));
        }
        if list.last() == Some(&Role::Target) && given(&[Role::TargetFolder]) {
            list = &list[..list.len() - 1];
        }
        Roles { list, repeats }
    }

    /// Gives each operand its role, now that their number is known.
    fn assign_roles(&mut self) {
        let Roles { list, repeats } = self.operand_roles();
        let count = self.operand_count;
        for (index, (role, _)) in self
            .values
            .iter_mut()
            .filter(|(role, _)| role.is_none())
            .enumerate()
        {
            let position = match repeats.map(usize::from) {
                Some(at) if index > at => at.max((list.len() + index).saturating_sub(count)),
                _ => index,
            };
            *role = Some(list.get(position).copied().unwrap_or(Role::Guess));
        }
    }
}

/// Rewrites tar's old style, `czf out.tgz`, as separate options. Each letter takes its value
/// in turn.
fn unbundled(arguments: &[String]) -> Option<Vec<String>> {
    let (letters, rest) = arguments
        .split_first()
        .filter(|(first, _)| !first.starts_with('-'))?;
    let mut rest = rest.iter().cloned();
    let mut words = Vec::new();
    for letter in letters.chars() {
        words.push(format!("-{letter}"));
        words.extend("fCTXbI".contains(letter).then(|| rest.next()).flatten());
    }
    Some(words.into_iter().chain(rest).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn the_last_operand_of_a_copy_is_its_target() {
        let arguments = words("-r a -- -b c");
        let call = Invocation::parse("cp", &arguments);
        assert!(call.has(Trait::Recursive));
        assert_eq!(call.values(Role::Source).collect::<Vec<_>>(), ["a", "-b"]);
        assert_eq!(call.value(Role::Target), Some("c"));
    }

    #[test]
    fn an_option_can_fill_the_role_of_the_first_operand() {
        let arguments = words("-ie key file");
        let call = Invocation::parse("grep", &arguments);
        assert_eq!(call.value(Role::Pattern), Some("key"));
        assert_eq!(call.value(Role::Read), Some("file"));
    }

    #[test]
    fn a_subcommand_is_found_after_global_options() {
        let arguments = words("-C src show HEAD");
        let call = Invocation::parse("git", &arguments);
        assert_eq!(call.name, "git show");
        assert_eq!(call.value(Role::Chdir), Some("src"));
    }
}
