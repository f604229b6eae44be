//! The clone on this machine's disk: its files, and the tier that each note has here.

use std::cell::{Cell, RefCell};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result, bail, ensure};
use hookward_core::journal::alerts::Severity;
use hookward_core::journal::{Entry, Touched, alerts};
use hookward_core::notes::layout::{Class, FILE_BYTES, SHARED};
use hookward_core::notes::note::Note;
use hookward_core::notes::signers::Signers;
use hookward_core::notes::{dates, layout};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_core::storage::keys::Signer;

use crate::check::Checker;
use crate::facts::FactCache;
use crate::tier;
use crate::tier::Tier;
use crate::unreadable::Unreadable;

pub struct Memory<'a> {
    pub context: &'a Context,
    pub root: PathBuf,
    pub signers: Signers,
    pub checker: Checker,
    facts: FactCache,
    /// Nothing has been written or removed since the disk was last put in order.
    pub(super) is_tidy: Cell<bool>,
    /// What the person should be told of work that was done on the way.
    pub notices: RefCell<Vec<String>>,
}

/// A note that sessions load.
pub struct Active {
    pub path: String,
    pub note: Note,
    pub tier: Tier,
    pub flagged: bool,
}

impl Active {
    pub fn date(&self, key: &str) -> Option<u64> {
        self.note.date(key)
    }

    /// Also one whose claim does not count here: it too waits for the person's word.
    pub fn is_stale(&self, days: u64) -> bool {
        let was_verified = self.note.claims_verified() || self.note.get(tier::DEMOTED).is_some();
        self.date("last-verified")
            .map_or(self.note.claims_verified(), |date| {
                was_verified && dates::days_since(date) > days
            })
    }
}

/// What can be listed of a folder. Whoever acts on a file's absence asks [`crate::unreadable`] or [`Memory::is_gone`].
pub(super) fn entries(root: &Path, folder: &str) -> Vec<(String, fs::FileType)> {
    let Ok(listing) = fs::read_dir(root.join(folder)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for entry in listing {
        if let Ok((kind, name)) =
            entry.and_then(|entry| Ok((entry.file_type()?, entry.file_name())))
        {
            found.push((format!("{folder}/{}", name.to_string_lossy()), kind));
        }
    }
    found
}

fn is_plain_folder((path, kind): &(String, fs::FileType)) -> bool {
    kind.is_dir() && layout::is_plain_name(layout::split(path).1)
}

impl<'a> Memory<'a> {
    pub fn open(context: &'a Context, root: PathBuf) -> Result<Self> {
        let missing = || {
            format!(
                "{} is no memory repository; `hookward memory init` makes one",
                context.display(&root)
            )
        };
        if !root.join(SHARED).is_dir() {
            match Unreadable::folder(&root, SHARED) {
                Some(Unreadable {
                    problem, repair, ..
                }) => {
                    bail!(
                        "{} cannot be read: {problem}; run `{repair}`",
                        context.display(&root.join(SHARED))
                    )
                }
                None => bail!(missing()),
            }
        }
        let (signers, checker) = (
            Signers::load(&context.dirs, &root)?,
            Checker::new(context, &root),
        );
        Ok(Self {
            context,
            signers,
            checker,
            facts: FactCache::load(&context.dirs),
            is_tidy: Cell::new(false),
            notices: RefCell::default(),
            root,
        })
    }

    fn folders_in(&self, top: &str) -> impl Iterator<Item = String> {
        entries(&self.root, top)
            .into_iter()
            .filter(is_plain_folder)
            .map(|(path, _)| path)
    }

    /// The shared folder, and each project's.
    pub fn note_folders(&self) -> Vec<String> {
        [SHARED.to_owned()]
            .into_iter()
            .chain(self.folders_in("projects"))
            .collect()
    }

    /// In order.
    pub fn paths(&self, class: Class) -> Vec<String> {
        let folders = match class {
            Class::Note | Class::Index | Class::Stray => self.note_folders(),
            Class::Quarantined => self
                .folders_in("quarantine")
                .chain(["quarantine".into()])
                .collect(),
            Class::Report => vec!["audit".into()],
            Class::SignerProfile => vec!["signers".into()],
            Class::Foreign => Vec::new(),
        };
        let all = folders
            .iter()
            .flat_map(|folder| entries(&self.root, folder))
            .map(|(path, _)| path);
        let mut paths: Vec<_> = all.filter(|path| layout::class(path) == class).collect();
        paths.sort_unstable();
        paths
    }

    /// What lies among the notes and is none, apart from hidden files and backups.
    pub fn strays(&self) -> Vec<String> {
        let is_expected = |name: &str| {
            name.starts_with(['.', '#']) || name.ends_with('~') || name.contains(".bak")
        };
        let no_folders = entries(&self.root, "projects")
            .into_iter()
            .filter(|entry| !is_plain_folder(entry))
            .map(|(path, _)| path);
        self.paths(Class::Stray)
            .into_iter()
            .chain(no_folders)
            .filter(|path| !is_expected(layout::split(path).1))
            .collect()
    }

    /// A link is never followed.
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let file = self.root.join(path);
        if file.is_symlink() {
            Err(io::Error::other("it is a link"))
        } else {
            storage::read(&file, FILE_BYTES)
        }
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// Only "not found" in a folder that can be read shows that a file was deleted.
    pub fn is_gone(&self, path: &str) -> bool {
        if !self
            .root
            .join(path)
            .symlink_metadata()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            return false;
        }
        let mut folders = path
            .match_indices('/')
            .map(|(at, _)| self.root.join(&path[..at]));
        !folders.any(|folder| folder.is_symlink() && !folder.exists())
    }

    /// `None` if it is not there.
    pub fn read_if_present(&self, path: &str) -> Result<Option<Vec<u8>>> {
        storage::if_present(self.read(path))
            .with_context(|| format!("cannot read {}", self.checker.display(path)))
    }

    /// Seconds since 1970.
    pub fn modified(&self, path: &str) -> u64 {
        self.root
            .join(path)
            .symlink_metadata()
            .map_or(0, |file| file.mtime().max(0) as u64)
    }

    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.write_like(path, bytes, path)
    }

    /// With the mode of another file, if that is there.
    pub fn write_like(&self, path: &str, bytes: &[u8], model: &str) -> Result<()> {
        let model = storage::if_present(self.root.join(model).symlink_metadata())?
            .filter(fs::Metadata::is_file);
        let mode = model.map_or(0o600, |model| model.permissions().mode() & 0o666);
        let folder = layout::split(path).0;
        ensure!(
            !(folder.contains('/') && self.root.join(folder).is_symlink()),
            "{} is a link; remove it",
            self.checker.display(folder)
        );
        self.is_tidy.set(false);
        let made = storage::create_private_dir(&self.root.join(folder));
        made.and_then(|()| storage::write_atomic(&self.root.join(path), bytes, mode))
            .with_context(|| format!("cannot write {}", self.checker.display(path)))
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.is_tidy.set(false);
        storage::remove_if_present(&self.root.join(path))
            .with_context(|| format!("cannot remove {}", self.checker.display(path)))
    }

    /// `counts` says whose promotion does.
    pub fn evaluate_by(
        &self,
        path: &str,
        bytes: &[u8],
        counts: impl Fn(&str) -> bool,
    ) -> Option<Active> {
        let note = Note::of(bytes)?;
        let facts = self.facts.of(path, bytes, &note);
        let tier = match tier::claimed_signature(&note) {
            Some(signature) if facts.signature_fits && counts(&signature.key) => Tier::Verified,
            _ if note.get("trust-level") == Some("quarantined") => Tier::Quarantined,
            _ => Tier::Inferred,
        };
        Some(Active {
            path: path.to_owned(),
            note,
            tier,
            flagged: facts.flagged,
        })
    }

    pub fn evaluate(&self, path: &str, bytes: &[u8]) -> Option<Active> {
        self.evaluate_by(path, bytes, |key| self.signers.counts(key))
    }

    /// Those that have a header.
    #[expect(
        clippy::disallowed_methods,
        reason = "`survey` and the audit report a note that cannot be read"
    )]
    pub fn notes(&self) -> Vec<Active> {
        self.paths(Class::Note)
            .iter()
            .filter_map(|path| self.evaluate(path, &self.read(path).ok()?))
            .collect()
    }

    /// The path in the repository of a file that the person names: from where they are, from the top, or by name alone.
    pub fn locate(&self, given: &Path, class: Class) -> Result<String> {
        #[expect(
            clippy::disallowed_methods,
            reason = "the name is looked up in other ways, and the error says that it was not found"
        )]
        let inside = |file: PathBuf| {
            file.symlink_metadata().ok()?;
            let real = file.parent()?.canonicalize().ok()?.join(file.file_name()?);
            Some(
                real.strip_prefix(self.root.canonicalize().ok()?)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        };
        if let Some(path) =
            inside(self.context.project.start.join(given)).or_else(|| inside(self.root.join(given)))
        {
            return Ok(path);
        }
        let name = given.to_string_lossy();
        let shown = self.checker.display(&name);
        let is_named =
            |path: &String| [&*name, &format!("{name}.md")].contains(&layout::split(path).1);
        match &self
            .paths(class)
            .into_iter()
            .filter(is_named)
            .collect::<Vec<_>>()[..]
        {
            [path] => Ok(path.clone()),
            [] => bail!("{shown} is not in the memory repository"),
            several => bail!(
                "{shown} could be any of {}",
                self.checker.display(&several.join(", "))
            ),
        }
    }

    /// Signs the note as the person's word, dated today. `text` is what they saw.
    pub fn promote(&self, path: &str, text: &[u8]) -> Result<()> {
        let shown = self.checker.display(path);
        ensure!(
            layout::class(path) == Class::Note,
            "{shown} is no active note"
        );
        if let Some(failure) = self.checker.failure(path, text) {
            bail!("{shown} fails its checks: {failure}");
        }
        let promoted = tier::promoted(
            path,
            str::from_utf8(text)?,
            &Signer::open(&self.context.dirs)?,
            &dates::today(),
        );
        self.write(path, promoted.context("it has no header")?.as_bytes())?;
        self.record("memory-promote", "A note was signed as verified.", path)
    }

    pub fn record(&self, rule: &str, message: &str, path: &str) -> Result<()> {
        let path = self
            .root
            .join(self.checker.display(path))
            .to_string_lossy()
            .into_owned();
        let entry = Entry {
            paths: vec![Touched {
                effect: "write".into(),
                path,
            }],
            ..Entry::note(rule, message.into())
        };
        self.context
            .journal()
            .append(entry.in_project(&self.root))
            .context("the journal cannot be written")
    }

    pub fn alert(&self, severity: Severity, message: &str) -> Result<()> {
        alerts::raise(&self.context.dirs, &self.root, severity, message)
            .context("no alert can be raised")
    }
}
