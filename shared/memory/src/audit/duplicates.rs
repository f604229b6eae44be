//! Notes whose descriptions say much the same.

use std::collections::{BTreeSet, HashMap};

use hookward_core::notes::layout;
use hookward_policy::{STOP_WORDS, listed};

use super::{Category, Finding};
use crate::Active;

/// A note is compared with this many earlier ones for each of its words, so that the cost stays linear.
const MAX_COMPARED: usize = 200;

/// Each note's closest earlier one in its folder. Two projects may well hold the same rule.
pub fn find(notes: &[Active], least_shared: usize) -> Vec<Finding> {
    let mut holders: HashMap<(&str, String), Vec<usize>> = HashMap::new();
    let mut found = Vec::new();
    for (number, active) in notes.iter().enumerate() {
        let description = active
            .note
            .get("description")
            .unwrap_or_default()
            .to_lowercase();
        let words = description
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty() && !listed(STOP_WORDS, word));
        let mut shared: HashMap<usize, usize> = HashMap::new();
        for word in words.collect::<BTreeSet<_>>() {
            let earlier = holders
                .entry((layout::split(&active.path).0, word.to_owned()))
                .or_default();
            earlier
                .iter()
                .rev()
                .take(MAX_COMPARED)
                .for_each(|other| *shared.entry(*other).or_default() += 1);
            earlier.push(number);
        }
        if let Some((count, other)) = shared
            .into_iter()
            .map(|(other, count)| (count, other))
            .max()
            .filter(|(count, _)| *count >= least_shared)
        {
            let reason = format!(
                "its description shares {count} words with that of `{}`",
                notes[other].path.replace('`', "'")
            );
            found.push(Finding::on(active, Category::Duplicate, reason));
        }
    }
    found
}
