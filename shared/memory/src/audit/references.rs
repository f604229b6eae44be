//! Links to notes that are gone, and paths of files that the project no longer has.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::SHARED;
use hookward_core::notes::links::Links;
use hookward_support::text::shortened;
use percent_encoding::percent_decode_str;

use super::{Category, Finding};
use crate::{Active, Memory};

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open)
        .skip(1)
        .filter_map(move |rest| Some(rest.split_once(close)?.0))
        .filter(|inside| !inside.contains('\n'))
}

fn slug(name: &str) -> String {
    name.trim_end_matches(".md")
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// Clearly so: its top folder is there, and it is not.
fn is_missing(checkout: &Path, cited: &str) -> bool {
    let path = cited.split(':').next().unwrap_or(cited);
    let is_plain = path
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c))
        && !path.contains("..");
    let top = path
        .split_once('/')
        .map(|(top, _)| top)
        .filter(|top| !top.is_empty());
    is_plain
        && layout::split(path).1.contains('.')
        && top.is_some_and(|top| checkout.join(top).is_dir())
        && !checkout.join(path).exists()
}

pub fn broken(memory: &Memory, notes: &[Active]) -> Result<Vec<Finding>> {
    let links = Links::load(&memory.context.dirs)?;
    let mut known = HashSet::new();
    for active in notes {
        let (folder, file) = layout::split(&active.path);
        known.extend(
            [file, active.note.get("name").unwrap_or(file)].map(|name| (folder, slug(name))),
        );
    }
    let mut found = Vec::new();
    for active in notes {
        let (folder, body) = (layout::split(&active.path).0, &active.note.body);
        let prose: String = body.split('`').step_by(2).collect();
        let by_name = between(&prose, "[[", "]]")
            .map(|link| link.split(['|', '#']).next().unwrap_or(link).to_owned());
        let by_file = between(&prose, "](", ")").filter(|target| {
            layout::is_markdown(target) && !target.trim_start_matches("./").contains('/')
        });
        let targets = by_name.chain(
            by_file.map(|target| percent_decode_str(target).decode_utf8_lossy().into_owned()),
        );
        let mut gone: BTreeSet<_> = targets
            .filter(|name| {
                ![folder, SHARED]
                    .iter()
                    .any(|at| known.contains(&(*at, slug(name))))
            })
            .collect();
        if let Some((checkout, _)) = links.projects.iter().find(|(_, linked)| *linked == folder) {
            gone.extend(
                body.split('`')
                    .skip(1)
                    .step_by(2)
                    .filter(|cited| is_missing(checkout, cited))
                    .map(str::to_owned),
            );
        }
        let named: Vec<_> = gone
            .iter()
            .take(5)
            .map(|name| format!("`{}`", shortened(name, 80)))
            .collect();
        found.extend((!gone.is_empty()).then(|| {
            Finding::on(
                active,
                Category::BrokenRef,
                format!("it refers to what is gone: {}", named.join(", ")),
            )
        }));
    }
    Ok(found)
}
