//! Which rules are in force: built-in, managed, personal and project.

pub mod allowance;
pub mod builtin;
pub mod context;
pub mod entries;
mod file;
mod gate;
mod last_valid;
mod loosening;
mod managed;
mod native;
pub mod pause;
mod protection;
pub mod vaults;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use builtin::Anchors;
pub use file::{Declared, MemoryKeys, PathPattern, PolicyError, PolicyFile, VaultKeys};
pub use gate::{Gate, MAX_GATE_TIMEOUT};
pub use last_valid::check as check_last_valid;
pub use managed::ownership_fault;
pub use native::HostPatterns;
use protection::Rules;
pub use protection::{Prefilter, Protection};

use crate::journal::Retention;
use crate::policy::allowance::Allowances;
use crate::policy::entries::TrustedEntries;
use crate::repo::project::{POLICY_FILE, Project};
use crate::storage::dirs::Dirs;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Managed,
    Personal,
    Project,
}

#[derive(Debug)]
pub struct Policy {
    pub anchors: Anchors,
    layers: Vec<Rules>,
    gates: Vec<(Layer, Gate)>,
    /// Read on first use: most calls need no exception.
    trusted_entries: OnceCell<TrustedEntries>,
    allowances: OnceCell<Allowances>,
    pub team_keys: Vec<String>,
    pub retention: Retention,
    pub memory: MemoryKeys,
    /// The manifest.
    pub secrets: BTreeMap<String, Declared>,
    pub vault: VaultKeys,
    /// A search is blocked when it reaches a secret, whatever it would print.
    pub strict: bool,
    /// For the person: a file is invalid and its last valid version is in force, or it does not count in full.
    pub warnings: Vec<String>,
}

impl Layer {
    pub fn name(self) -> &'static str {
        match self {
            Layer::Managed => "managed",
            Layer::Personal => "personal",
            Layer::Project => "project",
        }
    }
}

/// Where each layer's file would be. A linked work tree also obeys its main checkout's file.
pub fn files(dirs: &Dirs, project: &Project) -> Vec<(Layer, PathBuf)> {
    let mut files = vec![
        (Layer::Managed, dirs.managed_policy.clone()),
        (Layer::Personal, dirs.personal_policy()),
    ];
    files.extend(
        [&project.root, project.main_root()]
            .map(|root: &Path| (Layer::Project, root.join(POLICY_FILE))),
    );
    files.dedup();
    files
}

impl Policy {
    pub fn load(dirs: &Dirs, project: &Project) -> Result<Self, PolicyError> {
        let mut policy = Self {
            anchors: Anchors::new(dirs, project),
            layers: Vec::new(),
            gates: Vec::new(),
            trusted_entries: OnceCell::new(),
            allowances: OnceCell::new(),
            team_keys: Vec::new(),
            retention: Retention::default(),
            memory: MemoryKeys::default(),
            secrets: BTreeMap::new(),
            vault: VaultKeys::default(),
            strict: false,
            warnings: Vec::new(),
        };
        let (mut megabytes, mut days) = (None, None);
        for (layer, path) in files(dirs, project) {
            let Some((mut file, warning)) = last_valid::load(dirs, &path)? else {
                continue;
            };
            if layer == Layer::Managed {
                let fault = ownership_fault(&path);
                // The last valid copy lies in the person's home, so it does not speak for root either.
                if fault.is_some() || warning.is_some() {
                    managed::keep_only_restrictions(&mut file);
                }
                policy
                    .warnings
                    .extend(fault.map(|fault| format!("{fault}.")));
            }
            policy.warnings.extend(warning);
            policy.strict |= file.paths.strict;
            policy.layers.push(Rules::new(layer, file.paths));
            policy
                .gates
                .extend(file.gates.into_iter().map(|gate| (layer, gate)));
            let memory = file.memory.unwrap_or_default();
            if layer == Layer::Project && path.parent() == Some(&project.root) {
                (policy.secrets, policy.vault) = (file.secrets, file.vault);
            }
            if layer != Layer::Project {
                policy.memory.require_signers |= memory.require_signers;
                policy.memory.owner_emails.extend(memory.owner_emails);
                policy.memory.allow.extend(memory.allow);
                if policy.memory.review_command.is_empty() {
                    policy.memory.review_command = memory.review_command;
                }
                policy
                    .team_keys
                    .extend(file.trust.unwrap_or_default().team_keys);
                // The managed layer comes first, and wins.
                let journal = file.journal.unwrap_or_default();
                (megabytes, days) = (
                    megabytes.or(journal.max_megabytes),
                    days.or(journal.keep_days),
                );
            }
        }
        policy.retention.megabytes = megabytes.map_or(policy.retention.megabytes, u64::from);
        policy.retention.days = days.map_or(policy.retention.days, u64::from);
        Ok(policy)
    }
}
