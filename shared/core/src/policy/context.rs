//! Everything around a call that its judgement depends on.

use std::path::Path;

use hookward_analysis::limits::{Fault, Result};

use crate::decision::host_id::Host;
use crate::journal::Journal;
use crate::policy::Policy;
use crate::repo::Disk;
use crate::repo::project::Project;
use crate::storage::dirs::Places;

pub struct Context {
    pub host: Host,
    pub places: Places,
    pub project: Project,
    pub policy: Policy,
    pub disk: Disk,
}

impl Context {
    pub fn load(host: Host, places: Places, project: Project) -> Result<Self> {
        let policy = Policy::load(&places, &project)
            .map_err(|error| Fault::setup("invalid-policy", error))?;
        Ok(Self {
            host,
            disk: Disk::new(&places.home),
            places,
            project,
            policy,
        })
    }

    pub fn shown(&self, path: &Path) -> String {
        hookward_support::text::short_path(path, &self.project.root, &self.places.home)
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal {
            places: &self.places,
            retention: Some(self.policy.retention),
        }
    }
}
