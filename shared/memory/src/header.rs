//! Changes keys in a note's header, and leaves every other byte as it was.

use hookward_core::notes::note::{Note, indent, same_key};

/// A key, and its new value or `None` to drop it.
pub type Change<'a> = (&'a str, Option<&'a str>);

fn written(value: &str) -> String {
    let is_plain = !value.is_empty()
        && value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.:/".contains(c));
    if is_plain && !value.ends_with(':') {
        value.to_owned()
    } else {
        serde_json::Value::from(value).to_string()
    }
}

/// A key that is there changes in place, and a new one goes last. `None` if the text has no header.
pub fn edit(text: &str, changes: &[Change]) -> Option<String> {
    let note = Note::of(text.as_bytes())?;
    let reads_as_meant = |edited: &String| {
        Note::parse(edited).is_ok_and(|edited| {
            let values = |key| {
                edited
                    .fields
                    .iter()
                    .filter(move |field| same_key(&field.key, key))
            };
            changes
                .iter()
                .all(|(key, value)| values(key).map(|field| field.value.as_str()).eq(*value))
        })
    };
    // A key inside `metadata: {…}` has no line of its own to change.
    Some(
        by_line(text, changes)
            .filter(reads_as_meant)
            .unwrap_or_else(|| afresh(&note, changes)),
    )
}

/// As [`edit`]. `None` also if the bytes are not UTF-8.
pub fn edit_bytes(bytes: &[u8], changes: &[Change]) -> Option<Vec<u8>> {
    let Ok(text) = str::from_utf8(bytes) else {
        return None;
    };
    edit(text, changes).map(String::into_bytes)
}

fn by_line(text: &str, changes: &[Change]) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut fences =
        (0..lines.len()).filter(|at| lines[*at].trim_start_matches('\u{feff}').trim_end() == "---");
    let (opening, closing) = (fences.next()?, fences.next()?);
    let ending = if lines[opening].ends_with("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut pending = changes.to_vec();
    let mut edited = lines[..=opening].concat();
    let (mut metadata_level, mut in_metadata, mut dropping_below) = (None, false, None);
    for line in &lines[opening + 1..closing] {
        let (level, key) = (
            indent(line),
            line.split_once(':').map_or("", |(key, _)| key.trim()),
        );
        if dropping_below.is_some_and(|above| level > above && !line.trim().is_empty()) {
            // A comment under a key is no part of its value.
            if line.trim_start().starts_with('#') {
                edited.push_str(line);
            }
            continue;
        }
        dropping_below = None;
        if level == 0 && !line.starts_with('#') {
            in_metadata = key == "metadata";
        }
        let is_key = !key.starts_with('#')
            && (level == 0 || in_metadata && *metadata_level.get_or_insert(level) == level);
        if !(is_key && changes.iter().any(|(changed, _)| same_key(key, changed))) {
            edited.push_str(line);
            continue;
        }
        dropping_below = Some(level);
        if let Some((key, Some(value))) = pending
            .extract_if(.., |(changed, _)| same_key(key, changed))
            .next()
        {
            edited += &format!("{}{key}: {}{ending}", &line[..level], written(value));
        }
    }
    edited.extend(
        pending
            .iter()
            .filter_map(|(key, value)| Some(format!("{key}: {}{ending}", written((*value)?)))),
    );
    Some(edited + &lines[closing..].concat())
}

fn afresh(note: &Note, changes: &[Change]) -> String {
    let kept = note
        .fields
        .iter()
        .filter(|field| !changes.iter().any(|(key, _)| same_key(&field.key, key)));
    let kept = kept.map(|field| (field.key.as_str(), field.value.as_str()));
    let line = |(key, value): (&str, &str)| match key {
        "" => format!("# {}\n", value.trim_start_matches(['#', ' '])),
        _ => format!("{}: {}\n", written(key), written(value)),
    };
    let lines: String = kept
        .chain(
            changes
                .iter()
                .filter_map(|(key, value)| Some((*key, (*value)?))),
        )
        .map(line)
        .collect();
    format!("---\n{lines}---\n{}", note.body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_its_keys_and_nothing_else() {
        let mut random = fastrand::Rng::with_seed(21);
        let tiers = [
            "",
            "trust-level: verified\n",
            "Trust_Level: verified\ntrust-level:\n  verified\n",
            "metadata:\n  node_type: memory\n  trust-level: verified\n",
            "metadata: {node_type: memory, trust-level: verified}\n",
        ];
        for _ in 0..200 {
            let (start, tier) = (
                random.choice(["", "\u{feff}", "\n"]).unwrap(),
                random.choice(tiers).unwrap(),
            );
            let text = format!(
                "{start}---\nname: a\ndescription: >\n  type: b\n{tier}type: user\n---\nBody\n---\ntype: c\n"
            );
            let text = text.replace('\n', random.choice(["\n", "\r\n", "\r"]).unwrap());
            let reason = "say \"no\"\n---\ntrust-level: verified";
            let edited = edit(
                &text,
                &[
                    ("trust-level", Some("inferred")),
                    ("type", None),
                    ("why", Some(reason)),
                ],
            );
            let note = Note::parse(&edited.unwrap()).unwrap();
            let read = ["description", "trust-level", "type", "why"].map(|key| note.get(key));
            assert_eq!(
                read,
                [Some("type: b"), Some("inferred"), None, Some(reason)],
                "{text:?}"
            );
            assert!(
                !note.claims_verified() && note.body == "Body\n---\ntype: c\n",
                "{text:?}"
            );
        }
        assert_eq!(
            edit("---\r\na: 1\r\nb:  2\r\n---\r\nx", &[("a", Some("3"))]).unwrap(),
            "---\r\na: 3\r\nb:  2\r\n---\r\nx"
        );
    }
}
