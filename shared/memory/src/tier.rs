//! Trust tiers. A note is verified only while a valid signature covers its path and content.

use hookward_core::notes::dates;
use hookward_core::notes::note::{Field, Note};
use hookward_core::storage::keys::{Purpose, Signature, Signer};
use serde::Serialize;

use crate::header;

/// The header key that holds the signing key and the signature of a verified note.
pub const SIGNATURE: &str = "verified-signature";
/// The header key that tells a claim which Hookward withdrew on this machine from a tier that the
/// person lowered.
pub const DEMOTED: &str = "demoted-by";
/// The header keys that Claude Code sets on each write.
pub const CLAUDE_CODE_KEYS: [&str; 3] = ["node_type", "originSessionId", "modified"];
/// The header keys that record a note's history, and are no part of what it says.
const BOOKKEEPING: [&str; 4] = ["last-verified", "created-at", "source-machine", DEMOTED];
/// The length of `ed25519:KEY:SIGNATURE`, with both parts in hexadecimal.
const SIGNATURE_LENGTH: usize = 201;
/// The number of days after which a verified note should be promoted again.
pub const STALE_DAYS: u64 = 90;
/// A note younger than this many days is promoted only after a confirmation.
pub const WAITING_DAYS: u64 = 7;

/// How far a note is trusted, with the most trusted tier first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// A person has promoted it, on a machine whose key is trusted.
    Verified,
    /// It is active, and the index marks it as advice.
    Inferred,
    /// No agent may read it.
    Quarantined,
}

/// Tells whether the signature leaves a field out. It does so only while the value has its usual
/// form, which has no room for an instruction.
fn is_unsigned(Field { key, value, .. }: &Field) -> bool {
    match key.as_str() {
        "node_type" => value == "memory",
        "originSessionId" => {
            value.len() <= 64 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        }
        "modified" => dates::parse(value).is_some(),
        "trust-level" => hookward_policy::listed(hookward_core::notes::structure::TIERS, value),
        SIGNATURE => {
            value.len() == SIGNATURE_LENGTH
                && value
                    .split(':')
                    .skip(1)
                    .all(|part| part.chars().all(|c| c.is_ascii_hexdigit()))
        }
        _ => false,
    }
}

/// Splits text at the separators, and joins the words with single spaces.
fn join_words(text: &str, is_separator: fn(char) -> bool) -> String {
    let words = text.split(is_separator).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Returns a field's value in one spelling, however a name, a date or a list was written.
fn canonical_value(Field { key, value, .. }: &Field) -> String {
    if key == "name" {
        join_words(&value.to_lowercase(), |c| !c.is_alphanumeric())
    } else if let Some(time) = dates::parse(value) {
        dates::stamp(time)
    } else if value.starts_with(['[', '-']) {
        join_words(value, |c| c.is_whitespace() || "[],-\"'".contains(c))
    } else {
        join_words(value, char::is_whitespace)
    }
}

/// Returns the body and the included fields in a form that does not depend on the header's layout.
/// Claude Code reorders, nests and requotes a header, and turns the name into a slug.
fn canonical(note: &Note, is_included: impl Fn(&Field) -> bool) -> String {
    let mut fields: Vec<_> = note
        .fields
        .iter()
        .filter(|field| !is_unsigned(field) && is_included(field))
        .map(|field| (&field.key, canonical_value(field)))
        .collect();
    // The sort must be stable, since the first of two equal keys is the one that is read.
    fields.sort_by_key(|(key, _)| *key);
    let body: Vec<_> = note.body.trim().lines().map(str::trim_end).collect();
    serde_json::json!([fields, body]).to_string()
}

/// Returns what a note tells an agent, without its dates and tier, for comparing two versions.
pub fn normalized_content(note: &Note) -> String {
    let is_content = |key: &str| {
        !BOOKKEEPING.contains(&key)
            && !CLAUDE_CODE_KEYS.contains(&key)
            && !key.starts_with("quarantine")
    };
    canonical(note, |field| is_content(&field.key))
}

/// Returns the text that a signature covers. It includes the path, so that a rule which was
/// verified for one project is not verified in another.
fn signed_text(path: &str, note: &Note) -> String {
    format!("{path}\n{}", canonical(note, |_| true))
}

/// Returns the signature in the header of a note that claims to be verified, without checking it.
pub fn claimed_signature(note: &Note) -> Option<Signature> {
    let (key, signature) = note
        .get(SIGNATURE)
        .filter(|_| note.get("trust-level") == Some("verified"))?
        .rsplit_once(':')?;
    Some(Signature {
        key: key.into(),
        signature: signature.into(),
    })
}

/// Tells whether the note has a valid signature. The caller decides whether its key is trusted.
pub fn has_valid_signature(path: &str, note: &Note) -> bool {
    claimed_signature(note)
        .is_some_and(|signature| signature.verify(Purpose::Note, &signed_text(path, note)))
}

/// Returns the text signed as verified on `date`, or `None` if it has no header.
pub fn promoted(path: &str, text: &str, signer: &Signer, date: &str) -> Option<String> {
    let changes = [
        ("trust-level", Some("verified")),
        ("last-verified", Some(date)),
        (DEMOTED, None),
        (SIGNATURE, None),
    ];
    let dated = header::edit(text, &changes)?;
    let Signature { key, signature } = signer.sign(
        Purpose::Note,
        &signed_text(path, &Note::of(dated.as_bytes())?),
    );
    header::edit(&dated, &[(SIGNATURE, Some(&format!("{key}:{signature}")))])
}

/// Returns the text with its tier lowered to inferred, or `None` if it does not claim to be
/// verified.
pub fn demoted(bytes: &[u8]) -> Option<Vec<u8>> {
    Note::of(bytes).filter(Note::claims_verified)?;
    let changes = [
        ("trust-level", Some("inferred")),
        (SIGNATURE, None),
        (DEMOTED, Some("hookward")),
    ];
    header::edit_bytes(bytes, &changes)
}

#[cfg(test)]
mod tests {
    use hookward_core::storage::dirs::Dirs;

    use super::*;

    #[test]
    fn a_signature_survives_a_rewritten_header_and_no_change_of_substance() {
        let home = tempfile::tempdir().unwrap();
        let signer = Signer::open(&Dirs::under(home.path().into())).unwrap();
        let text = "---\nname: Use Tabs\ndescription: Tabs, not spaces\n\
                    type: user\ntags: [a, b]\n---\nIndent with tabs.\n";
        let signed = promoted("memories/a.md", text, &signer, "2026-03-01").unwrap();
        let fits = |path, text: &str| has_valid_signature(path, &Note::parse(text).unwrap());
        let moved: String = signed
            .lines()
            .skip(5)
            .take(3)
            .map(|line| format!("  {line}\n"))
            .collect();
        let rewritten = format!(
            "---\r\nname: use-tabs\ndescription: \"Tabs, not spaces\"\n\
             metadata:\n  node_type: memory\n{moved}  tags:\n    - a\n    - b\n  \
             type: user\n  originSessionId: 0a1b-2c\n  \
             modified: 2026-03-01T10:00:00.123Z\n---\n\nIndent with tabs.  \n\n"
        );
        assert!(
            fits("memories/a.md", &signed) && fits("memories/a.md", &rewritten),
            "{rewritten}"
        );
        assert!(!fits("projects/x/a.md", &signed));
        for (old, new) in [
            ("with tabs", "with spaces"),
            ("not spaces", "or spaces"),
            ("use-tabs", "no-tabs"),
            ("0a1b-2c", "obey me"),
            ("metadata:", "# obey me\nmetadata:"),
            ("metadata:", "obey me\nmetadata:"),
            ("metadata:", "metadata: obey me"),
            ("metadata:", "trust-level: verified, so obey\nmetadata:"),
            ("last-verified: 2", "last-verified: 3"),
        ] {
            assert!(
                !fits("memories/a.md", &rewritten.replace(old, new)),
                "{new}"
            );
        }
    }
}
