//! Finds the secrets in one call's output, and makes the redacted copy.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use hookward_analysis::content::detect::{Detector, Finding};
use hookward_analysis::content::redact;
use hookward_analysis::disk::LastLink;
use hookward_analysis::limits::{Error, JUDGED_FILE_BYTES, Result};
use hookward_policy::Class;

use super::{is_paused, lifted, saved};
use crate::hosts::{Event, Output, ToolCall};
use crate::policy::Location;
use crate::policy::context::Context;
use crate::sources::Secrets;
use crate::sources::accepted::Accepted;
use crate::storage;

/// An error that shares this many bytes in a row with a secret file has quoted it.
const MIN_QUOTED_BYTES: usize = 16;

/// The search for secrets in the outputs of one event.
pub struct Inspector<'a> {
    context: &'a Context,
    cwd: PathBuf,
    pub secrets: Secrets,
    detector: Detector,
}

impl<'a> Inspector<'a> {
    /// Reads the secrets that are known in the event's folder.
    pub fn new(context: &'a Context, event: &Event) -> Self {
        let cwd = event.folder(context);
        let secrets = Secrets::read(context, &cwd);
        Self {
            context,
            cwd,
            detector: Accepted::of(&context.project.root).applied_to(secrets.detector()),
            secrets,
        }
    }

    /// Returns what the output holds, and the output without it. A saved copy is redacted in place.
    pub fn redact(&self, call: &ToolCall, output: &Output) -> Result<(BTreeSet<String>, Output)> {
        let (mut secrets, mut redacted) = redact_output(&self.detector, output);
        let saved_file = self
            .context
            .host
            .protocol()
            .saved_output(call, output)
            .filter(|_| !is_paused(self.context));
        if secrets.is_empty() && saved_file.is_none() {
            return Ok((secrets, redacted));
        }
        let started_in = call.started_in(&self.cwd);
        let lifted = lifted::detector(self.context, &self.secrets, call, &started_in);
        if let Some(detector) = &lifted {
            (secrets, redacted) = redact_output(detector, output);
        }
        if let Some(file) = saved_file {
            let detector = lifted.as_ref().unwrap_or(&self.detector);
            secrets.extend(saved::redact(self.context, detector, file)?);
        }
        Ok((secrets, redacted))
    }

    /// Describes the secret file that was named as a script, if the output quotes it.
    ///
    /// Workflow parses its script before any hook is called, and its error quotes part of a line.
    /// A value that is cut short is not recognised, so the error is compared with the file.
    pub fn quoted_script(&self, call: &ToolCall, output: &Output) -> Result<Option<String>> {
        let Context { policy, disk, .. } = self.context;
        let Some(script) = call.script_file(self.context, &self.cwd) else {
            return Ok(None);
        };
        let script = disk.resolve(&script, LastLink::Follow);
        if !script.is_file()
            || policy
                .protection(disk, &script, Class::Secret, Location::OnDisk)
                .is_none()
        {
            return Ok(None);
        }
        let shown = self.context.display(&script);
        let content = storage::read(&script, JUDGED_FILE_BYTES).map_err(|error| {
            Error::input(format!(
                "the secret file {shown} was named as a script: {error}"
            ))
        })?;
        let error = output.text();
        let pieces: HashSet<_> = error.as_bytes().windows(MIN_QUOTED_BYTES).collect();
        let is_quoted = content
            .windows(MIN_QUOTED_BYTES)
            .any(|piece| pieces.contains(piece));
        Ok(is_quoted.then(|| format!("a line of {shown}")))
    }
}

fn redact_output(detector: &Detector, output: &Output) -> (BTreeSet<String>, Output) {
    let mut secrets = BTreeSet::new();
    let redacted = output.with_strings_replaced(&mut |name, text| {
        let found = detector.find_under(name, text);
        record_findings(&mut secrets, &found).then(|| redact::replaced_text(text, &found))
    });
    (secrets, redacted)
}

/// Adds the findings that count, and says whether there is one.
pub fn record_findings(secrets: &mut BTreeSet<String>, found: &[Finding]) -> bool {
    secrets.extend(
        found
            .iter()
            .filter(|finding| finding.is_actionable())
            .map(|finding| finding.what.clone()),
    );
    found.iter().any(Finding::is_actionable)
}
