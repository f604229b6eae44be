//! The shape of `tokens.toml` and `injection.toml`.

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    Possible,
    Likely,
    Certain,
}

impl Confidence {
    pub const ALL: [Confidence; 3] = [
        Confidence::Certain,
        Confidence::Likely,
        Confidence::Possible,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Confidence::Possible => "possible",
            Confidence::Likely => "likely",
            Confidence::Certain => "certain",
        }
    }
}

#[derive(Debug)]
pub struct Shape {
    pub id: &'static str,
    pub name: &'static str,
    pub grade: Confidence,
    pub pattern: &'static str,
    /// What must come just before the pattern. Mostly empty.
    pub before: &'static str,
    /// The length of the pattern's shortest match.
    pub shortest: usize,
}

/// Every match of a shape's pattern starts with one of its prefixes. The table is sorted.
#[derive(Debug)]
pub struct Prefix {
    pub bytes: [u8; 8],
    pub length: u8,
    pub shape: u16,
}

#[derive(Debug)]
pub struct Sign {
    pub id: &'static str,
    pub reason: &'static str,
    pub negatable: bool,
    /// A match that is a digest or a long path does not count.
    pub spares_digests: bool,
    pub pattern: &'static str,
    pub matches: &'static [&'static str],
    pub misses: &'static [&'static str],
}
