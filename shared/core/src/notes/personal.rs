//! Personal data in a note: others' addresses and home folders, private addresses of machines, SSH fingerprints.

use std::cell::OnceCell;
use std::env;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hookward_analysis::content::detect::{Confidence, Finding};
use hookward_policy::{
    COMMON_ADDRESSES, EXAMPLE_DOMAINS, FILE_ENDINGS, IMPERSONAL_HOMES, IMPERSONAL_MAILBOXES, listed,
};
use hookward_support::{glob, text};
use hookward_sys::process;
use memchr::{memchr_iter, memmem};

use super::signers::{SignerProfile, SignerStatus, Signers};
use crate::policy::context::Context;

/// Whose notes these are. All in lower case.
#[derive(Default)]
pub struct Owner {
    emails: Vec<String>,
    users: Vec<String>,
    allowed: Vec<String>,
    handles: Vec<String>,
    /// Asked for only when an address is nobody else's that we know.
    git: Option<(PathBuf, OnceCell<String>)>,
}

#[expect(
    clippy::disallowed_methods,
    reason = "a name that is not set, or not text, makes nothing count as the owner's"
)]
fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .filter(|value| !value.is_empty())
        .map(|value| value.to_lowercase())
}

/// The address that git would commit with in that folder, in lower case. It is empty if git names none.
fn git_email(folder: &Path) -> String {
    let mut git = crate::repo::git::git_command(folder);
    // A git that runs Hookward from one of its hooks sets this, and may mean another repository.
    git.env_remove("GIT_DIR")
        .args(["config", "--get", "user.email"]);
    match process::output(&mut git, process::TIMEOUT) {
        Ok(output) => text::decode(&output.stdout).text.trim().to_lowercase(),
        Err(_) => String::new(),
    }
}

impl Owner {
    pub fn load(context: &Context, root: &Path) -> Self {
        let asked_in = if root.join(".git").exists() {
            root
        } else {
            &context.project.start
        };
        let mut owner = Self {
            git: Some((asked_in.to_owned(), OnceCell::new())),
            ..Self::default()
        };
        owner.users.extend(variable("USER"));
        owner.learn(&Self::card(context));
        if let Ok(signers) = Signers::load(&context.dirs, root) {
            signers
                .cards
                .iter()
                .filter(|card| signers.standing(&card.key) != SignerStatus::Revoked)
                .for_each(|card| owner.learn_shared(card));
        }
        owner
    }

    /// What this machine's own settings say.
    pub fn card(context: &Context) -> SignerProfile {
        #[expect(
            clippy::disallowed_methods,
            reason = "without the variable no further address counts as the owner's"
        )]
        let listed = env::var("OWNER_EMAILS").unwrap_or_default();
        let memory = &context.policy.memory;
        SignerProfile {
            emails: listed
                .split_whitespace()
                .map(str::to_owned)
                .chain(memory.owner_emails.iter().cloned())
                .collect(),
            user: context
                .dirs
                .home
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            handles: ["OWNER_HOME_USER", "OWNER_GITHUB_HANDLE"]
                .into_iter()
                .filter_map(variable)
                .collect(),
            allow: memory.allow.clone(),
            ..SignerProfile::default()
        }
    }

    /// Anyone who can push can write a card, so only its narrow patterns count.
    pub fn learn_shared(&mut self, card: &SignerProfile) {
        let is_narrow = |pattern: &&String| {
            let literal = pattern
                .strip_prefix('*')
                .or(pattern.strip_suffix('*'))
                .unwrap_or(pattern);
            literal.len() >= 7 && !glob::has_wildcard(literal)
        };
        self.learn(&SignerProfile {
            allow: card.allow.iter().filter(is_narrow).cloned().collect(),
            ..card.clone()
        });
    }

    fn learn(&mut self, card: &SignerProfile) {
        self.emails
            .extend(card.emails.iter().map(|email| email.to_lowercase()));
        self.handles
            .extend(card.handles.iter().map(|handle| handle.to_lowercase()));
        self.users.extend(
            card.handles
                .iter()
                .chain([&card.user])
                .map(|user| user.to_lowercase()),
        );
        self.allowed
            .extend(card.allow.iter().map(|pattern| pattern.to_lowercase()));
    }

    fn has_address(&self, address: &str) -> bool {
        let no_reply = address
            .strip_suffix("@users.noreply.github.com")
            .and_then(|mailbox| mailbox.rsplit('+').next());
        let from_git = |(folder, email): &(PathBuf, OnceCell<String>)| {
            *email.get_or_init(|| git_email(folder)) == address
        };
        self.emails.iter().any(|own| own == address)
            || self
                .handles
                .iter()
                .any(|handle| Some(handle.as_str()) == no_reply)
            || self.git.as_ref().is_some_and(from_git)
    }

    /// What is not the owner's own, nor allowed. In the order of the text.
    pub fn find_personal_data(&self, text: &[u8]) -> Vec<Finding> {
        let lower = |span: &Range<usize>| {
            hookward_support::text::decode(&text[span.clone()])
                .text
                .to_lowercase()
        };
        let is_new = |span: &Range<usize>| {
            !self
                .allowed
                .iter()
                .any(|pattern| glob::matches(pattern, &lower(span)))
        };
        let is_others = |span: &Range<usize>| {
            let user = lower(span)
                .rsplit(['/', '\\'])
                .next()
                .unwrap_or_default()
                .to_owned();
            !listed(IMPERSONAL_HOMES, &user)
                && !self.users.contains(&user)
                && !has_file_ending(&user)
        };
        let mut found = Vec::new();
        let mut add =
            |spans: &mut dyn Iterator<Item = Range<usize>>, rule: &'static str, what: &str| {
                found.extend(spans.map(|span| Finding {
                    span,
                    grade: Confidence::Likely,
                    rule,
                    name: rule.into(),
                    what: what.into(),
                }));
            };
        let others = &mut addresses(text)
            .filter(is_new)
            .filter(|span| !self.has_address(&lower(span)));
        add(
            others,
            "email-address",
            "an e-mail address that is not the owner's",
        );
        add(
            &mut homes(text).filter(is_others).filter(is_new),
            "home-folder",
            "somebody else's home folder",
        );
        add(
            &mut private_addresses(text).filter(is_new),
            "private-address",
            "a private IP address",
        );
        add(
            &mut fingerprints(text).filter(is_new),
            "ssh-fingerprint",
            "an SSH key's fingerprint",
        );
        found.sort_by_key(|finding| finding.span.start);
        found
    }
}

/// Runs are cut short, so that the cost stays linear.
fn run<'a>(bytes: impl Iterator<Item = &'a u8>, also: &[u8]) -> usize {
    bytes
        .take(255)
        .take_while(|byte| byte.is_ascii_alphanumeric() || also.contains(byte))
        .count()
}

/// Where a run from `at` ends, without a sentence's full stop.
fn word_end(text: &[u8], at: usize, also: &[u8]) -> usize {
    let word = &text[at..at + run(text[at..].iter(), also)];
    at + word
        .iter()
        .rposition(u8::is_ascii_alphanumeric)
        .map_or(0, |last| last + 1)
}

fn has_file_ending(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| listed(FILE_ENDINGS, ending))
}

#[expect(clippy::disallowed_methods, reason = "the span holds only ASCII")]
fn addresses(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr_iter(b'@', text).filter_map(|at| {
        let span = at - run(text[..at].iter().rev(), b"._%+-")..word_end(text, at + 1, b".-");
        let address = str::from_utf8(&text[span.clone()]).ok()?.to_lowercase();
        let (mailbox, domain) = address.split_once('@')?;
        let top = domain.rsplit_once('.')?.1;
        let is_login = text[..span.start].ends_with(b"/")
            || matches!(text[span.end..], [b':', next, ..] if next > b' ');
        let is_example = EXAMPLE_DOMAINS.split(' ').any(|example| {
            domain
                .strip_suffix(example)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        });
        let is_nobodys =
            is_example || listed(IMPERSONAL_MAILBOXES, mailbox) || has_file_ending(domain);
        let is_address = !mailbox.is_empty()
            && top.len() > 1
            && top.bytes().all(|byte| byte.is_ascii_alphabetic());
        (is_address && !is_login && !is_nobodys).then_some(span)
    })
}

fn homes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    ["/home/", "/Users/", ":\\Users\\"]
        .into_iter()
        .flat_map(move |top| {
            memmem::find_iter(text, top).filter_map(move |at| {
                let is_whole = top.starts_with(':') || run(text[..at].iter().rev(), b"._-~}") == 0;
                let name = at + top.len();
                (is_whole && text.get(name)?.is_ascii_alphabetic())
                    .then(|| at..word_end(text, name, b"._-"))
            })
        })
}

#[expect(
    clippy::disallowed_methods,
    reason = "digits that do not parse are no address"
)]
fn private_addresses(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    ["10.", "172.", "192.168."]
        .into_iter()
        .flat_map(|start| memmem::find_iter(text, start))
        .filter_map(|at| {
            let span = at..word_end(text, at, b".");
            let address: Ipv4Addr = str::from_utf8(&text[span.clone()]).ok()?.parse().ok()?;
            let before = text[at.saturating_sub(9)..at].to_ascii_lowercase();
            let is_version = ["version ", "version: ", "=="]
                .iter()
                .any(|word| before.ends_with(word.as_bytes()));
            let is_range = address.octets()[3] == 0 && text[span.end..].starts_with(b"/");
            (address.is_private()
                && run(before.iter().rev(), b".") == 0
                && !is_version
                && !is_range
                && !listed(COMMON_ADDRESSES, &address.to_string()))
            .then_some(span)
        })
}

fn fingerprints(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, "SHA256:")
        .filter(|at| run(text[at + 7..].iter(), b"+/") == 43)
        .map(|at| at..at + 50)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strangers_are_found_and_look_alikes_are_not() {
        let mut owner = Owner::default();
        owner.learn(&SignerProfile {
            emails: vec!["Dev@host.invalid".into()],
            user: "dev".into(),
            allow: vec!["*@team.invalid".into()],
            ..SignerProfile::default()
        });
        let print = format!("SHA256:{}", "a+".repeat(22).split_at(43).0);
        let found = [
            "other@host.invalid",
            "/home/other",
            "/Users/other",
            "10.1.2.3",
            "172.31.0.9",
            "192.168.1.20",
            &print,
        ];
        let harmless = [
            "dev@HOST.invalid",
            "anyone@team.invalid",
            "git@host.invalid:a/b.git",
            "a@example.com",
            "icon@2x.png",
            "react@18.2.0",
            "@types/node",
            "ssh://ci@host.invalid/x",
            "/home/dev/x",
            "/home/runner/work",
            "/home/$USER",
            "https://host.invalid/home/about",
            "src/home/page",
            "110.1.2.3",
            "10.1.2.3.4",
            "10.1.2.300",
            "172.32.0.1",
            "v10.1.2.3",
            "10.0.0.0/8",
            "127.0.0.1",
            "version 10.0.1.2",
        ];
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..500 {
            let (wanted, other) = (
                random.choice(found).unwrap(),
                random.choice(harmless).unwrap(),
            );
            let (open, close) = random
                .choice([
                    (" ", "."),
                    ("(", ")"),
                    ("\n", "\r\n"),
                    ("`", "`"),
                    (" é ", ""),
                ])
                .unwrap();
            let text = format!("{open}{other}{close} and{open}{wanted}{close}");
            let spans: Vec<_> = owner
                .find_personal_data(text.as_bytes())
                .into_iter()
                .map(|finding| &text[finding.span])
                .collect();
            assert_eq!(spans, [wanted], "{text}");
        }
    }
}
