//! Copies TOML, and Terraform's variable files, which are written like TOML without tables.

use super::flow::Reader;
use super::tree::masked_members;
use super::{Place, SecretSetting, is_key};

/// Returns the copy. It ends where the text is no longer understood.
pub fn copy(text: &str, secrets: SecretSetting) -> String {
    let mut copy = String::new();
    let mut reader = Reader { rest: text };
    // It is `None` in a table whose name cannot be shown.
    let mut table = Some(Place::TOP);
    loop {
        reader.skip_gaps();
        if reader.rest.starts_with('[') {
            let (line, rest) = reader.rest.split_once('\n').unwrap_or((reader.rest, ""));
            reader.rest = rest;
            let heading = line.split('#').next().unwrap_or(line).trim_end();
            let name = heading.trim_matches(['[', ']']);
            table = (heading.ends_with(']') && is_key(name)).then(|| Place::TOP.member(name));
            if table.is_some() {
                copy += &format!("{heading}\n");
            }
            continue;
        }
        let Some(member) = reader.member(0) else {
            return copy;
        };
        let Some(table) = table else { continue };
        for (key, node) in masked_members(vec![member], table, secrets) {
            copy += &format!("{key} = {}\n", node.inline(" = "));
        }
    }
}
