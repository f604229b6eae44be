//! Reads the settings that git takes from environment variables.

use std::env;

use hookward_sys::path::as_bytes;

use super::syntax::Assignment;
use super::{Certainty, Item, split_key};

/// How the settings that matter to Hookward start in `GIT_CONFIG_PARAMETERS`.
const RELEVANT_PREFIXES: [&str; 7] = [
    "'core.", "'include", "'filter.", "'diff.", "'merge.", "'hook.", "'remote.",
];

/// Returns the settings in `GIT_CONFIG_KEY_n` and `GIT_CONFIG_VALUE_n`, and an [`Item::Unreadable`]
/// for an include or a relevant `git -c` setting.
pub(super) fn items() -> Vec<Item> {
    let mut items = Vec::new();
    for index in 0..count() {
        let Some(key) = variable(&format!("GIT_CONFIG_KEY_{index}")).map(canonical_key) else {
            break;
        };
        if key.starts_with(b"include") {
            items.push(Item::Unreadable("the environment includes a file".into()));
        }
        let value = variable(&format!("GIT_CONFIG_VALUE_{index}"));
        items.push(Item::Assignment(
            Assignment { key, value },
            Certainty::Applies,
        ));
    }
    // This is how `git -c` reaches the programs that git starts. Git does not document its format.
    if let Some(mut parameters) = variable("GIT_CONFIG_PARAMETERS") {
        parameters.make_ascii_lowercase();
        let occurs = |prefix: &&str| memchr::memmem::find(&parameters, prefix.as_bytes()).is_some();
        if RELEVANT_PREFIXES.iter().any(occurs) {
            items.push(Item::Unreadable("GIT_CONFIG_PARAMETERS is set".into()));
        }
    }
    items
}

fn count() -> usize {
    env::var("GIT_CONFIG_COUNT").map_or(0, |count| count.parse().unwrap_or(0))
}

fn variable(name: &str) -> Option<Vec<u8>> {
    env::var_os(name).map(|value| as_bytes(&value).to_vec())
}

/// Puts a key's section and name in lower case, and leaves its subsection as it is.
fn canonical_key(mut key: Vec<u8>) -> Vec<u8> {
    let (section, _, name) = split_key(&key);
    let (section_end, name_start) = (section.len(), key.len() - name.len());
    key[..section_end].make_ascii_lowercase();
    key[name_start..].make_ascii_lowercase();
    key
}
