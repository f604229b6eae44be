//! The bounds on one call, and the fault that ends an analysis which cannot be finished.
//! They count work, not time, so a busy machine causes no refusals.

use std::cell::Cell;
use std::fmt;

pub const INPUT_BYTES: usize = 64 << 20;
pub const COMMAND_BYTES: usize = 4 << 20;
/// Commands within commands: substitutions, blocks, functions, `sh -c`.
pub const NESTING: usize = 64;
pub const POLICY_BYTES: u64 = 1 << 20;
/// Of a file that is judged by its content. A larger one counts as secret.
pub const JUDGED_FILE_BYTES: u64 = 16 << 20;
/// Of the file in which Claude Code saves a long output.
pub const SAVED_OUTPUT_BYTES: u64 = 256 << 20;

/// Why a call could not be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub rule: &'static str,
    pub cause: String,
    pub instead: &'static str,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn input(cause: impl Into<String>) -> Self {
        Self {
            rule: "bad-input",
            cause: cause.into(),
            instead: "Check the call's fields. If it goes on, the person can run `hookward doctor`.",
        }
    }

    pub fn syntax(cause: impl Into<String>) -> Self {
        Self {
            rule: "unparsed-command",
            cause: cause.into(),
            instead: "Correct the command, or write it in plainer bash.",
        }
    }

    pub fn limit(cause: impl Into<String>) -> Self {
        Self {
            rule: "limit",
            cause: cause.into(),
            instead: "Split the call into smaller ones, or name a smaller folder.",
        }
    }

    /// Creates the error for a panic. `place` is its position in the source, after a space.
    pub fn internal(place: &str) -> Self {
        Self {
            rule: "internal-error",
            cause: format!("Hookward itself failed{place}"),
            instead: "Please report this. Writing the call another way may avoid it.",
        }
    }

    pub fn nesting() -> Self {
        Self::limit(format!(
            "the command is nested more than {NESTING} levels deep"
        ))
    }

    pub fn long_command() -> Self {
        Self::limit(format!(
            "the command is longer than {} MiB",
            COMMAND_BYTES >> 20
        ))
    }

    pub fn is_syntax(&self) -> bool {
        self.rule == "unparsed-command"
    }

    pub fn is_limit(&self) -> bool {
        self.rule == "limit"
    }

    /// Hookward's own files or surroundings are not in order.
    pub fn setup(rule: &'static str, cause: impl fmt::Display) -> Self {
        Self {
            rule,
            cause: cause.to_string(),
            instead: "Ask the person to mend it; `hookward doctor` and `hookward check` say how.",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// An amount of one kind of work that a call may cause.
#[derive(Debug)]
pub struct Budget {
    left: Cell<usize>,
    total: usize,
    unit: &'static str,
}

impl Budget {
    fn new(total: usize, unit: &'static str) -> Self {
        Self {
            left: Cell::new(total),
            total,
            unit,
        }
    }

    pub fn steps() -> Self {
        Self::new(1_000_000, "commands and words")
    }

    pub fn expanded_bytes() -> Self {
        Self::new(64 << 20, "bytes of expanded text")
    }

    pub fn written_bytes() -> Self {
        Self::new(256 << 20, "bytes of edited text")
    }

    pub fn folder_entries() -> Self {
        Self::new(2_000_000, "folder entries")
    }

    pub fn spend(&self, amount: usize) -> Result<()> {
        let left = self.left.get().checked_sub(amount);
        let spent = || {
            Error::limit(format!(
                "judging it takes more than {} {}",
                self.total, self.unit
            ))
        };
        self.left.set(left.ok_or_else(spent)?);
        Ok(())
    }
}
