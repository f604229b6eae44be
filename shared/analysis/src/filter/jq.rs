//! What jq prints, for a path that may end in `keys`, `length` or `type`.

use hookward_policy::listed;
use serde_json::Value;

use super::options::Options;
use super::{Filter, Kind, Run};
use crate::content::mask::is_made_of_words;
use crate::content::masked_copy::shown_value;
use crate::content::values::is_plain_setting;
use crate::word::encoding::{has_unknown, unknown};

const SWITCHES: &str = "-r -c -e -j -M -S --raw-output --compact-output --exit-status --sort-keys";
const SUMMARIES: &str = "keys keys[] keys_unsorted keys_unsorted[] length type empty";

/// A program that is understood.
pub struct Program {
    path: Vec<String>,
    /// Whether only the names, the size or the type of what is there are printed.
    summarises: bool,
}

/// Reads the arguments of jq.
pub(super) fn parse(arguments: &[String]) -> Option<Filter<'_>> {
    let options = Options::parse(arguments, SWITCHES, "")?;
    let (text, files) = options.operands.split_first()?;
    let mut steps: Vec<_> = text.split('|').map(str::trim).collect();
    let summarises = steps.pop_if(|last| listed(SUMMARIES, last)).is_some();
    let mut path = Vec::new();
    for step in steps {
        let names = step.strip_prefix('.')?.split('.');
        path.extend(names.filter(|_| step != ".").map(str::to_owned));
    }
    let is_name = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let is_understood = path.iter().all(is_name);
    let program = Program { path, summarises };
    is_understood.then(|| Filter::reading(Kind::Jq(program), files.to_vec()))
}

impl Program {
    pub(super) fn apply(&self, text: &str, run: &mut Run) -> String {
        let is_harmless = if has_unknown(text) {
            // `keys` quotes a string in its error, so it must be applied where objects are.
            self.summarises && self.path.iter().all(|name| name == "data") && self.path.len() < 2
        } else {
            let parsed = serde_json::from_str(&run.secrets.fill(text));
            parsed.is_ok_and(|json| self.shows_no_secret(&json))
        };
        if is_harmless {
            return unknown() + "\n";
        }
        if self.summarises {
            run.tested.push_str(text);
        }
        run.secrets.parts_of(text) + "\n"
    }

    fn shows_no_secret(&self, json: &Value) -> bool {
        let found = self.path.iter().fold(json, |value, name| &value[name]);
        // All that lies under `passwords` or `tokens` is secret, whatever its own name.
        let is_plain = |text: &str| {
            let mut names = self.path.iter();
            names
                .next_back()
                .is_some_and(|name| shown_value(name, text).is_some())
                && names.all(|name| is_plain_setting(name, "x"))
        };
        match found {
            Value::Null | Value::Bool(_) => true,
            Value::Object(members) => {
                self.summarises && members.keys().all(|k| is_made_of_words(k))
            }
            Value::Array(_) => self.summarises,
            Value::String(text) => is_plain(text),
            Value::Number(number) => is_plain(&number.to_string()),
        }
    }
}
