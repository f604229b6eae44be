//! Expands braces, as in `a{b,c}` and `{1..3}`.

use super::syntax::{Part, Word, unquoted};
use crate::limits::{Budget, Result};

const STEPS_PER_CHOICE: usize = 4;
/// Longer text between braces is not read as a sequence.
const MAX_SEQUENCE_CHARS: usize = 63;

/// The smallest piece of a word that brace expansion tells apart.
#[derive(Clone, Copy)]
enum Atom<'a> {
    /// An unquoted character, which may be a brace or a comma.
    Char(char),
    /// Quoted text or an expansion, which is copied whole.
    Other(&'a Part),
}

/// Returns the words that a word's braces expand to, or `None` if it has no unquoted brace.
pub fn expand(word: &Word, steps: &Budget, bytes: &Budget) -> Result<Option<Vec<Word>>> {
    if !word.iter().any(has_unquoted_brace) {
        return Ok(None);
    }
    let mut words = Vec::new();
    let mut pending = vec![to_atoms(word)];
    while let Some(atoms) = pending.pop() {
        let Some(group) = leftmost_group(&atoms) else {
            words.push(to_word(&atoms));
            continue;
        };
        let choices = group.choices(&atoms, steps)?;
        steps.spend(choices.len() * STEPS_PER_CHOICE)?;
        bytes.spend(choices.len() * atoms.len() * size_of::<Atom>())?;
        let (before, after) = (&atoms[..group.open], &atoms[group.close + 1..]);
        // The first choice goes on the stack last, so that the words come out in bash's order.
        for choice in choices.iter().rev() {
            pending.push([before, choice, after].concat());
        }
    }
    Ok(Some(words))
}

fn has_unquoted_brace(part: &Part) -> bool {
    matches!(part, Part::Text { text, quoted: false } if text.contains('{'))
}

fn to_atoms(word: &Word) -> Vec<Atom<'_>> {
    let mut atoms = Vec::new();
    for part in word {
        match part {
            Part::Text { text, quoted } if !quoted => atoms.extend(text.chars().map(Atom::Char)),
            _ => atoms.push(Atom::Other(part)),
        }
    }
    atoms
}

fn to_word(atoms: &[Atom]) -> Word {
    let mut word = Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            (Atom::Char(c), Some(Part::Text { text, quoted })) if !*quoted => text.push(*c),
            (Atom::Char(c), _) => word.push(unquoted(*c)),
            (Atom::Other(part), _) => word.push((*part).clone()),
        }
    }
    word
}

/// A pair of braces that expands. Positions are indexes into the word's atoms.
struct Group {
    open: usize,
    close: usize,
    /// The commas that are not inside inner braces.
    commas: Vec<usize>,
    /// What the braces hold, if it is of the form `1..3`.
    sequence: Option<Sequence>,
}

impl Group {
    /// Returns the texts that take the group's place, one for each resulting word.
    fn choices<'a>(&self, atoms: &[Atom<'a>], steps: &Budget) -> Result<Vec<Vec<Atom<'a>>>> {
        let mut choices = Vec::new();
        if let Some(sequence) = &self.sequence {
            for item in sequence.items(steps)? {
                choices.push(item.chars().map(Atom::Char).collect());
            }
            return Ok(choices);
        }
        let mut start = self.open + 1;
        for &end in self.commas.iter().chain([&self.close]) {
            choices.push(atoms[start..end].to_vec());
            start = end + 1;
        }
        Ok(choices)
    }
}

/// Returns the first-opened braces that hold a comma or a sequence. Other braces are plain text.
fn leftmost_group(atoms: &[Atom]) -> Option<Group> {
    let mut unclosed: Vec<(usize, Vec<usize>)> = Vec::new();
    let mut leftmost: Option<Group> = None;
    for (at, atom) in atoms.iter().enumerate() {
        match atom {
            Atom::Char('{') => unclosed.push((at, Vec::new())),
            Atom::Char(',') => {
                if let Some((_, commas)) = unclosed.last_mut() {
                    commas.push(at);
                }
            }
            Atom::Char('}') => {
                let Some((open, commas)) = unclosed.pop() else {
                    continue;
                };
                let sequence = Sequence::parse(&atoms[open + 1..at]);
                let expands = !commas.is_empty() || sequence.is_some();
                if expands && leftmost.as_ref().is_none_or(|group| open < group.open) {
                    leftmost = Some(Group {
                        open,
                        close: at,
                        commas,
                        sequence,
                    });
                }
            }
            _ => {}
        }
    }
    leftmost
}

/// A sequence expression: `first..last` or `first..last..step`.
struct Sequence {
    first: i64,
    last: i64,
    step: u64,
    format: Format,
}

/// How the items of a sequence are written.
enum Format {
    /// Each item is the ASCII character with that code.
    Letter,
    /// Each item is padded with zeros to this width.
    Number { width: usize },
}

impl Sequence {
    #[expect(
        clippy::disallowed_methods,
        reason = "braces around anything but numbers or letters are no sequence"
    )]
    fn parse(atoms: &[Atom]) -> Option<Self> {
        if atoms.len() > MAX_SEQUENCE_CHARS {
            return None;
        }
        let mut text = String::new();
        for atom in atoms {
            let Atom::Char(c) = atom else { return None };
            text.push(*c);
        }
        let mut fields = text.split("..");
        let (first, last) = (fields.next()?, fields.next()?);
        let step = match fields.next() {
            Some(step) => step.parse::<i64>().ok()?.unsigned_abs().max(1),
            None => 1,
        };
        let (first, last, format) = match (first.as_bytes(), last.as_bytes()) {
            ([a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
                (i64::from(*a), i64::from(*b), Format::Letter)
            }
            _ => {
                let width = padded_width(first, last);
                (
                    first.parse().ok()?,
                    last.parse().ok()?,
                    Format::Number { width },
                )
            }
        };
        Some(Self {
            first,
            last,
            step,
            format,
        })
    }

    fn items(&self, steps: &Budget) -> Result<Vec<String>> {
        let count = (self.first.abs_diff(self.last) / self.step).saturating_add(1);
        steps.spend(usize::try_from(count).unwrap_or(usize::MAX))?;
        let direction = if self.first <= self.last { 1 } else { -1 };
        let items = (0..count).map(|index| {
            let number = i128::from(self.first) + direction * i128::from(index * self.step);
            match self.format {
                Format::Letter => char::from(number as u8).to_string(),
                Format::Number { width } => format!("{number:0width$}"),
            }
        });
        Ok(items.collect())
    }
}

/// Returns the width of every item if either end has a leading zero, and otherwise 0.
fn padded_width(first: &str, last: &str) -> usize {
    let is_padded = |number: &str| number.len() > 1 && number.starts_with('0');
    if is_padded(first) || is_padded(last) {
        first.len().max(last.len())
    } else {
        0
    }
}
