//! Everything around a call that its judgement depends on.

use std::path::Path;

use crate::client::Host;
use crate::journal::Journal;
use crate::limits::{Fault, Result};
use crate::paths::Disk;
use crate::places::Places;
use crate::policy::Policy;
use crate::project::Project;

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
        crate::text::short_path(path, &self.project.root, &self.places.home)
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal {
            places: &self.places,
            retention: Some(self.policy.retention),
        }
    }
}
