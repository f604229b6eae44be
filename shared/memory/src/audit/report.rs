//! Writes an audit as Markdown.

use hookward_core::notes::{dates, signers};
use hookward_support::text::printable;

use super::{Audit, Category, Finding};
use crate::Memory;

const SECTIONS: [(Category, &str); 5] = [
    (Category::Flagged, "Validator Findings"),
    (Category::Stale, "Stale"),
    (Category::Duplicate, "Duplicate Suspects"),
    (Category::BrokenRef, "Broken References"),
    (Category::Unused, "Unused"),
];

impl Memory<'_> {
    /// Returns a finding's line in the report. The path is in a code span that it cannot end.
    pub(super) fn audit_line(&self, finding: &Finding) -> String {
        let path = self.checker.display(&finding.path).replace('`', "'");
        let line = format!("- `{path}`: {}", printable(&finding.reason));
        self.checker.redacted(line.as_bytes())
    }

    /// Returns the report: a table of counts, and then one section for each category.
    pub fn audit_report(&self, audit: &Audit) -> String {
        let (today, host) = (dates::today(), signers::machine_name());
        let mut table = format!(
            "# Memory audit {today}\n\nHost: {host}\n\n| Section | Findings |\n|---|---|\n"
        );
        let mut sections = String::new();
        for (number, (category, title)) in (1..).zip(SECTIONS) {
            let findings: Vec<_> = audit
                .findings
                .iter()
                .filter(|finding| finding.category == category)
                .collect();
            table += &format!("| {title} | {} |\n", findings.len());
            sections += &format!("\n## {number}. {title}\n\n");
            if findings.is_empty() {
                sections += "(none)\n";
            }
            for finding in findings {
                sections += &self.audit_line(finding);
                sections += if finding.new { " (new)\n" } else { "\n" };
            }
            for (_, reason) in audit
                .skipped
                .iter()
                .filter(|(skipped, _)| *skipped == category)
            {
                sections += &format!("\nSkipped: {reason}.\n");
            }
        }
        let action = if audit.findings.is_empty() {
            "None."
        } else {
            "Go through the findings with `hookward memory review`."
        };
        format!("{table}{sections}\n## Suggested actions\n\n{action}\n")
    }
}
