//! Applies an update as Codex does.

use super::{Chunk, Mark, Position};
use crate::limits::{Budget, Result};

/// Returns each line's text and ending.
fn lines(text: &str) -> Vec<(&str, &str)> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (line, after) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
        let (ending, after) = after.split_at(if after.starts_with("\r\n") {
            2
        } else {
            after.len().min(1)
        });
        lines.push((line, ending));
        rest = after;
    }
    lines
}

/// Trims a line, and replaces typographic dashes, quotes and spaces with those of ASCII.
fn folded(line: &str) -> impl Iterator<Item = char> {
    line.trim().chars().map(|c| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        _ => c,
    })
}

/// Each pass goes over all the remaining lines before the next, looser one is tried.
const PASSES: [fn(&str, &str) -> bool; 4] = [
    |a, b| a == b,
    |a, b| a.trim_end() == b.trim_end(),
    |a, b| a.trim() == b.trim(),
    |a, b| folded(a).eq(folded(b)),
];

/// Returns the first index, at `from` or later, where the file has the wanted lines.
fn seek(
    file: &[(&str, &str)],
    wanted: &[&str],
    from: usize,
    position: Position,
    work: &Budget,
) -> Result<Option<usize>> {
    let Some(last) = file.len().checked_sub(wanted.len()) else {
        return Ok(None);
    };
    let first = match position {
        Position::Anywhere => from,
        Position::EndOfFile => last.max(from),
    };
    for same in PASSES {
        for start in first..=last {
            let matching = wanted
                .iter()
                .zip(&file[start..])
                .take_while(|(line, (other, _))| same(line, other))
                .count();
            work.spend(matching + 1)?;
            if matching == wanted.len() {
                return Ok(Some(start));
            }
        }
    }
    Ok(None)
}

/// Returns the text after the update, or `None` if Codex would refuse it.
pub fn apply(before: &str, chunks: &[Chunk], work: &Budget) -> Result<Option<String>> {
    let file = lines(before);
    let newline = file
        .first()
        .map(|(_, ending)| *ending)
        .filter(|ending| !ending.is_empty())
        .unwrap_or("\n");
    let (mut after, mut appended) = (Vec::new(), Vec::new());
    let (mut cursor, mut copied) = (0, 0);
    for chunk in chunks {
        if let Some(anchor) = &chunk.anchor {
            let Some(at) = seek(&file, &[anchor], cursor, Position::Anywhere, work)? else {
                return Ok(None);
            };
            cursor = at + 1;
        }
        let old = chunk.lines.iter().filter(|(mark, _)| *mark != Mark::Added);
        let mut old: Vec<_> = old.map(|(_, line)| line.as_str()).collect();
        if old.is_empty() {
            appended.extend(chunk.marked(Mark::Added).map(|line| (line, newline)));
            continue;
        }
        let mut found = seek(&file, &old, cursor, chunk.position, work)?;
        if found.is_none() && old.pop_if(|last| last.is_empty()).is_some() {
            found = seek(&file, &old, cursor, chunk.position, work)?;
        }
        let Some(start) = found else { return Ok(None) };
        after.extend(&file[copied..start]);
        (cursor, copied) = (start + old.len(), start + old.len());
        let mut matched = file[start..cursor].iter().copied();
        for (mark, line) in &chunk.lines {
            match mark {
                Mark::Context => after.extend(matched.next()),
                Mark::Removed => drop(matched.next()),
                Mark::Added => after.push((line.as_str(), newline)),
            }
        }
    }
    let all = after.iter().chain(&file[copied..]).chain(&appended);
    Ok(Some(
        all.flat_map(|(line, ending)| [*line, if ending.is_empty() { newline } else { ending }])
            .collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effect::Effect;
    use crate::effect::change::Change;

    fn patched(before: &str, body: &str) -> Option<String> {
        let patch = format!("*** Begin Patch\n*** Update File: a\n{body}*** End Patch\n");
        let Some(Effect::File(file)) = crate::effect::patch::effects(&patch, "/".as_ref()).pop()
        else {
            panic!()
        };
        let Some(Change::Patch { chunks, .. }) = file.change.as_deref() else {
            panic!()
        };
        apply(before, chunks, &Budget::written_bytes()).unwrap()
    }

    #[test]
    fn follows_codexs_rules() {
        for (before, body, after) in [
            ("a\nb\na\n", "@@ b\n-a\n+c\n", Some("a\nb\nc\n")),
            ("a\nb", "@@ a\n+c\n", Some("a\nb\nc\n")),
            ("a\r\nb\r\n", " a\n+c\n", Some("a\r\nc\r\nb\r\n")),
            (" a\na\n", "-a\n+c\n", Some(" a\nc\n")),
            ("“a”\nb\n", " \"a\"\n-b\n", Some("“a”\n")),
            ("a\nb\na\n", "-a\n*** End of File\n", Some("a\nb\n")),
            ("a\n", "-a\n+b\n\n", Some("b\n")),
            ("a\n", "-A\n+b\n", None),
            ("a\n", "@@ -1,1 +1,1 @@\n-a\n", None),
        ] {
            assert_eq!(patched(before, body).as_deref(), after, "{body:?}");
        }
    }

    #[test]
    fn a_whole_diff_gives_its_new_side() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let marks: Vec<_> = (0..random.usize(1..12))
                .map(|_| random.choice([' ', '-', '+']).unwrap())
                .collect();
            let side = |without| {
                marks
                    .iter()
                    .zip(0..)
                    .filter(|(m, _)| **m != without)
                    .map(|(_, n)| format!("{n}\n"))
                    .collect::<String>()
            };
            let body: String = marks
                .iter()
                .zip(0..)
                .map(|(mark, n)| format!("{mark}{n}\n"))
                .collect();
            assert_eq!(patched(&side('+'), &body), Some(side('-')), "{body:?}");
        }
    }
}
