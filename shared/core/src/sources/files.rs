//! Lists the project's secret files without walking the tree on each call.
//!
//! A list of their names is kept with the change times of the shallowest folders. A call looks
//! again only at those that changed; the whole tree is walked when the list is ten minutes old.

use std::path::{Path, PathBuf};

use super::list::{Kind, List, encoded};
use super::search::Search;
use super::{Gap, cache};
use crate::policy::context::Context;

/// Returns the project's secret files and dotenv templates, the shallowest first. Those of the main
/// checkout are included, since a linked work tree often uses them.
pub fn of_project(context: &Context, cwd: &Path, gaps: &mut Vec<Gap>) -> Vec<(Kind, PathBuf)> {
    let (root, main_root) = (&context.project.root, context.project.main_root());
    let list = current_list(context, root);
    let mut paths = list.paths(context, root, gaps);
    let is_cwd_watched = cwd
        .strip_prefix(root)
        .is_ok_and(|inside| list.folders.contains_key(&encoded(inside)));
    if !is_cwd_watched {
        let mut in_cwd = List::default();
        Search::new(context, cwd, &mut in_cwd).run_in_root_only();
        // This folder may lie outside the project, so only the project's list reports gaps.
        paths.extend(in_cwd.paths(context, cwd, &mut Vec::new()));
    }
    if main_root != root {
        paths.extend(current_list(context, main_root).paths(context, main_root, gaps));
    }
    paths
}

/// Loads the cached list for `root`, updates it, and stores it again if it changed.
pub(super) fn current_list(context: &Context, root: &Path) -> List {
    let file = cache::file(context, root, "json");
    let patterns: Vec<_> = context.policy.secret_patterns().collect();
    let rules = patterns.join("\n");
    let (mut list, stale) = match cache::load::<List>(&file) {
        Some(list) if list.is_reusable(&rules) => {
            let stale = list.changed_folders(root);
            (list, stale)
        }
        _ => (List::new(rules), vec![String::new()]),
    };
    if !stale.is_empty() {
        let before = list.clone();
        Search::new(context, root, &mut list).run(stale);
        if list != before {
            cache::store(&file, &list);
        }
    }
    list
}
