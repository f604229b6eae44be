//! Git's conflict markers in a file's text.

use std::collections::HashMap;

/// The lines from `<<<<<<<` up to `>>>>>>>`.
#[derive(Debug)]
pub struct Conflict {
    /// The number of its first line, from 1.
    pub line: usize,
    /// Its text without line endings, which a checkout may have changed.
    pub text: String,
}

/// Returns the conflicts in a text.
pub fn find(text: &str) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    let mut open = None;
    for (index, line) in text.lines().enumerate() {
        if is_marker(line, ">>>>>>>") {
            conflicts.extend(open.take());
        } else if open.is_none() && is_marker(line, "<<<<<<<") {
            open = Some(Conflict {
                line: index + 1,
                text: String::new(),
            });
        }
        if let Some(conflict) = &mut open {
            conflict.text.push_str(line);
        }
    }
    conflicts
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(|c: char| c.is_ascii_whitespace()))
}

/// Returns the conflicts that are new. Each conflict of the earlier text excuses one like it.
pub fn added_since(mut conflicts: Vec<Conflict>, earlier: &str) -> Vec<Conflict> {
    let mut excuses: HashMap<String, usize> = HashMap::new();
    for conflict in find(earlier) {
        *excuses.entry(conflict.text).or_default() += 1;
    }
    conflicts.retain(|conflict| match excuses.get_mut(&conflict.text) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    });
    conflicts
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFLICT: &str = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";

    #[test]
    fn a_longer_run_of_brackets_or_a_lone_marker_is_no_conflict() {
        assert!(find("<<<<<<<<\n>>>>>>>\n<<<<<<< open\n").is_empty());
        assert_eq!(find(&format!("x\n{CONFLICT}"))[0].line, 2);
    }

    #[test]
    fn an_old_conflict_excuses_one_copy_whatever_its_line_endings() {
        let earlier = CONFLICT.replace('\n', "\r\n");
        assert!(added_since(find(CONFLICT), &earlier).is_empty());
        assert_eq!(added_since(find(&CONFLICT.repeat(2)), &earlier).len(), 1);
    }
}
