//! What loosens the rules or runs a program. A project's entries count only once they are signed.

use std::path::Path;

use hookward_support::glob;

use super::protection::{Patterns, Rules};
use super::{Gate, Layer, Policy};
use crate::policy::allowance::Allowances;
use crate::policy::entries::{Entry, TrustedEntries};

impl Policy {
    pub fn trusted_entries(&self) -> &TrustedEntries {
        self.trusted_entries.get_or_init(|| {
            TrustedEntries::load(&self.anchors.dirs, &self.anchors.project, &self.team_keys)
        })
    }

    pub fn is_excepted(&self, path: &Path) -> bool {
        let allowances = self
            .allowances
            .get_or_init(|| Allowances::of(&self.anchors.dirs, self.anchors.project.main_root()));
        // Signatures are checked only for a path that they could matter to.
        let excepts = |rules: &Rules| {
            self.covers(rules.layer, &rules.except, path, false)
                && (rules.layer != Layer::Project
                    || self.covers(rules.layer, self.trusted_except(rules), path, false))
        };
        allowances.covers(path) || self.layers.iter().any(excepts)
    }

    fn trusted_except<'r>(&self, rules: &'r Rules) -> &'r Patterns {
        rules.trusted_except.get_or_init(|| {
            let written = &rules.written.except;
            let counts = |index: &usize| {
                Entry::except(written, *index)
                    .is_none_or(|entry| self.trusted_entries().covers(&entry))
            };
            Patterns::new(
                &(0..written.len())
                    .filter(counts)
                    .map(|index| written[index].clone())
                    .collect::<Vec<_>>(),
                false,
            )
        })
    }

    fn counts(&self, (layer, gate): &(Layer, Gate)) -> bool {
        *layer != Layer::Project || self.trusted_entries().covers(&Entry::Gate(gate))
    }

    /// The gates for a teammate of this name, or for the main agent.
    pub fn gates_for(&self, teammate: Option<&String>) -> Vec<&Gate> {
        let applies = |gate: &Gate| match teammate {
            Some(name) => {
                gate.teammates.is_empty()
                    || gate
                        .teammates
                        .iter()
                        .any(|pattern| glob::matches(pattern, name))
            }
            None => gate.on_stop,
        };
        self.gates
            .iter()
            .filter(|each| applies(&each.1) && self.counts(each))
            .map(|(_, gate)| gate)
            .collect()
    }

    /// The titles of the project's entries that do not count.
    pub fn untrusted(&self) -> Vec<String> {
        let lists = self
            .layers
            .iter()
            .filter(|rules| rules.layer == Layer::Project)
            .map(|rules| &rules.written.except);
        let excepts =
            lists.flat_map(|list| (0..list.len()).filter_map(|index| Entry::except(list, index)));
        let gates = self
            .gates
            .iter()
            .filter(|each| !self.counts(each))
            .map(|(_, gate)| Entry::Gate(gate));
        excepts
            .filter(|entry| !self.trusted_entries().covers(entry))
            .chain(gates)
            .map(|entry| entry.title())
            .collect()
    }
}
