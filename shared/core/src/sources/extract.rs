//! Which parts of a secret file's settings are worth guarding.

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::{mask, values};
use hookward_policy::listed;

const PART_ENDS: [char; 10] = [',', ';', ':', '@', '?', '&', '=', '{', '}', ' '];

/// The secret-looking parts of one setting in a secret file.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut secrets = whole_secrets(name, value);
    if value.contains(char::REPLACEMENT_CHARACTER) {
        // Programs print a byte that is not UTF-8 in many ways, but the stretches around it in only one.
        let stretches = value
            .split(char::REPLACEMENT_CHARACTER)
            .filter(|stretch| values::could_be_secret(stretch));
        let is_secret = |stretch: &&str| secrets.iter().any(|secret| secret.contains(stretch));
        let stretches: Vec<_> = stretches.filter(is_secret).map(str::to_owned).collect();
        secrets.extend(stretches);
    }
    secrets
}

fn whole_secrets(name: &str, value: &str) -> Vec<String> {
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
    let whole = values::secret_part(name, value)
        .or_else(|| values::is_chosen_password(name, value).then_some(value));
    let mut secrets = drawn_parts(name, value);
    secrets.extend(whole.map_or_else(
        || unnamed_secrets(name, value),
        |secret| with_decoded(name, secret),
    ));
    secrets
}

/// The random stretches of a list, a connection string, a default or a URL whose name says that it is secret.
fn drawn_parts(name: &str, value: &str) -> Vec<String> {
    let says_so = values::words(name)
        .iter()
        .any(|word| listed("secret secrets token tokens keys webhook rpc dsn", word));
    let (before_host, is_url) = (
        value.split_once('@').map_or("", |(login, _)| login),
        value.contains("://"),
    );
    let text = if says_so || values::is_secret_name(name) {
        value
    } else {
        before_host
    };
    let parts = text
        .split(|c| PART_ENDS.contains(&c) || (c == '/' && is_url))
        .map(|part| part.trim_start_matches('-'));
    let is_drawn = |part: &&str| {
        part.len() >= 16
            && part.len() < value.len()
            && !part.contains('.')
            && values::is_random(part)
    };
    parts
        .filter(is_drawn)
        .filter(|part| values::could_be_secret(part) && !values::is_uuid(part))
        .map(str::to_owned)
        .collect()
}

/// Kubernetes keeps a value in base64, and Docker `user:password`.
fn with_decoded(name: &str, secret: &str) -> Vec<String> {
    let decoded = values::base64_text(secret);
    let inner = decoded
        .as_deref()
        .map(str::trim)
        .filter(|text| name == "auth" || text.bytes().all(|byte| byte.is_ascii_graphic()));
    let inner = inner.and_then(|text| {
        if name == "auth" {
            Some(text.split_once(':')?.1)
        } else {
            Some(text)
        }
    });
    [secret]
        .into_iter()
        .chain(inner.and_then(|text| values::secret_part("password", text)))
        .map(str::to_owned)
        .collect()
}

fn unnamed_secrets(name: &str, value: &str) -> Vec<String> {
    // A bare token, or the last field of `.pgpass`.
    let bare = if name.is_empty() {
        value.rsplit(':').next().unwrap_or(value)
    } else {
        value
    };
    let is_plain = bare.len() >= 20
        && bare
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
    // Such as `price_…` or `proj_…`. A token with a prefix is found by its shape, below.
    let is_object_id = !name.is_empty()
        && bare
            .split_once('_')
            .is_some_and(|(kind, _)| kind.bytes().all(|byte| byte.is_ascii_lowercase()));
    // Such as `gpt-4o-mini-2024-07-18` or `ami-…`.
    let is_label = !name.is_empty()
        && !bare.contains(char::is_uppercase)
        && (bare.split('-').all(|part| part.len() <= 10)
            || bare.split_once('-').is_some_and(|(_, id)| id.len() == 17));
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
    let inside = Detector::default()
        .find(value.as_bytes())
        .into_iter()
        .filter(|finding| finding.counts());
    inside
        .filter_map(|finding| value.get(finding.span).map(str::to_owned))
        .collect()
}

/// The lines of a key that only the key holds. Its start is a fixed header or the public half, which certificates share.
fn private_lines(armour: &str) -> Vec<String> {
    let keys = armour
        .split("-----BEGIN")
        .filter(|block| block.lines().next().is_some_and(|l| l.contains("PRIVATE")));
    let lines_of = |key: &str| {
        let lines: Vec<_> = key
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= 60 && !line.contains(' '))
            .collect();
        let public = if lines.len() > 10 {
            lines.len() * 2 / 5
        } else {
            0
        };
        lines
            .into_iter()
            .skip(public)
            .filter(|line| !line.contains("AAAAAA"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    keys.flat_map(lines_of).collect()
}

/// A name that can go into a placeholder and a message.
pub fn shown_name(name: &str) -> String {
    let last = name.rsplit([':', '/']).next().unwrap_or(name);
    let plain = last.len() <= 64
        && last
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    if plain && (mask::is_made_of_words(last, false) || last.starts_with("id_")) {
        last
    } else {
        "secret"
    }
    .to_owned()
}
