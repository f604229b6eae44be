//! `hookward check`: is the policy valid, and does it mean what it says?

use std::io::Write;

use hookward_core::policy::{self, Layer, PolicyError, PolicyFile, builtin};
use hookward_core::repo::project::POLICY_FILE;
use hookward_core::sources::{self, Gap};
use hookward_support::text;
use hookward_support::text::printable_path;
use hookward_vault::manifest;
use serde_json::json;

use crate::Health;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookward check --json")]
pub struct Check {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Do not compare the secrets manifest with the vault, as in CI
    #[arg(long)]
    no_vault: bool,
}

impl Check {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, project) = crate::surroundings()?;
        let (mut valid, mut errors, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for (layer, path) in policy::files(&dirs, &project) {
            match PolicyFile::read(&path)
                .and_then(|text| text.map(|text| PolicyFile::parse(&path, &text)).transpose())
            {
                Ok(None) => {}
                Ok(Some(file)) => {
                    if layer == Layer::Project
                        && (file.journal.is_some() || file.trust.is_some() || file.memory.is_some())
                    {
                        let personal = printable_path(&dirs.personal_policy());
                        notes.push(format!(
                            "{}: [journal], [trust] and [memory] are ignored here. They count in {personal}.",
                            printable_path(&path)
                        ));
                    }
                    match (layer == Layer::Managed)
                        .then(|| policy::ownership_fault(&path))
                        .flatten()
                    {
                        Some(fault) => errors.push(fault),
                        None => valid.push((layer, path)),
                    }
                }
                Err(error) => errors.push(error),
            }
        }
        let broken = |example| PolicyError {
            file: "built-in".into(),
            line: None,
            message: format!("an example fails: {example}"),
            suggestion: None,
        };
        errors.extend(builtin::failing_examples().into_iter().map(broken));
        // Loading keeps a copy of each valid file, for the day that it turns invalid. Errors were gathered above.
        let context = match crate::context() {
            Ok(context) => Some(context),
            Err(_) if !errors.is_empty() => None,
            Err(error) => return Err(error),
        };
        for entry in context
            .iter()
            .flat_map(|context| context.policy.untrusted())
        {
            notes.push(format!(
                "{entry} is not trusted, and is ignored until you run `hookward trust`."
            ));
        }
        let (gaps, usual): (Vec<_>, Vec<_>) = context
            .iter()
            .flat_map(sources::gaps)
            .partition(Gap::needs_action);
        let warnings: Vec<_> = gaps.iter().map(|gap| format!("{gap}.")).collect();
        notes.extend(usual.iter().map(|gap| format!("{gap}.")));

        let mut secrets = None;
        if let Some(context) =
            context.filter(|context| !context.policy.secrets.is_empty() && !self.no_vault)
        {
            let manifest = manifest::compare(
                &context,
                &manifest::names_in(&crate::vault::Which::default().choice().existing(&context)?)?,
            );
            errors.extend(manifest.missing.iter().map(|name| PolicyError {
                file: project.root.join(POLICY_FILE),
                line: None,
                message: format!("the required secret {name} is missing from the vault"),
                suggestion: Some(format!("run `hookward vault set {name}`")),
            }));
            notes.extend(
                manifest
                    .absent_optional
                    .iter()
                    .map(|name| format!("The optional secret {name} is not in the vault.")),
            );
            secrets = Some(manifest);
        }

        let is_ok = errors.is_empty() && warnings.is_empty();
        if self.json {
            let files: Vec<_> = valid
                .iter()
                .map(|(layer, path)| json!({"layer": layer, "file": path.to_string_lossy()}))
                .collect();
            let report = json!({
                "version": 1, "ok": is_ok, "valid": files, "errors": errors, "warnings": warnings, "notes": notes,
                "secrets": secrets,
            });
            writeln!(out, "{}", text::json(&report)?)?;
        } else {
            valid.iter().try_for_each(|(layer, path)| {
                writeln!(
                    out,
                    "ok     {} ({} policy)",
                    printable_path(path),
                    layer.name()
                )
            })?;
            errors
                .iter()
                .try_for_each(|error| writeln!(out, "error  {error}"))?;
            warnings
                .iter()
                .try_for_each(|warning| writeln!(out, "warn   {warning}"))?;
            notes
                .iter()
                .try_for_each(|note| writeln!(out, "note   {note}"))?;
            if valid.is_empty() && errors.is_empty() {
                writeln!(
                    out,
                    "ok     There is no policy file; the built-in rules apply."
                )?;
            }
        }
        Ok(Health::good_if(is_ok))
    }
}
