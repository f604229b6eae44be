//! Takes a file out of the agent's reach, whatever state it is in, and brings a note back.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use hookward_core::notes::layout::{Class, FILE_BYTES, UNREAD};
use hookward_core::notes::note::Note;
use hookward_core::notes::{dates, layout, signers};
use hookward_core::storage;
use hookward_support::text;
use hookward_support::text::shortened;

use crate::{Memory, header, tier};

/// On an entry that stays on this machine.
const LOCAL: &str = "quarantine-local";
/// On a header that was put before a file which had none.
const WRAPPED: &str = "quarantine-wrapped";
pub(super) const HELD: &str = "its signer is not approved";
const FROM: &str = "quarantined-from";
const KEYS: [&str; 5] = [
    "quarantined-at",
    "quarantined-by",
    "quarantine-reason",
    FROM,
    LOCAL,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Local,
    Synced,
}

/// The text of a quarantine entry for the file at `path`.
pub fn entry(path: &str, bytes: &[u8], reason: Option<&str>, reach: Reach) -> Vec<u8> {
    let (today, now, reason) = (
        dates::today(),
        dates::now(),
        reason.map(|reason| shortened(reason, 500)),
    );
    let by = Note::of(bytes)
        .and_then(|note| note.get("source-machine").map(str::to_owned))
        .unwrap_or_else(signers::machine_name);
    let changes = [
        ("trust-level", Some("quarantined")),
        ("last-verified", Some(&*today)),
        (tier::SIGNATURE, None),
        ("quarantined-at", Some(&*now)),
        ("quarantined-by", Some(&*by)),
        ("quarantine-reason", reason.as_deref()),
        (
            FROM,
            Some(layout::split(path).1).filter(|_| layout::class(path) == Class::Note),
        ),
        (LOCAL, (reach == Reach::Local).then_some("true")),
        (WRAPPED, None),
    ];
    let wrapper = || {
        header::edit(
            &format!("---\n{WRAPPED}: true\n---\n"),
            &changes[..changes.len() - 1],
        )
        .unwrap_or_default()
    };
    match header::edit_bytes(bytes, &changes) {
        Some(edited) => edited,
        None => [wrapper().as_bytes(), bytes].concat(),
    }
}

/// Also for an entry that is not text.
pub fn header_of(entry: &[u8]) -> Option<Note> {
    Note::of(text::decode(entry).text.as_bytes())
}

/// What an entry holds, whenever and by whomever it was made.
fn content(entry: &[u8]) -> Option<String> {
    let mut content = tier::substance(&header_of(entry)?);
    // Decoding makes all invalid bytes alike, and two files may differ only in those.
    for chunk in entry.utf8_chunks() {
        content += &hookward_support::digest::hex(chunk.invalid());
    }
    Some(content)
}

pub fn is_local(entry: &[u8]) -> bool {
    header_of(entry).is_some_and(|note| note.get(LOCAL).is_some())
}

/// Where the entry's note was.
pub fn origin(path: &str, entry: &[u8]) -> String {
    let header = header_of(entry);
    let from = header
        .as_ref()
        .and_then(|note| note.get(FROM))
        .filter(|name| layout::is_plain_name(name));
    format!(
        "{}/{}",
        layout::home_of(path),
        from.unwrap_or(layout::split(path).1)
    )
}

/// Whether two entries hold one file, whenever and by whomever each was made.
pub fn are_same(one: &[u8], other: &[u8]) -> bool {
    one == other || content(one).is_some_and(|held| Some(held) == content(other))
}

impl Memory<'_> {
    /// The path for an entry: its file's own name, unless `at` shows another entry there.
    pub(super) fn place_for(
        &self,
        path: &str,
        entry: &[u8],
        at: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> String {
        let place = layout::in_quarantine(&self.checker.cleaned(path.as_bytes()));
        let held = content(entry).unwrap_or_default();
        match at(&place) {
            Some(other) if !are_same(&other, entry) => {
                layout::sibling(&place, "other", held.as_bytes())
            }
            _ => place,
        }
    }

    /// Keeps bytes that were at `path`, and says where.
    pub(super) fn keep_in_quarantine(
        &self,
        path: &str,
        bytes: &[u8],
        reason: Option<&str>,
        reach: Reach,
    ) -> Result<String> {
        let entry = entry(path, bytes, reason, reach);
        #[expect(
            clippy::disallowed_methods,
            reason = "an entry that cannot be read counts as another one, and so is not overwritten"
        )]
        let place = self.place_for(path, &entry, |place| {
            self.exists(place)
                .then(|| self.read(place).unwrap_or_default())
        });
        if !self.exists(&place) {
            self.write_like(&place, &entry, path)?;
        }
        Ok(place)
    }

    /// Says where it went.
    pub fn quarantine(&self, path: &str, reason: Option<&str>, reach: Reach) -> Result<String> {
        match layout::class(path) {
            Class::Quarantined => return Ok(path.to_owned()),
            Class::Note | Class::Stray
                if self
                    .note_folders()
                    .iter()
                    .any(|folder| path.starts_with(&format!("{folder}/"))) => {}
            _ => bail!(
                "{} is no note: only a file in a folder of notes can be quarantined",
                self.checker.display(path)
            ),
        }
        let reason = reason.map(|reason| self.checker.cleaned(reason.as_bytes()));
        let place = match self.read(path) {
            Ok(bytes) if (bytes.len() as u64) < FILE_BYTES / 2 => {
                let place = self.keep_in_quarantine(path, &bytes, reason.as_deref(), reach)?;
                self.remove(path).map(|()| place)?
            }
            _ => self.quarantine_unread(path, reason.as_deref())?,
        };
        self.record("memory-quarantine", "A file was quarantined.", path)
            .map(|()| place)
    }

    /// Moves whatever is at `path` without reading it, and leaves an entry that says where to.
    pub(super) fn quarantine_unread(&self, path: &str, reason: Option<&str>) -> Result<String> {
        storage::create_private_dir(&self.root.join(UNREAD))?;
        let folder = tempfile::tempdir_in(self.root.join(UNREAD))?.keep();
        fs::rename(self.root.join(path), folder.join(layout::split(path).1))?;
        let notice = format!(
            "It was a link, a folder, too large or unreadable, and is in {}.\n",
            self.context.display(&folder)
        );
        self.keep_in_quarantine(path, notice.as_bytes(), reason, Reach::Local)
    }

    /// The path that an entry would go back to, and its text there.
    pub fn restorable(&self, entry: &str) -> Result<(String, Vec<u8>)> {
        let shown = self.checker.display(entry);
        ensure!(
            layout::class(entry) == Class::Quarantined,
            "{shown} is not in quarantine"
        );
        let bytes = self
            .read(entry)
            .with_context(|| format!("cannot read {shown}"))?;
        let text = match Note::of(&bytes) {
            Some(wrapper) if wrapper.get(WRAPPED).is_some() && wrapper.get("name").is_none() => {
                wrapper.body.into_bytes()
            }
            Some(_) => {
                let changes = [
                    &KEYS.map(|key| (key, None))[..],
                    &[(WRAPPED, None), ("trust-level", Some("inferred"))],
                ]
                .concat();
                header::edit(str::from_utf8(&bytes)?, &changes)
                    .unwrap_or_default()
                    .into_bytes()
            }
            None => bytes.clone(),
        };
        Ok((origin(entry, &bytes), text))
    }

    /// Brings an entry back as verified, if it passes the checks now. Says where.
    pub fn restore(&self, entry: &str, replaces: bool) -> Result<String> {
        let (path, text) = self.restorable(entry)?;
        ensure!(
            replaces || !self.exists(&path),
            "{} is there already; `memory restore --replace` overwrites it",
            self.checker.display(&path)
        );
        self.promote(&path, &text)?;
        self.remove(entry).map(|()| path)
    }
}
