//! Lets a call show the values of a file whose protection the person has lifted.

use std::path::Path;

use hookward_analysis::content::detect::Detector;
use hookward_analysis::disk::LastLink;
use hookward_analysis::effect::Effect;

use crate::hosts::ToolCall;
use crate::policy::context::Context;
use crate::sources::Secrets;

/// Programs that only print parts of the files that they are given.
const VIEWERS: &str = "cat head tail grep rg sed nl cut";

/// If the call, started in `cwd`, shows only files that the person has allowed, returns a detector
/// that passes over those files' own values.
pub fn detector(
    context: &Context,
    secrets: &Secrets,
    call: &ToolCall,
    cwd: &Path,
) -> Option<Detector> {
    let Context { policy, disk, .. } = context;
    if !policy.has_exceptions() {
        return None;
    }
    // A call that cannot be analysed is not known to show only those.
    let Ok(effects) = call.effects(context, cwd) else {
        return None;
    };
    let mut shown = Vec::new();
    for effect in effects {
        match effect {
            Effect::File(file) => {
                shown.push(disk.resolve(file.path.with_placeholders(), LastLink::Follow))
            }
            Effect::Run(command) if command.is_one_of(VIEWERS) => {}
            _ => return None,
        }
    }
    if shown.is_empty() || !shown.iter().all(|path| policy.is_excepted(path)) {
        return None;
    }
    let is_lifted =
        |file: &Path| policy.is_excepted(file) && shown.iter().any(|path| file.starts_with(path));
    Some(secrets.detector_for_lifted(is_lifted))
}
