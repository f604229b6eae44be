//! Brace expansion: `a{b,c}` and `{1..3}`.

use hookward_analysis::limits::{Budget, Result};

use super::syntax::{Part, Word, unquoted};

#[derive(Clone, Copy)]
enum Atom<'a> {
    Char(char),
    Other(&'a Part),
}

/// `None` if the word has nothing to expand.
pub fn expand(word: &Word, steps: &Budget, bytes: &Budget) -> Result<Option<Vec<Word>>> {
    if !word
        .iter()
        .any(|part| matches!(part, Part::Text { text, quoted: false } if text.contains('{')))
    {
        return Ok(None);
    }
    let atoms = word.iter().flat_map(|part| match part {
        Part::Text {
            text,
            quoted: false,
        } => text.chars().map(Atom::Char).collect(),
        other => vec![Atom::Other(other)],
    });
    let (mut done, mut pending) = (Vec::new(), vec![atoms.collect::<Vec<_>>()]);
    while let Some(atoms) = pending.pop() {
        let Some((start, end, choices)) = first_group(&atoms, steps)? else {
            done.push(joined(&atoms));
            continue;
        };
        steps.spend(choices.len() * 4)?;
        bytes.spend(choices.len() * atoms.len() * size_of::<Atom>())?;
        pending.extend(
            choices
                .iter()
                .rev()
                .map(|choice| [&atoms[..start], choice, &atoms[end + 1..]].concat()),
        );
    }
    Ok(Some(done))
}

type Group<'a> = (usize, usize, Vec<Vec<Atom<'a>>>);

/// The leftmost braces that expand: where they open and close, and what they stand for.
fn first_group<'a>(atoms: &[Atom<'a>], steps: &Budget) -> Result<Option<Group<'a>>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut leftmost: Option<(Vec<usize>, Option<Range>)> = None;
    for (at, atom) in atoms.iter().enumerate() {
        match atom {
            Atom::Char('{') => open.push(vec![at]),
            Atom::Char(',') => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Atom::Char('}') => {
                let Some(mut marks) = open.pop() else {
                    continue;
                };
                let range = Range::parse(&atoms[marks[0] + 1..at]);
                marks.push(at);
                if (marks.len() > 2 || range.is_some())
                    && leftmost
                        .as_ref()
                        .is_none_or(|(found, _)| marks[0] < found[0])
                {
                    leftmost = Some((marks, range));
                }
            }
            _ => {}
        }
    }
    let Some((marks, range)) = leftmost else {
        return Ok(None);
    };
    let choices = match range {
        Some(range) => range
            .items(steps)?
            .iter()
            .map(|item| item.chars().map(Atom::Char).collect())
            .collect(),
        None => marks
            .windows(2)
            .map(|pair| atoms[pair[0] + 1..pair[1]].to_vec())
            .collect(),
    };
    Ok(Some((marks[0], marks[marks.len() - 1], choices)))
}

struct Range {
    first: i64,
    last: i64,
    step: u64,
    /// `None` for letters.
    width: Option<usize>,
}

impl Range {
    #[expect(
        clippy::disallowed_methods,
        reason = "braces around anything but numbers or letters are no range"
    )]
    fn parse(atoms: &[Atom]) -> Option<Self> {
        let chars = atoms.iter().map(|atom| {
            if let Atom::Char(c) = atom {
                Some(*c)
            } else {
                None
            }
        });
        let text: String = (atoms.len() < 64).then(|| chars.collect::<Option<_>>())??;
        let mut ends = text.split("..");
        let (first, last) = (ends.next()?, ends.next()?);
        let step = ends
            .next()
            .map_or(Some(1), |step| step.parse::<i64>().ok())?
            .unsigned_abs()
            .max(1);
        match (first.as_bytes(), last.as_bytes()) {
            ([a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => Some(Self {
                first: i64::from(*a),
                last: i64::from(*b),
                step,
                width: None,
            }),
            _ => {
                let padded = [first, last]
                    .iter()
                    .any(|end| end.len() > 1 && end.starts_with('0'));
                let width = Some(if padded {
                    first.len().max(last.len())
                } else {
                    0
                });
                Some(Self {
                    first: first.parse().ok()?,
                    last: last.parse().ok()?,
                    step,
                    width,
                })
            }
        }
    }

    fn items(&self, steps: &Budget) -> Result<Vec<String>> {
        let count = (self.first.abs_diff(self.last) / self.step).saturating_add(1);
        steps.spend(usize::try_from(count).unwrap_or(usize::MAX))?;
        let direction = if self.first <= self.last { 1 } else { -1 };
        let numbers = (0..count)
            .map(|index| i128::from(self.first) + direction * i128::from(index * self.step));
        Ok(numbers
            .map(|number| {
                self.width.map_or_else(
                    || char::from(number as u8).to_string(),
                    |width| format!("{number:0width$}"),
                )
            })
            .collect())
    }
}

fn joined(atoms: &[Atom]) -> Word {
    let mut word = Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            (
                Atom::Char(c),
                Some(Part::Text {
                    text,
                    quoted: false,
                }),
            ) => text.push(*c),
            (Atom::Char(c), _) => word.push(unquoted(*c)),
            (Atom::Other(part), _) => word.push((*part).clone()),
        }
    }
    word
}
