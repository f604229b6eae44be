//! Everything around a call that its judgement depends on.

use std::path::Path;

use hookward_analysis::limits::{Error, Result};

use crate::hosts::Host;
use crate::journal::Journal;
use crate::policy::Policy;
use crate::repo::Disk;
use crate::repo::project::Project;
use crate::storage::dirs::Dirs;

pub struct Context {
    pub host: Host,
    pub dirs: Dirs,
    pub project: Project,
    pub policy: Policy,
    pub disk: Disk,
}

impl Context {
    pub fn load(host: Host, dirs: Dirs, project: Project) -> Result<Self> {
        let policy =
            Policy::load(&dirs, &project).map_err(|error| Error::setup("invalid-policy", error))?;
        Ok(Self {
            host,
            disk: Disk::new(&dirs.home),
            dirs,
            project,
            policy,
        })
    }

    /// Loads the context again. Analysing a call spends its budgets, so each analysis needs its own.
    pub fn reload(&self) -> Result<Self> {
        Self::load(self.host, self.dirs.clone(), self.project.clone())
    }

    pub fn display(&self, path: &Path) -> String {
        hookward_support::text::short_path(path, &self.project.root, &self.dirs.home)
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal {
            dirs: &self.dirs,
            retention: Some(self.policy.retention),
        }
    }
}
