//! Picks out the parts of a secret file's settings that are worth guarding.

use hookward_analysis::content::detect::Detector;
use hookward_analysis::content::{mask, values};
use hookward_policy::listed;

/// The characters that separate the parts of a list, a URL or a connection string.
const PART_ENDS: [char; 10] = [',', ';', ':', '@', '?', '&', '=', '{', '}', ' '];

/// Returns the parts of one setting's value that look like secrets.
pub fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut secrets = whole_secrets(name, value);
    if value.contains(char::REPLACEMENT_CHARACTER) {
        // Programs print a byte that is not UTF-8 in many ways, but the fragments around it in only
        // one.
        let fragments = value
            .split(char::REPLACEMENT_CHARACTER)
            .filter(|fragment| values::could_be_secret(fragment));
        let is_secret = |fragment: &&str| secrets.iter().any(|secret| secret.contains(fragment));
        let fragments: Vec<_> = fragments.filter(is_secret).map(str::to_owned).collect();
        secrets.extend(fragments);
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
    if value.len() < values::MIN_SECRET_BYTES || values::has_public_prefix(name) {
        return Vec::new();
    }
    if value.contains("-----BEGIN") {
        return private_lines(value);
    }
    let whole = values::secret_part(name, value)
        .or_else(|| values::is_chosen_password(name, value).then_some(value));
    let mut secrets = random_parts(name, value);
    secrets.extend(whole.map_or_else(
        || secrets_by_shape(name, value),
        |secret| with_decoded(name, secret),
    ));
    secrets
}

/// Returns the random-looking parts of a list, a connection string or a URL. Unless the name
/// suggests secrets, only the login before an `@` is searched.
fn random_parts(name: &str, value: &str) -> Vec<String> {
    let name_suggests_secrets = values::words(name)
        .iter()
        .any(|word| listed("secret secrets token tokens keys webhook rpc dsn", word));
    let before_host = value.split_once('@').map_or("", |(login, _)| login);
    let is_url = value.contains("://");
    let text = if name_suggests_secrets || values::is_secret_name(name) {
        value
    } else {
        before_host
    };
    let parts = text
        .split(|c| PART_ENDS.contains(&c) || (c == '/' && is_url))
        .map(|part| part.trim_start_matches('-'));
    let is_random_part = |part: &&str| {
        part.len() >= 16
            && part.len() < value.len()
            && !part.contains('.')
            && values::is_random(part)
    };
    parts
        .filter(is_random_part)
        .filter(|part| values::could_be_secret(part) && !values::is_uuid(part))
        .map(str::to_owned)
        .collect()
}

/// Returns the secret and, if it is base64, the secret that it encodes. Kubernetes stores each
/// value that way, and Docker stores `user:password` under the name `auth`.
fn with_decoded(name: &str, secret: &str) -> Vec<String> {
    let decoded = values::base64_text(secret);
    let inner = match decoded.as_deref().map(str::trim) {
        Some(login) if name == "auth" => login.split_once(':').map(|(_, password)| password),
        Some(text) if text.bytes().all(|byte| byte.is_ascii_graphic()) => Some(text),
        _ => None,
    };
    let inner_secret = inner.and_then(|text| values::secret_part("password", text));
    let mut secrets = vec![secret.to_owned()];
    secrets.extend(inner_secret.map(str::to_owned));
    secrets
}

/// Returns the secrets in a value whose name does not mark it as one.
fn secrets_by_shape(name: &str, value: &str) -> Vec<String> {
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
    if is_plain
        && values::is_random(bare)
        && !is_public(name, bare)
        && values::could_be_secret(bare)
    {
        return vec![bare.to_owned()];
    }
    // A webhook's URL, a connection string.
    let inside = Detector::default()
        .find(value.as_bytes())
        .into_iter()
        .filter(|finding| finding.is_actionable());
    inside
        .filter_map(|finding| value.get(finding.span).map(str::to_owned))
        .collect()
}

/// Tells whether a random-looking value is an identifier or a label, and so no secret.
fn is_public(name: &str, value: &str) -> bool {
    // Such as `price_…` or `proj_…`. The detector finds a token with a prefix by its shape.
    let is_object_id = value
        .split_once('_')
        .is_some_and(|(kind, _)| kind.bytes().all(|byte| byte.is_ascii_lowercase()));
    // Such as `gpt-4o-mini-2024-07-18` or `ami-…`.
    let is_label = !value.contains(char::is_uppercase)
        && (value.split('-').all(|part| part.len() <= 10)
            || value.split_once('-').is_some_and(|(_, id)| id.len() == 17));
    values::is_harmless_name(name)
        || name.to_lowercase().contains("cert")
        || values::is_uuid(value)
        || (!name.is_empty() && (is_object_id || is_label))
}

/// Returns the lines that only a PEM text's private keys hold.
fn private_lines(pem: &str) -> Vec<String> {
    let mut private = Vec::new();
    for block in pem.split("-----BEGIN") {
        if !block
            .lines()
            .next()
            .is_some_and(|label| label.contains("PRIVATE"))
        {
            continue;
        }
        let mut lines: Vec<&str> = block.lines().map(str::trim).collect();
        lines.retain(|line| line.len() >= 60 && !line.contains(' '));
        // A long key starts with its public half, which certificates share.
        let public_count = if lines.len() > 10 {
            lines.len() * 2 / 5
        } else {
            0
        };
        for &line in &lines[public_count..] {
            // A run of zero bytes marks a fixed header.
            if !line.contains("AAAAAA") {
                private.push(line.to_owned());
            }
        }
    }
    private
}

/// Returns a setting's name for placeholders and messages, or `secret` if the name could itself be
/// a value.
pub fn display_name(name: &str) -> String {
    let last = name.rsplit([':', '/']).next().unwrap_or(name);
    let plain = last.len() <= 64
        && last
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    if plain && (mask::is_made_of_words(last) || last.starts_with("id_")) {
        last.to_owned()
    } else {
        "secret".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_value_is_secret_and_a_label_is_not() {
        let random = ["q7Zr2LmX9", "vB4nK8sT1wY6hD3"].concat();
        assert!(secrets_in("API_TOKEN", &random).contains(&random));
        assert!(secrets_in("MODEL", "gpt-4o-mini-2024-07-18").is_empty());
    }

    #[test]
    fn a_name_that_could_be_a_value_is_not_displayed() {
        assert_eq!(display_name("db:PASSWORD"), "PASSWORD");
        assert_eq!(display_name("a b=c"), "secret");
    }
}
