//! A hook's command line. It is read by hand, since a library's parser would slow every call.

use std::ffi::OsString;

use crate::hosts::hooks::Program;
use crate::hosts::{CANARY_FLAG, Host, Sender};

/// What a hook is asked to do.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    /// Answer one event.
    Serve {
        host: Host,
        sender: Sender,
    },
    Version,
    Help,
}

/// Reads the arguments that follow the program's name.
pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Request, String> {
    let arguments: Vec<String> = arguments
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    let mut arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let sender = match arguments.pop_if(|last| *last == CANARY_FLAG) {
        Some(_) => Sender::Doctor,
        None => Sender::Host,
    };
    let host = match arguments[..] {
        [] => Host::DEFAULT,
        ["--host", host] => host.parse()?,
        [flag] if let Some(host) = flag.strip_prefix("--host=") => host.parse()?,
        ["--version" | "-V"] => return Ok(Request::Version),
        ["--help" | "-h"] => return Ok(Request::Help),
        _ => {
            let choices = Host::ALL.map(|host| format!("`--host {}`", host.flag()));
            return Err(format!("a hook takes only {}", choices.join(" or ")));
        }
    };
    Ok(Request::Serve { host, sender })
}

/// Returns the text of `--help`.
pub fn usage(program: Program) -> String {
    format!(
        "A Hookward hook; `hookward install` sets it up.\n\n\
         Example:\n  {program} --host codex < event.json\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_line(line: &str) -> Result<Request, String> {
        parse(line.split_whitespace().map(OsString::from))
    }

    #[test]
    fn each_host_can_be_named_in_both_ways() {
        for host in Host::ALL {
            let serve = |sender| Ok(Request::Serve { host, sender });
            let flag = host.flag();
            assert_eq!(parse_line(&format!("--host {flag}")), serve(Sender::Host));
            let canary = format!("--host={flag} --canary");
            assert_eq!(parse_line(&canary), serve(Sender::Doctor));
        }
    }

    #[test]
    fn anything_else_is_an_error() {
        for line in ["--host", "--host other", "--canary --host codex", "x"] {
            assert!(parse_line(line).is_err(), "{line}");
        }
    }
}
