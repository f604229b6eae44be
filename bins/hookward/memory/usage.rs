//! Asks the journal which notes agents have read, for the audit.

use std::collections::HashSet;

use anyhow::Result;
use hookward_memory::Memory;
use hookward_memory::audit::{Audit, Limits, Usage};
use hookward_store::journal_index::{Filter, Index};
use hookward_sys::fs::canonicalize;

/// Audits the repository, with this machine's journal as the record of what was read.
pub fn audit(memory: &Memory, limits: &Limits) -> Result<Audit> {
    memory.audit(limits, &usage_since(memory, limits.unused_since())?)
}

fn usage_since(memory: &Memory, seconds: u64) -> Result<Usage> {
    let index = Index::open(&memory.context.dirs)?;
    let passed_calls = |path, limit| Filter {
        since: Some(seconds * 1000),
        verdict: Some("pass".into()),
        path,
        limit,
        ..Filter::default()
    };
    let mut has_calls = false;
    index.each(&passed_calls(None, Some(1)), &mut |_| {
        has_calls = true;
        Ok(())
    })?;
    if !has_calls {
        return Ok(Usage::Unknown);
    }
    let mut read = HashSet::new();
    // A call may name the clone through a link, or by its real path.
    for root in [memory.root.clone(), canonicalize(&memory.root)?] {
        let root = root.to_string_lossy().into_owned();
        index.each(&passed_calls(Some(root.clone()), None), &mut |record| {
            for access in &record.entry.paths {
                if access.effect == "read"
                    && let Some(path) = access.path.strip_prefix(&root)
                {
                    read.insert(path.trim_start_matches('/').to_owned());
                }
            }
            Ok(())
        })?;
    }
    Ok(Usage::Read(read))
}
