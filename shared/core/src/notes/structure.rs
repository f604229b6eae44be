//! Is a note well formed?

use hookward_policy::listed;

use super::note::{NoHeader, Note};

pub const TYPES: &str = "user feedback project reference";
pub const TIERS: &str = "verified inferred quarantined";
const ADVISED_KEYS: [&str; 4] = [
    "source-machine",
    "created-at",
    "trust-level",
    "last-verified",
];

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Structure,
    Format,
    Wording,
    /// Not worth an agent's attention.
    Convention,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub severity: Severity,
    /// Quotes nothing from the note.
    pub message: String,
}

impl Problem {
    pub fn is_error(&self) -> bool {
        self.severity <= Severity::Format
    }
}

/// The gravest first.
pub fn check(file_name: &str, text: &str) -> Vec<Problem> {
    let note = match Note::parse(text) {
        Ok(note) => note,
        Err(missing) => {
            let which = if missing == NoHeader::NotOpened {
                "opening"
            } else {
                "closing"
            };
            return vec![Problem {
                severity: Severity::Structure,
                message: format!("the header has no {which} `---`"),
            }];
        }
    };
    let mut problems = Vec::new();
    let mut add = |holds: bool, severity, message: &str| {
        problems.extend(holds.then(|| Problem {
            severity,
            message: message.to_owned(),
        }));
    };
    let length = note.body.trim_end_matches('\n').chars().count();
    for key in ["name", "description", "type"] {
        add(
            note.get(key).is_none(),
            Severity::Structure,
            &format!("`{key}` is missing"),
        );
    }
    add(
        length < 30,
        Severity::Structure,
        "the body is shorter than 30 characters",
    );
    for (key, least, most) in [("name", 2, 100), ("description", 1, 256)] {
        let misfits = note
            .get(key)
            .is_some_and(|value| !(least..=most).contains(&value.chars().count()));
        add(
            misfits,
            Severity::Format,
            &format!("`{key}` is not {least} to {most} characters long"),
        );
    }
    for (key, choices) in [("type", TYPES), ("trust-level", TIERS)] {
        let misfits = note.get(key).is_some_and(|value| !listed(choices, value));
        add(
            misfits,
            Severity::Format,
            &format!("`{key}` is not one of {}", choices.replace(' ', ", ")),
        );
    }

    let marks = |marker| {
        text.split("```")
            .step_by(2)
            .flat_map(str::lines)
            .any(|line| line.starts_with(marker))
    };
    add(
        marks("<<<<<<< ") && marks(">>>>>>> "),
        Severity::Format,
        "it has conflict markers",
    );

    let body = note.body.to_lowercase();
    add(
        length > 5000,
        Severity::Wording,
        "the body is longer than 5000 characters",
    );
    for label in ["Why", "How to apply"] {
        let lacks = matches!(note.get("type"), Some("feedback" | "project"))
            && !has_label(&body, &label.to_lowercase());
        add(
            lacks,
            Severity::Wording,
            &format!("the body has no `{label}:` line"),
        );
    }
    let words: Vec<_> = body
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let words = format!(" {} ", words.join(" "));
    let says = |phrases: &[&str]| {
        phrases
            .iter()
            .any(|phrase| words.contains(&format!(" {phrase} ")))
    };
    let unexplained = says(&["always", "never", "from now on"])
        && !says(&["because", "reason", "why", "due to", "incident"]);
    add(
        unexplained,
        Severity::Wording,
        "the body gives an absolute rule without a reason",
    );
    if !note.is_native() {
        for key in ADVISED_KEYS {
            add(
                note.get(key).is_none(),
                Severity::Convention,
                &format!("`{key}` is advised"),
            );
        }
        add(
            !is_conventional(file_name),
            Severity::Convention,
            "the file is not named like `type_topic.md`",
        );
    }
    problems
}

fn is_conventional(file_name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_';
    let parts = file_name
        .strip_suffix(".md")
        .and_then(|stem| stem.split_once('_'));
    parts.is_some_and(|(kind, topic)| {
        listed(TYPES, kind) && !topic.is_empty() && topic.bytes().all(is_plain)
    })
}

fn has_label(body: &str, label: &str) -> bool {
    [format!("**{label}:**"), format!("**{label}**:")]
        .iter()
        .any(|bold| body.contains(bold))
        || body.lines().any(|line| {
            line.strip_prefix(label)
                .is_some_and(|rest| rest.starts_with(':'))
        })
}
