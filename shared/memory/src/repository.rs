//! The clone on this machine's disk: lists, reads and writes its files, and loads its notes.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result, bail, ensure};
use hookward_core::journal::alerts::Severity;
use hookward_core::journal::{AccessedPath, Entry, alerts};
use hookward_core::notes::layout::{Class, FILE_BYTES, SHARED};
use hookward_core::notes::note::Note;
use hookward_core::notes::signers::Signers;
use hookward_core::notes::{dates, layout};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_core::storage::keys::Signer;
use hookward_sys::fs::{FileStatus, PRIVATE_FILE, canonicalize};

use crate::check::Checker;
use crate::check_cache::CheckCache;
use crate::tier::Tier;
use crate::unreadable::Unreadable;
use crate::{ActiveNote, tier};

/// The memory repository on this machine. Its methods take paths relative to `root`, with `/`.
pub struct Memory<'a> {
    pub context: &'a Context,
    /// The top folder of the clone.
    pub root: PathBuf,
    pub signers: Signers,
    pub checker: Checker,
    check_cache: CheckCache,
    /// Whether nothing has been written or removed since [`Memory::reconcile`] last ran.
    pub(super) is_reconciled: Cell<bool>,
    /// Messages for the person about side effects, such as a backup of lines from an index.
    pub notices: RefCell<Vec<String>>,
}

/// Lists what can be listed of a folder. An unreadable folder looks empty here, so a caller that
/// acts on a file's absence must ask [`crate::unreadable`] or [`Memory::is_deleted`].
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
    /// Opens the clone at `root`. Fails if it has no folder of shared notes.
    pub fn open(context: &'a Context, root: PathBuf) -> Result<Self> {
        let shared = root.join(SHARED);
        if !shared.is_dir() {
            if let Some(Unreadable {
                problem, repair, ..
            }) = Unreadable::folder(&root, SHARED)
            {
                bail!(
                    "{} cannot be read: {problem}; run `{repair}`",
                    context.display(&shared)
                );
            }
            bail!(
                "{} is no memory repository; `hookward memory init` makes one",
                context.display(&root)
            );
        }
        Ok(Self {
            context,
            signers: Signers::load(&context.dirs, &root)?,
            checker: Checker::new(context, &root),
            check_cache: CheckCache::load(&context.dirs),
            is_reconciled: Cell::new(false),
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

    /// Returns the folder of shared notes, and each project's folder.
    pub fn note_folders(&self) -> Vec<String> {
        [SHARED.to_owned()]
            .into_iter()
            .chain(self.folders_in("projects"))
            .collect()
    }

    /// Returns the paths of all files of one class, sorted.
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

    /// Returns what lies among the notes and is no note, apart from hidden files and backups.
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

    /// Reads a file. A link is an error, and is never followed.
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let file = self.root.join(path);
        if file.is_symlink() {
            Err(io::Error::other("it is a link"))
        } else {
            storage::read(&file, FILE_BYTES)
        }
    }

    /// Tells whether anything is at the path, even a link that leads nowhere.
    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// Tells whether the file was deleted. Only "not found" shows that, and not even that if a
    /// folder on the way is a link that leads nowhere.
    pub fn is_deleted(&self, path: &str) -> bool {
        let metadata = self.root.join(path).symlink_metadata();
        let is_missing = metadata.is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        let mut folders = path
            .match_indices('/')
            .map(|(at, _)| self.root.join(&path[..at]));
        is_missing && !folders.any(|folder| folder.is_symlink() && !folder.exists())
    }

    /// Reads a file, or returns `None` if it does not exist.
    pub fn read_if_present(&self, path: &str) -> Result<Option<Vec<u8>>> {
        storage::if_present(self.read(path))
            .with_context(|| format!("cannot read {}", self.checker.display(path)))
    }

    /// Returns when a file was last written, in seconds since 1970, or 0 if that is not known.
    pub fn modified(&self, path: &str) -> u64 {
        self.root
            .join(path)
            .symlink_metadata()
            .map_or(0, |file| file.modified_at().seconds.max(0) as u64)
    }

    /// Writes a file atomically. It keeps its permissions, and a new one is private.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<()> {
        self.write_like(path, bytes, path)
    }

    /// Writes a file atomically, with the permissions of the file `model` if that exists.
    pub fn write_like(&self, path: &str, bytes: &[u8], model: &str) -> Result<()> {
        let model = storage::if_present(self.root.join(model).symlink_metadata())?
            .filter(fs::Metadata::is_file);
        let mode = model.map_or(PRIVATE_FILE, |model| model.permission_bits() & 0o666);
        let folder = layout::split(path).0;
        ensure!(
            !(folder.contains('/') && self.root.join(folder).is_symlink()),
            "{} is a link; remove it",
            self.checker.display(folder)
        );
        self.is_reconciled.set(false);
        let created = storage::create_private_dir(&self.root.join(folder));
        created
            .and_then(|()| storage::write_atomic(&self.root.join(path), bytes, mode))
            .with_context(|| format!("cannot write {}", self.checker.display(path)))
    }

    /// Removes a file, if it exists.
    pub fn remove(&self, path: &str) -> Result<()> {
        self.is_reconciled.set(false);
        storage::remove_if_present(&self.root.join(path))
            .with_context(|| format!("cannot remove {}", self.checker.display(path)))
    }

    /// Parses a note and decides its tier. `is_trusted` says which keys can make it verified.
    /// Returns `None` if the bytes have no header.
    pub fn load_note_trusting(
        &self,
        path: &str,
        bytes: &[u8],
        is_trusted: impl Fn(&str) -> bool,
    ) -> Option<ActiveNote> {
        let note = Note::of(bytes)?;
        let checks = self.check_cache.get(path, bytes, &note);
        let tier = match tier::claimed_signature(&note) {
            Some(signature) if checks.has_valid_signature && is_trusted(&signature.key) => {
                Tier::Verified
            }
            _ if note.get("trust-level") == Some("quarantined") => Tier::Quarantined,
            _ => Tier::Inferred,
        };
        Some(ActiveNote {
            path: path.to_owned(),
            note,
            tier,
            flagged: checks.flagged,
        })
    }

    /// Parses a note and decides its tier on this machine. Returns `None` if it has no header.
    pub fn load_note(&self, path: &str, bytes: &[u8]) -> Option<ActiveNote> {
        self.load_note_trusting(path, bytes, |key| self.signers.is_trusted(key))
    }

    /// Returns every note that can be read and has a header, whether or not it passes the checks.
    #[expect(
        clippy::disallowed_methods,
        reason = "`scan` and the audit report a note that cannot be read"
    )]
    pub fn notes(&self) -> Vec<ActiveNote> {
        self.paths(Class::Note)
            .iter()
            .filter_map(|path| self.load_note(path, &self.read(path).ok()?))
            .collect()
    }

    /// Returns the path in the repository of a file that the person names: by a path from the
    /// current folder or from the clone's top, or by its name alone among the files of `class`.
    pub fn locate(&self, given: &Path, class: Class) -> Result<String> {
        for folder in [&self.context.project.start, &self.root] {
            if let Some(path) = self.relative_path(&folder.join(given)) {
                return Ok(path);
            }
        }
        let name = given.to_string_lossy();
        let file_names = [&*name, &format!("{name}.md")];
        let mut matches = self.paths(class);
        matches.retain(|path| file_names.contains(&layout::split(path).1));
        let name = self.checker.display(&name);
        match &matches[..] {
            [path] => Ok(path.clone()),
            [] => bail!("{name} is not in the memory repository"),
            several => bail!(
                "{name} could be any of {}",
                self.checker.display(&several.join(", "))
            ),
        }
    }

    /// Returns the path in the repository of a file that exists inside the clone.
    #[expect(
        clippy::disallowed_methods,
        reason = "the name is looked up in other ways, and the error says that it was not found"
    )]
    fn relative_path(&self, file: &Path) -> Option<String> {
        file.symlink_metadata().ok()?;
        // Only the folder is resolved, since the file itself may be a link.
        let real = canonicalize(file.parent()?).ok()?.join(file.file_name()?);
        let relative = real.strip_prefix(canonicalize(&self.root).ok()?).ok()?;
        Some(relative.to_str()?.to_owned())
    }

    /// Signs a note as verified today. `text` is what the person saw, and replaces the file.
    pub fn promote(&self, path: &str, text: &[u8]) -> Result<()> {
        let display_path = self.checker.display(path);
        ensure!(
            layout::class(path) == Class::Note,
            "{display_path} is no active note"
        );
        if let Some(failure) = self.checker.failure(path, text) {
            bail!("{display_path} fails its checks: {failure}");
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

    /// Records a change to a file in the journal.
    pub fn record(&self, rule: &str, message: &str, path: &str) -> Result<()> {
        let path = self
            .root
            .join(self.checker.display(path))
            .to_string_lossy()
            .into_owned();
        let entry = Entry {
            paths: vec![AccessedPath {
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

    /// Raises an alert about this repository.
    pub fn alert(&self, severity: Severity, message: &str) -> Result<()> {
        alerts::raise(&self.context.dirs, &self.root, severity, message)
            .context("no alert can be raised")
    }
}
