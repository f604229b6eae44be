//! Reads the git commands that decide what a commit or a push holds.

use std::path::{Path, PathBuf};

use hookward_analysis::effect::Command;
use hookward_policy::listed;

const GLOBAL_OPTIONS_WITH_VALUES: &str = "-C -c --config-env --git-dir --work-tree --namespace";
/// The subcommands that matter, each with its options that take a value.
const SUBCOMMANDS: [(&str, &str); 15] = [
    ("add", "--chmod --pathspec-from-file"),
    ("stage", "--chmod --pathspec-from-file"),
    ("reset", "--pathspec-from-file"),
    ("restore", "-s --source --pathspec-from-file"),
    ("rm", "--pathspec-from-file"),
    (
        "init",
        "-b --initial-branch --template --object-format --ref-format",
    ),
    (
        "commit",
        "-m -F -C -c -t --message --file --reuse-message --reedit-message --template --author \
         --date --trailer --fixup --squash --cleanup --pathspec-from-file",
    ),
    (
        "push",
        "-o --push-option --repo --receive-pack --exec --recurse-submodules",
    ),
    ("checkout", ""),
    ("switch", ""),
    ("branch", ""),
    ("tag", "-m -F -u --message --file"),
    ("merge", "-m -F -s -X --message --file"),
    ("rebase", "-x -s -X --exec"),
    ("cherry-pick", "-m -X"),
];

/// One run of git.
#[derive(Debug, PartialEq, Eq)]
pub struct GitCommand {
    pub subcommand: &'static str,
    /// The folder that it works in, after each `-C`.
    pub folder: PathBuf,
    /// The options, without their values. A cluster is taken apart.
    options: Vec<String>,
    /// `None` stands for a word that cannot be worked out.
    pub operands: Vec<Option<String>>,
}

/// Tells whether the command is `git commit` or `git push`.
pub fn is_publishing(command: &Command) -> bool {
    matches!(command.program.as_str(), Some("git commit" | "git push"))
}

impl GitCommand {
    /// Reads a command, if it is one that matters. `cwd` stands in for a folder that is not known.
    pub fn of(command: &Command, cwd: &Path) -> Option<Self> {
        let name = command.program.as_str()?.strip_prefix("git ")?;
        let is_known = !command.cwd.is_partial();
        let folder = if is_known {
            command.cwd.with_placeholders()
        } else {
            cwd
        };
        Self::parse(
            name,
            command.arguments.iter().map(ToString::to_string),
            folder,
        )
    }

    fn parse(name: &str, mut words: impl Iterator<Item = String>, folder: &Path) -> Option<Self> {
        let (subcommand, with_values) =
            SUBCOMMANDS.into_iter().find(|(known, _)| *known == name)?;
        let mut git = Self {
            subcommand,
            folder: folder.to_owned(),
            options: Vec::new(),
            operands: Vec::new(),
        };
        while let Some(option) = words.next().filter(|word| word.starts_with('-')) {
            if listed(GLOBAL_OPTIONS_WITH_VALUES, &option)
                && let Some(value) = words.next().and_then(known)
                && option == "-C"
            {
                git.folder.push(value);
            }
        }
        while let Some(word) = words.next() {
            if word == "--" {
                git.operands.extend(words.by_ref().map(known));
            } else if !word.starts_with('-') {
                git.operands.push(known(word));
            } else if git.add_options(&word, with_values) {
                words.next();
            }
        }
        if git.has("--pathspec-from-file") {
            git.operands.push(None);
        }
        Some(git)
    }

    /// Adds the options in one word, and tells whether the next word is a value.
    fn add_options(&mut self, word: &str, with_values: &str) -> bool {
        if word.starts_with("--") {
            self.options
                .extend(word.split('=').next().map(str::to_owned));
            return listed(with_values, word);
        }
        for (at, letter) in word.char_indices().skip(1) {
            let option = format!("-{letter}");
            let takes_value = listed(with_values, &option);
            // These two may have a value, but only in the same word.
            let ends_cluster = self.subcommand == "commit" && listed("-S -u", &option);
            self.options.push(option);
            if takes_value || ends_cluster {
                return takes_value && at + 1 == word.len();
            }
        }
        false
    }

    /// Tells whether it has one of the options that spaces separate.
    pub fn has(&self, options: &str) -> bool {
        self.options.iter().any(|option| listed(options, option))
    }

    /// Returns the operands, if all of them are known.
    pub fn known_operands(&self) -> Option<Vec<&str>> {
        self.operands.iter().map(Option::as_deref).collect()
    }

    /// Tells whether it only shows what it would do.
    pub fn is_dry_run(&self) -> bool {
        // To `git commit`, `-n` means to skip the hooks.
        self.has("--dry-run -h --help") || (self.subcommand != "commit" && self.has("-n"))
    }

    /// Returns what a push sends, as arguments for `git log`. `earlier` are the commands before it.
    pub fn pushed_revisions(&self, earlier: &[&GitCommand]) -> Vec<String> {
        if self.has("-d --delete") {
            return Vec::new();
        }
        let wholes = [
            ("--all --branches", "--branches"),
            ("--tags", "--tags"),
            ("--mirror", "--all"),
        ];
        let wholes = wholes.into_iter().filter(|(options, _)| self.has(options));
        let mut revisions: Vec<_> = wholes.map(|(_, revision)| revision.to_owned()).collect();
        if revisions.is_empty() && self.operands.len() < 2 {
            revisions.push("HEAD".into());
        }
        for refspec in self.operands.iter().skip(1) {
            // An unknown one is most often `$(git branch --show-current)`.
            let refspec = refspec.as_deref().unwrap_or("HEAD").trim_start_matches('+');
            match refspec.split(':').next().unwrap_or(refspec) {
                _ if refspec == ":" => revisions.push("--branches".into()),
                glob if glob.contains('*') => revisions.push(format!("--glob={glob}")),
                source => revisions.extend(is_revision(source).then(|| source.to_owned())),
            }
        }
        // A branch that the call makes or moves gets its commits from HEAD, or from what it names.
        let moves = earlier.iter().filter(|git| {
            listed(
                "checkout switch branch tag merge rebase cherry-pick",
                git.subcommand,
            ) && !git.has("-d -D --delete")
        });
        for git in moves {
            let named = git
                .operands
                .iter()
                .flatten()
                .filter(|name| is_revision(name));
            revisions.extend(named.cloned().chain(["HEAD".into()]));
        }
        revisions
    }
}

fn known(word: String) -> Option<String> {
    (!word.contains(char::REPLACEMENT_CHARACTER)).then_some(word)
}

/// Tells whether `git log` would take the word as commits to show, and not as an option or as
/// commits to leave out.
fn is_revision(word: &str) -> bool {
    !word.is_empty() && !word.starts_with(['-', '^'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, line: &str) -> GitCommand {
        GitCommand::parse(name, line.split(' ').map(str::to_owned), Path::new("/p")).unwrap()
    }

    #[test]
    fn a_value_is_no_option_and_no_operand() {
        let git = parse(
            "commit",
            "-C sub -c a=b commit -qm -a -mall --author me x -- -y",
        );
        assert_eq!(git.folder, Path::new("/p/sub"));
        assert_eq!(git.known_operands().unwrap(), ["x", "-y"]);
        assert!(git.has("-q") && !git.has("-a"));
        assert!(
            parse("commit", "commit -am x").has("-a") && !parse("commit", "commit -uall").has("-a")
        );
    }

    #[test]
    fn a_push_sends_the_sources_of_its_refspecs() {
        for (line, expected) in [
            ("push", "HEAD"),
            ("push -u -o x origin", "HEAD"),
            (
                "push origin +a:b :gone refs/heads/x*:y*",
                "a --glob=refs/heads/x*",
            ),
            ("push --tags", "--tags"),
            ("push origin --delete a", ""),
        ] {
            assert_eq!(
                parse("push", line).pushed_revisions(&[]).join(" "),
                expected
            );
        }
    }
}
