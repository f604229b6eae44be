//! The shape of `programs/*.toml`, `refusals.toml` and `languages.toml`.

use crate::{PROGRAM_NAMES, PROGRAMS};

#[derive(Debug)]
pub struct Program {
    pub model: Model,
    /// Other names, each with the option that it implies.
    pub aliases: &'static [(&'static str, &'static str)],
    pub operands: Roles,
    /// Options that take values.
    pub values: &'static [(&'static str, Roles)],
    /// Options that switch a trait on.
    pub switches: &'static [(&'static str, Trait)],
    pub always: &'static [Trait],
    /// The language of `code` values: a name in `languages.toml`.
    pub language: &'static str,
    pub refuse: Option<&'static Refuse>,
}

/// Roles by position. At most one repeats, and takes whatever the others leave.
#[derive(Clone, Copy, Debug)]
pub struct Roles {
    pub list: &'static [Role],
    pub repeats: Option<u8>,
}

#[derive(Debug)]
pub struct Refuse {
    pub rule: &'static Refusal,
    /// Globs, of which one must match an argument or a `NAME=value` given to the program. Empty: always.
    pub when: &'static str,
    pub unless: &'static str,
}

#[derive(Debug)]
pub struct Refusal {
    pub id: &'static str,
    pub reason: &'static str,
    pub instead: &'static str,
    pub matches: &'static [&'static str],
    pub misses: &'static [&'static str],
}

/// File and process calls of one inline language.
#[derive(Debug)]
pub struct Language {
    pub name: &'static str,
    pub calls: &'static [(&'static str, Call)],
    /// Words that stand for the whole environment.
    pub environment: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Reads or writes, by its mode argument.
    Open,
    Read,
    Write,
    Chmod,
    Delete,
    Copy,
    Move,
    /// Puts a dotenv file into the environment.
    Load,
    /// May run shell text or an argument list. Other functions have the same name.
    Shell,
    /// Is known to give its text to a shell.
    System,
    /// Builds a path from its arguments.
    Join,
    Glob,
    Home,
    Cwd,
    /// Makes a temporary folder.
    Scratch,
    Chdir,
    Getenv,
    Print,
}

/// Programs whose meaning is more than the roles of their arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Plain,
    Search,
    Shell,
    Tar,
    Find,
    Fd,
    Xargs,
    Chmod,
    GitConfig,
    Patch,
    Diff,
    Basename,
    Dirname,
    Realpath,
    Toplevel,
    /// Prints the path of something new and temporary.
    Scratch,
}

/// What a program does with one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Text,
    /// Read, if it is a file at all.
    Guess,
    Read,
    Write,
    Edit,
    /// Made if missing, otherwise left as it is.
    Create,
    Delete,
    /// Its owner or attributes change.
    Restrict,
    List,
    /// Used without being shown.
    Consume,
    /// A dotenv file put into the environment.
    Load,
    /// Read and sent when written as `@file`.
    Upload,
    /// Read when it is a `file:` URL.
    Url,
    /// `HOST:GUEST`, or `source=…,target=…`.
    Mount,
    Chdir,
    /// The folder that a remote command starts in.
    Workdir,
    /// This and all that follows is another command.
    Command,
    /// Shell text.
    Script,
    /// Text in the program's language.
    Code,
    /// A file of code; what follows are its arguments.
    Program,
    /// Names the program that takes all that follows.
    Module,
    Pattern,
    PatternFile,
    Source,
    Target,
    TargetFolder,
    Archive,
    Include,
    Exclude,
    ExcludeFolder,
    ExcludeFrom,
    /// As in `.gitignore`, but selecting; a leading `!` excludes.
    Glob,
    /// An rsync filter rule.
    Filter,
    Type,
    TypeNot,
    Extension,
    Depth,
    /// A git revision, `REV:PATH` or path.
    Revision,
    /// A git `key=value`.
    Setting,
    /// An environment variable that is printed.
    Variable,
    /// An environment variable's `NAME=value`.
    Assign,
    Placeholder,
    /// How many inputs go to one command.
    Batch,
    Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    // How arguments are written.
    /// Long options have one dash, so `-abc` is no cluster.
    SingleDash,
    /// The rest of a cluster is this option's value.
    Attached,
    /// Subcommands accept this row's options too.
    GlobalOptions,
    /// `host:path` and URLs name files elsewhere.
    RemotePaths,
    /// With no file operand it works on the current folder.
    DefaultsToCwd,
    // What is done.
    /// Touches nothing at all.
    Inert,
    DryRun,
    /// Overrides `dry-run`.
    ForReal,
    InPlace,
    NoClobber,
    Appends,
    /// What it creates is a folder.
    MakesFolder,
    Moves,
    Symbolic,
    /// The target is the copy itself, even if it is a folder.
    NoTargetFolder,
    /// A source that ends in `/` stands for its contents.
    SlashMeansContents,
    /// A folder always stands for its contents.
    CopiesContents,
    /// Removes from the target what the source lacks.
    Mirrors,
    Extracts,
    /// Saves files in the current folder, under names that it chooses.
    Downloads,
    /// The command that it wraps runs on another machine or in a container.
    Remote,
    /// The command that it wraps runs as another user, who may read more.
    Elevates,
    /// Is a shell that reads its input, unless it is given a command.
    ReadsStdin,
    /// Reads the files whose names come on its input.
    NamesOnStdin,
    /// Loads `.env` from the current folder unasked.
    LoadsDotenv,
    // What is shown.
    NamesOnly,
    /// Shows contents despite `names-only`.
    Contents,
    /// Prints the names of the files that it selects, one to a line.
    Lists,
    /// Prints counts or details, which are not file names.
    Summarises,
    /// Prints its environment, unless it runs a command.
    DumpsEnv,
    /// What `dumps-env` prints is every variable, also those that it inherited.
    ListsEnv,
    /// Uses its input without showing it.
    TakesStdin,
    /// Only turns its input into output.
    Filter,
    /// Its output is lines of its input.
    PassesLines,
    // Which files a folder stands for.
    Recursive,
    /// One level, unless `recursive`.
    Shallow,
    Follows,
    SkipsHidden,
    Hidden,
    HonoursIgnore,
    /// Also reads `.ignore` and `.rgignore`, and lets a glob override them.
    RipgrepRules,
    NoIgnore,
    /// Once for `no-ignore`, twice for `hidden` too.
    Unrestricted,
    OnlyIgnored,
    OnlyTracked,
    OnlyUntracked,
    /// Tracked or not.
    Untracked,
    /// Of two filters that match, the first counts.
    FirstMatchWins,
    /// Filters match a file's name alone. Without one of these three they read as in `.gitignore`.
    FiltersNames,
    /// Filters match any tail of the path, and `*` crosses folders.
    FiltersTails,
    /// Filters match the whole path, and `*` crosses folders.
    FiltersPaths,
    // How a pattern is read.
    Fixed,
    Extended,
    IgnoreCase,
    Invert,
    WholeWord,
    WholeLine,
    /// What it prints cannot be told from the pattern.
    Unpredictable,
    // How input is split.
    NullSeparated,
}

pub fn program(name: &str) -> Option<&'static Program> {
    // Anyone can write a credential helper, so `git-credential-*` and its like stand for all of them.
    let family = || {
        name.find("credential-")
            .map(|at| format!("{}credential-*", &name[..at]))
    };
    row_named(name).or_else(|| row_named(&family()?))
}

fn row_named(name: &str) -> Option<&'static Program> {
    match PROGRAM_NAMES.binary_search_by_key(&name, |entry| entry.0) {
        Ok(found) => Some(&PROGRAMS[usize::from(PROGRAM_NAMES[found].1)]),
        Err(_) => None,
    }
}

/// Whether some row's name continues `name` with a subcommand.
pub fn has_subcommands(name: &str) -> bool {
    let next = PROGRAM_NAMES.partition_point(|entry| entry.0 <= name);
    PROGRAM_NAMES
        .get(next)
        .and_then(|entry| entry.0.strip_prefix(name))
        .is_some_and(|rest| rest.starts_with(' '))
}
