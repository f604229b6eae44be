//! Finds the first secret that a commit adds.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use hookward_analysis::content::detect::Finding;
use hookward_analysis::content::sniff;
use hookward_policy::Class;
use hookward_support::text;

use super::TIME_LIMIT;
use super::contents::{Commit, Source};
use crate::guards::writes::secrets::SecretCheck;
use crate::policy::{Location, is_in_fixture_folder};
use crate::repo::objects::BlobReader;
use crate::storage;

/// A NUL byte this near the start makes a file binary.
const BINARY_PROBE_BYTES: u64 = 8 << 10;
const MAX_TEXT_BYTES: u64 = 128 << 20;

/// A secret that a commit adds.
pub struct Leak {
    pub file: PathBuf,
    /// The line, unless the file is secret as a whole.
    pub line: Option<usize>,
    pub rule: String,
    /// What a message calls it.
    pub what: String,
}

enum Content {
    Text(Vec<u8>),
    Binary,
}

/// The search of one work tree's commits.
pub struct Search<'a> {
    check: &'a SecretCheck<'a>,
    root: &'a Path,
    /// Git is started only once a blob is needed.
    blobs: Option<BlobReader>,
    deadline: Instant,
}

impl<'a> Search<'a> {
    /// Prepares a search that fails once the deadline has passed.
    pub fn new(check: &'a SecretCheck<'a>, root: &'a Path, deadline: Instant) -> Self {
        Self {
            check,
            root,
            blobs: None,
            deadline,
        }
    }

    /// Returns the first secret that none of the commit's files held before. So a secret that is
    /// already committed may stay, and may move.
    pub fn first_leak(&mut self, commit: &Commit) -> io::Result<Option<Leak>> {
        let mut earlier = None;
        for (relative, source) in &commit.files {
            let file = self.root.join(relative);
            let text = match self.read(&file, source)? {
                Some(Content::Text(text)) => text,
                Some(Content::Binary) => match self.key_store(&file) {
                    Some(leak) => return Ok(Some(leak)),
                    None => continue,
                },
                None => continue,
            };
            for finding in self.secrets_in(relative, &text) {
                let earlier = match &mut earlier {
                    Some(earlier) => earlier,
                    None => earlier.insert(self.identities_in(&commit.replaced)?),
                };
                let identity = finding.identity(&text);
                if !earlier.contains(&identity) && !self.check.accepted.in_file(&file, &identity) {
                    return Ok(Some(Leak {
                        line: Some(
                            memchr::memchr_iter(b'\n', &text[..finding.span.start]).count() + 1,
                        ),
                        rule: finding.rule.into(),
                        what: finding.what,
                        file,
                    }));
                }
            }
        }
        Ok(None)
    }

    fn secrets_in(&self, relative: &Path, text: &[u8]) -> Vec<Finding> {
        let SecretCheck {
            context,
            secrets,
            detector,
            ..
        } = self.check;
        let (policy, file) = (&context.policy, self.root.join(relative));
        let mut found = detector.find(text);
        if found.is_empty() {
            return found;
        }
        let is_test_key = is_in_fixture_folder(relative)
            && sniff::holds_key(text)
            && context.disk.is_tracked(&file);
        if is_test_key || policy.is_excepted(&file) {
            // Such a file may hold what looks like a secret, but no other file's values.
            let is_lifted = |holder: &Path| holder == file || policy.is_excepted(holder);
            found = secrets.detector_for_lifted(is_lifted).find(text);
        }
        found.retain(|finding| finding.is_actionable_in(relative));
        found
    }

    /// A binary file cannot be searched, so it is judged by its name.
    fn key_store(&self, file: &Path) -> Option<Leak> {
        let context = self.check.context;
        let protection =
            context
                .policy
                .protection(&context.disk, file, Class::Secret, Location::OnDisk)?;
        Some(Leak {
            file: file.to_owned(),
            line: None,
            rule: protection.rule,
            what: protection.reason,
        })
    }

    fn identities_in(&mut self, objects: &[String]) -> io::Result<HashSet<Vec<u8>>> {
        let mut identities = HashSet::new();
        for object in objects {
            self.check_time()?;
            // An old version that cannot be read excuses nothing.
            if let Some(Ok(Content::Text(text))) =
                self.blobs()?.read_if_present(object, read_content)?
            {
                let found = self.check.detector.find(&text);
                identities.extend(found.iter().map(|finding| finding.identity(&text)));
            }
        }
        Ok(identities)
    }

    /// Returns a file's new version, or `None` if that is no regular file.
    fn read(&mut self, file: &Path, source: &Source) -> io::Result<Option<Content>> {
        self.check_time()?;
        let content = match source {
            Source::Blob(blob) => self.blobs()?.read(blob, read_content)?,
            Source::WorkTree => storage::if_present(file.symlink_metadata())?
                .filter(|metadata| metadata.is_file())
                .map(|_| read_content(&mut storage::open_regular(file)?.0)),
        };
        let context = self.check.context;
        let with_name = |error| io::Error::other(format!("{}: {error}", context.display(file)));
        content.transpose().map_err(with_name)
    }

    fn blobs(&mut self) -> io::Result<&mut BlobReader> {
        let blobs = match self.blobs.take() {
            Some(blobs) => blobs,
            None => BlobReader::start(self.root)?,
        };
        Ok(self.blobs.insert(blobs))
    }

    fn check_time(&self) -> io::Result<()> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "that takes more than {} s",
            TIME_LIMIT.as_secs()
        )))
    }

    /// Ends the git that was started, if any was.
    pub fn finish(self) -> io::Result<()> {
        self.blobs.map_or(Ok(()), BlobReader::finish)
    }
}

fn read_content(source: &mut dyn Read) -> io::Result<Content> {
    let mut bytes = Vec::new();
    source.take(BINARY_PROBE_BYTES).read_to_end(&mut bytes)?;
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if !is_utf16 && bytes.contains(&0) {
        return Ok(Content::Binary);
    }
    storage::read_all(source, MAX_TEXT_BYTES, &mut bytes)?;
    if is_utf16 {
        bytes = text::decode(&bytes).text.as_bytes().to_vec();
    }
    Ok(Content::Text(bytes))
}
