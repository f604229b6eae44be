//! Keeps this machine's card, and what git needs to sign and verify by hand, current.

use anyhow::{Context, Result};
use hookward_analysis::content::detect::Detector;
use hookward_core::notes::layout::FILE_BYTES;
use hookward_core::notes::personal::Owner;
use hookward_core::notes::signers;
use hookward_core::notes::signers::SignerProfile;
use hookward_core::storage;
use hookward_core::storage::{set_aside_command, ssh};

use super::Run;

/// Sync commits the entries that may be shared; `git add` must not take the others.
const EXCLUDED: &str = "/quarantine/";

impl Run<'_> {
    pub(super) fn update_card(&mut self) -> Result<()> {
        let mut card = SignerProfile {
            key: self.signer.public(),
            ..Owner::card(self.memory.context)
        };
        // A scheduled sync has fewer variables than the person's shell, and a laptop's host name changes. The shared
        // copy is not asked, since anyone who can push can change it.
        let earlier = self.state.card.take().unwrap_or_else(|| SignerProfile {
            name: signers::machine_name(),
            ..SignerProfile::default()
        });
        card.name = earlier.name;
        card.emails.extend(self.git.setting("user.email"));
        for (now, before) in [
            (&mut card.emails, earlier.emails),
            (&mut card.handles, earlier.handles),
        ] {
            now.extend(before);
            now.sort();
            now.dedup();
        }
        card.allow
            .retain(|allowed| Detector::default().find(allowed.as_bytes()).is_empty());
        if self.obstacle(&card.path()).is_none() {
            storage::write_if_other(
                &self.memory.root.join(card.path()),
                &storage::versioned_json(&card)?,
            )?;
        }
        self.state.card = Some(card);
        Ok(())
    }

    pub(super) fn equip_git(&self) -> Result<()> {
        let (signers, root) = (&self.memory.signers, &self.memory.root);
        self.signer.export_for_git(&self.memory.context.dirs)?;
        let keys = signers
            .keys([self.signer.public()])
            .into_iter()
            .filter(|key| signers.counts(key));
        let allowed: String = keys
            .map(|key| format!("* namespaces=\"git\" {}\n", ssh::public_line(&key)))
            .collect();
        storage::write_if_other(&root.join(".git/allowed-signers"), allowed.as_bytes())?;
        let exclude = root.join(".git/info/exclude");
        let unreadable = || {
            format!(
                "cannot read .git/info/exclude; run `{}`",
                set_aside_command(&exclude)
            )
        };
        let old = storage::if_present(storage::read(&exclude, FILE_BYTES))
            .with_context(unreadable)?
            .unwrap_or_default();
        if !hookward_support::text::decode(&old)
            .text
            .lines()
            .any(|line| line == EXCLUDED)
        {
            storage::write_private(
                &exclude,
                &[&old, format!("\n{EXCLUDED}\n").as_bytes()].concat(),
            )?;
        }
        Ok(())
    }
}
