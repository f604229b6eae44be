//! The core's modules depend one way.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| source(&entry.unwrap().path()))
            .collect(),
        Err(_) => fs::read_to_string(path)
            .unwrap()
            .split("#[cfg(test)]")
            .next()
            .unwrap()
            .to_owned(),
    }
}

#[test]
fn no_module_depends_on_one_that_depends_on_it() {
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shared/src")).unwrap() {
        let path = entry.unwrap().path();
        let named = |rest: &str| -> Vec<String> {
            let list = rest
                .strip_prefix('{')
                .map_or(rest.split([',', '\n']).next(), |list| {
                    list.split('}').next()
                })
                .unwrap();
            list.split(',')
                .map(|item| {
                    item.trim()
                        .chars()
                        .take_while(char::is_ascii_lowercase)
                        .collect()
                })
                .collect()
        };
        uses.insert(
            path.file_stem().unwrap().to_str().unwrap().into(),
            source(&path)
                .split("crate::")
                .skip(1)
                .flat_map(named)
                .collect(),
        );
    }
    assert!(uses["guard"].contains("context"));
    while let Some(lowest) = uses
        .iter()
        .find(|(name, used)| used.iter().all(|it| it == *name || !uses.contains_key(it)))
        .map(|(name, _)| name.clone())
    {
        uses.remove(&lowest);
    }
    assert!(uses.is_empty(), "a cycle lies among {uses:?}");
}
