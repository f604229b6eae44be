//! Codex's trust in our hooks, which it keeps in the person's `config.toml`.

use std::path::Path;

use anyhow::{Result, bail};
use hookward_core::hosts::Host;
pub use hookward_core::hosts::switches::project_is_trusted;
use hookward_support::digest::sha256_hex;
use serde_json::{Value, json};

use super::client::Listed;
use crate::compare::{self, Presence};
use crate::edit::{Addition, Plan, Purpose, resolve};
use crate::hooks::{Bins, Hook, hooks_of};
use crate::paths::HostPaths;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Untrusted,
    Disabled,
}

/// One intact entry of ours, as Codex names it.
pub struct Entry {
    pub hook: &'static Hook,
    key: String,
    hash: String,
}

/// The entries of a hooks file. Codex's own key and hash are used where it lists the entry.
pub fn entries(file: &Path, settings: &Value, listing: &[Listed]) -> Vec<Entry> {
    let entry = |hook: &'static Hook| {
        let Presence::Intact(position) = compare::presence(settings, hook, Bins::Personal) else {
            return None;
        };
        let place = hook.codex_place(position);
        // Only for our own line: trust must never reach a hook that the repository put there.
        let listed = listing.iter().find(|listed| {
            listed.key.ends_with(&place)
                && resolve(&listed.source_path) == resolve(file)
                && listed.command == Some(hook.line(Bins::Personal))
        });
        Some(match listed {
            Some(listed) => Entry {
                hook,
                key: listed.key.clone(),
                hash: listed.current_hash.clone(),
            },
            None => Entry {
                hook,
                key: format!("{}{place}", file.display()),
                hash: hash(hook),
            },
        })
    };
    hooks_of(Host::Codex).filter_map(entry).collect()
}

/// Codex's recipe as of 0.177, for an image in which Codex is installed after Hookward.
fn hash(hook: &Hook) -> String {
    let mut group = hook.group(Bins::Personal);
    group["event_name"] = hook.codex_event().into();
    group["hooks"][0]["async"] = json!(false);
    group.sort_all_objects();
    format!("sha256:{}", sha256_hex(group.to_string().as_bytes()))
}

impl Entry {
    /// As the person's `config.toml` has it.
    pub fn recorded_in(&self, config: &Value) -> Trust {
        let state = &config["hooks"]["state"][&self.key];
        judge(
            state["enabled"] != false,
            state["trusted_hash"] == self.hash.as_str(),
        )
    }

    /// As Codex reports it; `None` if Codex does not load the entry at all.
    pub fn listed_in(&self, listing: &[Listed]) -> Option<Trust> {
        let listed = listing.iter().find(|listed| listed.key == self.key)?;
        Some(judge(listed.enabled, listed.trust_status == "trusted"))
    }
}

fn judge(enabled: bool, trusted: bool) -> Trust {
    match (enabled, trusted) {
        (false, _) => Trust::Disabled,
        (_, false) => Trust::Untrusted,
        _ => Trust::Trusted,
    }
}

pub fn purpose(file: &Path) -> Purpose {
    Purpose::Trust(file.to_string_lossy().into_owned())
}

/// Trusts our entries in `file` and no other hook. A project's hooks load only if the project is trusted too.
pub fn grant(
    plan: &mut Plan,
    site: &HostPaths,
    file: &Path,
    with_project: bool,
    listing: &[Listed],
) -> Result<Vec<Entry>> {
    let entries = entries(file, plan.file(file)?.tree(), listing);
    let root = site.project.main_root().to_string_lossy();
    let project =
        with_project.then(|| Addition::default(&["projects", &root, "trust_level"], "trusted"));
    let hooks = entries.iter().map(|entry| {
        Addition::forced(
            &["hooks", "state", &entry.key, "trusted_hash"],
            &*entry.hash,
        )
    });
    let config = plan.file(&site.codex_user_config())?;
    if !config
        .set(purpose(file), project.into_iter().chain(hooks).collect())?
        .is_empty()
    {
        bail!(
            "{} marks {root} as not trusted. Remove that entry if you do trust it.",
            config.path.display()
        );
    }
    Ok(entries)
}
