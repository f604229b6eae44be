//! Where known values come from: the project's and the person's secret files, and the environment.
//! They are read afresh for each call, so that no value is ever copied to disk.

mod files;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policy::{HOME_SECRET_FILES, listed};

use crate::content::detect::Detector;
use crate::content::known::KnownValues;
use crate::content::{dotenv, mask, settings, values};
use crate::context::Context;
use crate::storage;

/// A larger file is data, not settings.
const FILE_BYTES: u64 = 256 << 10;
const MOST_VALUES: usize = 4096;
const PART_ENDS: [char; 10] = [',', ';', ':', '@', '?', '&', '=', '{', '}', ' '];

/// `cwd` is looked at too, since it may be newer or deeper than the list of files.
pub fn gather(context: &Context, cwd: &Path) -> KnownValues {
    let (templates, mut secret_files): (Vec<_>, Vec<_>) =
        files::of_project(context, cwd).into_iter().partition(|path| files::is_template(path));
    secret_files.extend(home_files(context));
    let read = |path: &Path| storage::read_text(path, FILE_BYTES).unwrap_or_default();
    let in_templates = templates.iter().flat_map(|path| settings::named_values(&read(path)));
    let mut seen: HashSet<String> = in_templates.flat_map(|(name, value)| secrets_in(&name, &value)).collect();

    let mut entries = Vec::new();
    let mut add = |name: &str, origin: &dyn Fn() -> String, secrets: Vec<String>| {
        let new = secrets.into_iter().filter(|secret| seen.insert(secret.clone()));
        entries.extend(new.map(|secret| (shown_name(name), origin(), secret)));
    };
    for path in &secret_files {
        let text = read(path);
        if text.is_empty() || context.policy.is_excepted(path) {
            continue;
        }
        let origin = std::cell::LazyCell::new(|| format!("from {}", context.shown(path)));
        // A value that is commented out is no less secret.
        let comments = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let retired =
            comments.flat_map(|line| dotenv::parse(line).settings).map(|setting| (setting.name, setting.value));
        for (name, value) in settings::named_values(&text).into_iter().chain(retired) {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let label = if name.is_empty() { &file_name } else { name.as_str() };
            add(label, &|| origin.clone(), secrets_in(&name, &value));
        }
    }
    for (name, value) in env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        let secret = (value.len() >= values::SHORTEST).then(|| values::secret_part(&name, &value)).flatten();
        add(&name, &|| "from the environment".to_owned(), secret.map(str::to_owned).into_iter().collect());
    }
    KnownValues::new(entries.into_iter().take(MOST_VALUES))
}

fn home_files(context: &Context) -> Vec<PathBuf> {
    let places = &context.places;
    let mut paths = vec![places.claude_dir.join(".credentials.json"), places.codex_dir.join("auth.json")];
    for name in HOME_SECRET_FILES.split(' ') {
        let path = places.home.join(name);
        if name.ends_with('/') {
            let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.extend(inside.filter(|path| context.policy.names_secret(path)));
        } else if !paths[..2].contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The secret-looking parts of one setting in a secret file.
fn secrets_in(name: &str, value: &str) -> Vec<String> {
    // `users.user.client-key-data` in a kubeconfig, `auths.HOST.auth` in Docker's.
    let name = name.rsplit(['.', ':']).next().unwrap_or(name);
    // Vault's AppRole calls its password so.
    let name = name
        .strip_suffix("_ID")
        .filter(|rest| rest.ends_with("SECRET") && value.len() >= 32 && values::is_random(value))
        .unwrap_or(name);
    // In source code the prefix marks a throwaway key. Here the key is in use.
    let value = value.strip_prefix("django-insecure-").unwrap_or(value);
    if value.len() < values::SHORTEST || values::has_public_prefix(name) {
        return Vec::new();
    }
    if value.contains("-----BEGIN") {
        return private_lines(value);
    }
    let whole = values::secret_part(name, value).or_else(|| values::is_chosen_password(name, value).then_some(value));
    let mut secrets = drawn_parts(name, value);
    secrets.extend(whole.map_or_else(|| unnamed_secrets(name, value), |secret| with_decoded(name, secret)));
    secrets
}

/// The random stretches of a list, a connection string, a default or a URL whose name says that it is secret.
fn drawn_parts(name: &str, value: &str) -> Vec<String> {
    let says_so =
        values::words(name).iter().any(|word| listed("secret secrets token tokens keys webhook rpc dsn", word));
    let (before_host, is_url) = (value.split_once('@').map_or("", |(login, _)| login), value.contains("://"));
    let text = if says_so || values::is_secret_name(name) { value } else { before_host };
    let parts = text.split(|c| PART_ENDS.contains(&c) || (c == '/' && is_url)).map(|part| part.trim_start_matches('-'));
    let is_drawn =
        |part: &&str| part.len() >= 16 && part.len() < value.len() && !part.contains('.') && values::is_random(part);
    parts
        .filter(is_drawn)
        .filter(|part| values::could_be_secret(part) && !values::is_uuid(part))
        .map(str::to_owned)
        .collect()
}

/// Kubernetes keeps a value in base64, and Docker `user:password`.
fn with_decoded(name: &str, secret: &str) -> Vec<String> {
    let decoded = STANDARD.decode(secret).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let inner = decoded
        .as_deref()
        .map(str::trim)
        .filter(|text| name == "auth" || text.bytes().all(|byte| byte.is_ascii_graphic()));
    let inner = inner.and_then(|text| if name == "auth" { Some(text.split_once(':')?.1) } else { Some(text) });
    [secret]
        .into_iter()
        .chain(inner.and_then(|text| values::secret_part("password", text)))
        .map(str::to_owned)
        .collect()
}

fn unnamed_secrets(name: &str, value: &str) -> Vec<String> {
    // A bare token, or the last field of `.pgpass`.
    let bare = if name.is_empty() { value.rsplit(':').next().unwrap_or(value) } else { value };
    let is_plain =
        bare.len() >= 20 && bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    // Such as `price_…` or `proj_…`. A token with a prefix is found by its shape, below.
    let is_object_id = !name.is_empty()
        && bare.split_once('_').is_some_and(|(kind, _)| kind.bytes().all(|byte| byte.is_ascii_lowercase()));
    // Such as `gpt-4o-mini-2024-07-18` or `ami-…`.
    let is_label = !name.is_empty()
        && !bare.contains(char::is_uppercase)
        && (bare.split('-').all(|part| part.len() <= 10) || bare.split_once('-').is_some_and(|(_, id)| id.len() == 17));
    let is_public = || {
        values::is_harmless_name(name)
            || name.to_lowercase().contains("cert")
            || values::is_uuid(bare)
            || is_object_id
            || is_label
    };
    if is_plain && values::is_random(bare) && !is_public() && values::could_be_secret(bare) {
        return vec![bare.to_owned()];
    }
    // A webhook's URL, a connection string.
    let inside = Detector::default().find(value.as_bytes()).into_iter().filter(|finding| finding.counts());
    inside.filter_map(|finding| value.get(finding.span).map(str::to_owned)).collect()
}

/// The lines of a key that only the key holds. Its start is a fixed header or the public half, which certificates share.
fn private_lines(armour: &str) -> Vec<String> {
    let keys = armour.split("-----BEGIN").filter(|block| block.lines().next().is_some_and(|l| l.contains("PRIVATE")));
    let lines_of = |key: &str| {
        let lines: Vec<_> = key.lines().map(str::trim).filter(|line| line.len() >= 60 && !line.contains(' ')).collect();
        let public = if lines.len() > 10 { lines.len() * 2 / 5 } else { 0 };
        lines.into_iter().skip(public).filter(|line| !line.contains("AAAAAA")).map(str::to_owned).collect::<Vec<_>>()
    };
    keys.flat_map(lines_of).collect()
}

/// A name that can go into a placeholder and a message.
fn shown_name(name: &str) -> String {
    let last = name.rsplit([':', '/']).next().unwrap_or(name);
    let plain = last.len() <= 64 && last.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    if plain && (mask::is_made_of_words(last, false) || last.starts_with("id_")) { last } else { "secret" }.to_owned()
}
