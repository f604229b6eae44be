//! Commands that meet a limit or an error.

mod branches;
mod credentials;
mod large;
mod lookalikes;
mod names;
mod syntax;

use crate::support::Scratch;

const READS_DOTENV: &str = "(rule dotenv)";
const LIMIT: &str = "(rule limit)";

/// Judges a command twice: `FILE` is once a secret file, which must be found, and once a harmless one.
#[track_caller]
fn finds_the_secret(scratch: &Scratch, command: &str) {
    let start: String = command.chars().take(200).collect();
    let secret = scratch.shell(&command.replace("FILE", ".env"));
    assert!(
        secret.code == 2 && secret.err.contains(READS_DOTENV),
        "{start}: {secret:?}"
    );
    let harmless = scratch.shell(&command.replace("FILE", "README.md"));
    assert!(harmless.code == 0, "{start}: {harmless:?}");
}

/// The text once for each number below `count`, with the number in place of `#`.
fn numbered(text: &str, count: usize) -> String {
    (0..count)
        .map(|number| text.replace('#', &number.to_string()))
        .collect()
}
