//! The entries of a project's policy that loosen or run something, and the signatures that make them count.
//!
//! Each is signed by itself, over its meaning and its repository, so other edits and other branches leave it trusted.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use hookward_support::text::{printable, shortened};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::policy::{Gate, PathPattern, PolicyFile};
use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;
use crate::storage::keys::{Keyring, Purpose, Signature, Signer, Status};

pub const TEAM_FILE: &str = "hookward.sig";

#[derive(Clone, Debug)]
pub enum Entry<'a> {
    /// A pattern, and the later `!` patterns that narrow it.
    Except(&'a str, Vec<&'a str>),
    Gate(&'a Gate),
}

impl<'a> Entry<'a> {
    pub fn all_in(file: &'a PolicyFile) -> Vec<Self> {
        let excepts = (0..file.paths.except.len())
            .filter_map(|index| Self::except(&file.paths.except, index));
        excepts.chain(file.gates.iter().map(Entry::Gate)).collect()
    }

    /// `None` for a `!` pattern, which loosens nothing.
    pub fn except(patterns: &'a [PathPattern], index: usize) -> Option<Self> {
        let mut from_here = patterns[index..].iter().map(|pattern| pattern.0.as_str());
        let pattern = from_here
            .next()
            .filter(|pattern| !pattern.starts_with('!'))?;
        Some(Entry::Except(
            pattern,
            from_here.filter(|later| later.starts_with('!')).collect(),
        ))
    }

    /// Short, and without a gate's arguments.
    pub fn title(&self) -> String {
        match self {
            Entry::Except(pattern, _) => format!("the exception {:?}", shortened(pattern, 100)),
            Entry::Gate(gate) => format!("the gate {:?}", shortened(&gate.name, 60)),
        }
    }

    /// A gate's name and timeout change neither what it runs nor when.
    fn meaning(&self) -> Value {
        match self {
            Entry::Except(pattern, narrowing) => json!(["except", pattern, narrowing]),
            Entry::Gate(Gate {
                run,
                teammates,
                paths,
                on_stop,
                ..
            }) => {
                json!([
                    "gate",
                    run,
                    teammates,
                    paths.iter().map(|pattern| &pattern.0).collect::<Vec<_>>(),
                    on_stop
                ])
            }
        }
    }
}

/// All that a signature would vouch for, fit for a terminal.
impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |label: &str, items: Vec<&str>| {
            if items.is_empty() {
                String::new()
            } else {
                format!(", {label} {items:?}")
            }
        };
        match self {
            Entry::Except(pattern, narrowing) => {
                write!(
                    f,
                    "except {pattern:?}{}",
                    listed("narrowed by", narrowing.clone())
                )
            }
            Entry::Gate(gate) => {
                let teammates = listed(
                    "for teammates",
                    gate.teammates.iter().map(String::as_str).collect(),
                );
                let paths = listed(
                    "after changes to",
                    gate.paths
                        .iter()
                        .map(|pattern| pattern.0.as_str())
                        .collect(),
                );
                let stop = if gate.on_stop {
                    ", also when the main agent stops"
                } else {
                    ""
                };
                write!(
                    f,
                    "gate {:?} runs `{}`{teammates}{paths}{stop}",
                    gate.name,
                    printable(&gate.command_line())
                )
            }
        }
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Signed {
    entry: Value,
    /// The checkout's path, its remote, or `*` for a team's signature in a repository with no remote.
    repository: String,
    #[serde(flatten)]
    by: Signature,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Records {
    signatures: Vec<Signed>,
}

fn checkout_name(project: &Project) -> String {
    project.main_root().to_string_lossy().into_owned()
}

fn message(entry: &Value, repository: &str) -> String {
    json!([entry, repository]).to_string()
}

/// Checks that a file of signatures can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Records>(path).map(drop)
}

/// The file that holds the person's own signatures for this project.
pub fn own_file(dirs: &Dirs, project: &Project) -> PathBuf {
    dirs.state_dir()
        .join("trust")
        .join(storage::name_for(project.main_root()) + ".json")
}

/// The signatures that bear on one project, by keys that the person accepts.
#[derive(Debug)]
pub struct TrustedEntries(Vec<Signed>);

impl TrustedEntries {
    /// A file that cannot be read vouches for nothing. `doctor` and each session start report it.
    pub fn load(dirs: &Dirs, project: &Project, team_keys: &[String]) -> Self {
        let Ok(keyring) = Keyring::load(dirs) else {
            return Self(Vec::new());
        };
        let read = |file: &Path| {
            storage::read_json::<Records>(file).map_or_else(|_| Vec::new(), |it| it.signatures)
        };
        let files = [
            own_file(dirs, project),
            project.root.join(TEAM_FILE),
            project.main_root().join(TEAM_FILE),
        ];
        let mut names = project.remotes();
        names.extend(["*".to_owned(), checkout_name(project)]);
        let counts = |Signed { repository, by, .. }: &Signed| {
            let is_teams =
                team_keys.contains(&by.key) && keyring.status(&by.key) != Some(Status::Revoked);
            names.contains(repository) && (keyring.is_own(&by.key) || is_teams)
        };
        Self(
            files
                .iter()
                .flat_map(|file| read(file))
                .filter(counts)
                .collect(),
        )
    }

    pub fn covers(&self, entry: &Entry) -> bool {
        let meaning = entry.meaning();
        let mut same = self.0.iter().filter(|signed| signed.entry == meaning);
        same.any(|signed| {
            signed
                .by
                .verify(Purpose::PolicyEntry, &message(&meaning, &signed.repository))
        })
    }
}

/// Signs for this checkout, or `for_team` in a file to be committed.
pub fn sign(dirs: &Dirs, project: &Project, entries: &[Entry], for_team: bool) -> io::Result<()> {
    let signer = Signer::open(dirs)?;
    let (file, repository) = match for_team {
        true => (
            project.root.join(TEAM_FILE),
            project
                .remotes()
                .into_iter()
                .next()
                .unwrap_or_else(|| "*".into()),
        ),
        false => (own_file(dirs, project), checkout_name(project)),
    };
    let _lock = storage::lock(&own_file(dirs, project))?;
    let mut records: Records = storage::read_json(&file)?;
    for entry in entries.iter().map(Entry::meaning) {
        let by = signer.sign(Purpose::PolicyEntry, &message(&entry, &repository));
        let signed = Signed {
            entry,
            repository: repository.clone(),
            by,
        };
        if !records.signatures.contains(&signed) {
            records.signatures.push(signed);
        }
    }
    storage::write_atomic(
        &file,
        &storage::versioned_json(&records)?,
        if for_team { 0o644 } else { 0o600 },
    )
}

/// Drops the person's own signatures for this project, and says how many there were.
pub fn forget(dirs: &Dirs, project: &Project) -> io::Result<usize> {
    let file = own_file(dirs, project);
    match storage::read_json::<Records>(&file) {
        Ok(records) => storage::remove_if_present(&file).map(|()| records.signatures.len()),
        Err(_) => storage::set_aside(&file).map(|_| 0),
    }
}
