//! Reads the values of secret files. Each kind of file has limits of its own, so that none can crowd out another.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hookward_policy::HOME_SECRET_FILES;

use super::extract::{secrets_in, shown_name};
use super::files::{self, Kind};
use super::{Gap, Secrets, Value, custom};
use crate::content::{settings, values};
use crate::context::Context;
use crate::{storage, text};

/// What may still be read from the files of one kind.
struct Limits {
    file_bytes: u64,
    total_bytes: u64,
    values: usize,
}

const HOME_LIMITS: Limits = Limits { file_bytes: 4 << 20, total_bytes: 16 << 20, values: 32_768 };
const DOTENV_LIMITS: Limits = Limits { file_bytes: 4 << 20, total_bytes: 16 << 20, values: 32_768 };
const CREDENTIAL_LIMITS: Limits = Limits { file_bytes: 256 << 10, total_bytes: 4 << 20, values: 16_384 };
const CUSTOM_LIMITS: Limits = Limits { file_bytes: custom::MAX_GROUP_BYTES, total_bytes: 1 << 20, values: 8192 };

struct Reader<'a> {
    context: &'a Context,
    secrets: Secrets,
    /// What a template holds is public.
    public: HashSet<String>,
    /// Each value's place in `secrets`.
    places: HashMap<String, usize>,
}

pub fn read(context: &Context, cwd: &Path) -> Secrets {
    let mut reader = Reader { context, secrets: Secrets::default(), public: HashSet::new(), places: HashMap::new() };
    let project = files::of_project(context, cwd, &mut reader.secrets.gaps);
    let of_kind = |wanted: Kind| project.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, path)| path);
    reader.add_templates(of_kind(Kind::Template));
    reader.add_files(of_kind(Kind::Dotenv), Kind::Dotenv, DOTENV_LIMITS);
    reader.add_files(of_kind(Kind::Credentials), Kind::Credentials, CREDENTIAL_LIMITS);
    reader.add_files(of_kind(Kind::Custom), Kind::Custom, CUSTOM_LIMITS);
    let home = home_files(context, &mut reader.secrets.gaps);
    reader.add_files(home.iter(), Kind::Dotenv, HOME_LIMITS);
    reader.add_environment();
    reader.secrets.gaps.sort();
    reader.secrets.gaps.dedup();
    reader.secrets
}

impl Reader<'_> {
    fn add_templates<'p>(&mut self, paths: impl Iterator<Item = &'p PathBuf>) {
        let mut bytes_left = DOTENV_LIMITS.total_bytes;
        for path in paths {
            // A template that is not read clears no value, which errs on the safe side.
            let Ok(bytes) = storage::read(path, DOTENV_LIMITS.file_bytes.min(bytes_left)) else { continue };
            bytes_left -= bytes.len() as u64;
            for (name, value) in settings::possible_values(&text::decode(&bytes).text) {
                self.public.extend(secrets_in(&name, &value));
            }
        }
    }

    fn add_files<'p>(&mut self, paths: impl Iterator<Item = &'p PathBuf>, kind: Kind, mut left: Limits) {
        for path in paths {
            match storage::if_present(storage::read(path, left.file_bytes.min(left.total_bytes))) {
                Ok(Some(bytes)) => {
                    left.total_bytes -= bytes.len() as u64;
                    self.add_file(path, &text::decode(&bytes).text, &mut left.values);
                }
                Ok(None) => {}
                Err(error) => self.secrets.gaps.extend(gap_for(self.context, path, kind, &error)),
            }
        }
    }

    fn add_file(&mut self, path: &Path, text: &str, values_left: &mut usize) {
        let mut found = Vec::new();
        for (name, value) in settings::possible_values(text) {
            found.extend(secrets_in(&name, &value).into_iter().map(|secret| (name.clone(), secret)));
        }
        if found.is_empty() {
            return;
        }
        let file = self.context.shown(path);
        // A key store is not text either, but nothing in it reads as a setting.
        let is_garbled = |(name, secret): &(String, String)| {
            !name.is_empty() && name.is_ascii() && secret.contains(char::REPLACEMENT_CHARACTER)
        };
        if found.iter().any(is_garbled) || (text.contains('\0') && found.iter().any(|(name, _)| !name.is_empty())) {
            self.secrets.gaps.push(Gap::NotText { file: file.clone() });
        }
        let (holder, origin) = (self.secrets.files.len(), format!("from {file}"));
        self.secrets.files.push(path.to_owned());
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        for (name, secret) in found {
            if !self.places.contains_key(&secret) {
                if *values_left == 0 {
                    self.secrets.gaps.push(Gap::TooManyValues { file });
                    return;
                }
                *values_left -= 1;
            }
            self.add(if name.is_empty() { &file_name } else { &name }, &origin, secret, Some(holder));
        }
    }

    fn add_environment(&mut self) {
        for (name, value) in env::vars_os().filter(|(_, value)| value.len() >= values::SHORTEST) {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if let Some(secret) = values::secret_part(&name, &value) {
                self.add(&name, "from the environment", secret.to_owned(), None);
            }
        }
    }

    fn add(&mut self, name: &str, origin: &str, text: String, holder: Option<usize>) {
        if self.public.contains(&text) {
            return;
        }
        let values = &mut self.secrets.values;
        let place = *self.places.entry(text).or_insert_with_key(|text| {
            values.push(Value { name: shown_name(name), origin: origin.into(), text: text.clone(), holders: vec![] });
            values.len() - 1
        });
        values[place].holders.extend(holder);
    }
}

/// `None` for a folder, a socket or a device, which has no values to lose.
fn gap_for(context: &Context, path: &Path, kind: Kind, error: &io::Error) -> Option<Gap> {
    let file = context.shown(path);
    match fs::metadata(path).map(|found| found.file_type()) {
        Ok(found) if found.is_fifo() => Some(Gap::Pipe { file }),
        Ok(found) if !found.is_file() => None,
        _ if error.kind() != io::ErrorKind::FileTooLarge => Some(Gap::Unreadable { file, cause: error.to_string() }),
        _ if kind == Kind::Dotenv => Some(Gap::TooLarge { file }),
        _ => Some(Gap::Data { place: file }),
    }
}

fn home_files(context: &Context, gaps: &mut Vec<Gap>) -> Vec<PathBuf> {
    let places = &context.places;
    let mut paths = vec![places.claude_dir.join(".credentials.json"), places.codex_dir.join("auth.json")];
    for name in HOME_SECRET_FILES.split(' ') {
        let path = places.home.join(name);
        if name.ends_with('/') {
            match storage::if_present(fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>)) {
                Ok(entries) => {
                    let inside = entries.iter().flatten().map(fs::DirEntry::path);
                    paths.extend(inside.filter(|path| context.policy.names_secret(path)));
                }
                Err(_) => gaps.push(Gap::UnreadableFolder { folder: context.shown(&path) }),
            }
        } else if !paths[..2].contains(&path) {
            paths.push(path);
        }
    }
    // A `.env` has no natural size, so it goes last and cannot crowd out a login.
    paths.sort_by_key(|path| path.ends_with(".env"));
    paths
}
