//! Runs the shell analyser on this machine's disk and environment, under the policy in force.

use std::path::Path;

use hookward_analysis::effect::Effect;
use hookward_analysis::limits::Result;
use hookward_analysis::shell::{self, SecretFiles};

use crate::policy::context::Context;

/// Returns what a bash or zsh command would do if it ran in `cwd`.
pub fn effects(context: &Context, command: &str, cwd: &Path) -> Result<Vec<Effect>> {
    shell::effects(&context.shell_session(SecretFiles::Read), command, cwd)
}
