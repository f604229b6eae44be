//! The shape of a grant in `confinement.toml`.

/// Leaves some credentials unmasked for the commands whose job it is to use them.
#[derive(Debug)]
pub struct BuiltInGrant {
    pub id: &'static str,
    /// The words that such a command starts with. There is one choice on each line.
    pub commands: &'static str,
    /// The files and folders, relative to the home folder unless they start with `$project/`.
    pub files: &'static str,
    /// Globs over the arguments with which a command gets no grant.
    pub unless: &'static str,
    /// If not empty, git settings of which one must be true.
    pub if_git_config: &'static str,
    /// Commands that get the grant, one on each line, for the tests.
    pub matches: &'static str,
    /// Commands that do not.
    pub misses: &'static str,
}
