//! The repository and the disk around it: git's files, ignore rules, links and walks.

pub mod config;
mod disk;
mod found;
pub mod git;
mod git_index;
mod ignore;
mod ignore_files;
mod presence;
pub mod project;
mod selection;
pub mod walk;

pub use disk::Disk;
pub use found::{Found, Kind, is_dependency_folder};
pub use git_index::Tracking;
pub use ignore::PatternList;
pub use ignore_files::{IgnoreMatch, IgnoreRules};
pub use presence::Presence;
pub use selection::{Applies, Filter, FilterStyle, Ignored, Selection, Tracked};

/// The path of a `file:` URL.
pub fn file_url_path(url: &str) -> Option<String> {
    let rest = url
        .get(..5)
        .filter(|scheme| scheme.eq_ignore_ascii_case("file:"))
        .map(|_| &url[5..])?;
    let path = rest
        .strip_prefix("//")
        .map_or(rest, |rest| rest.strip_prefix("localhost").unwrap_or(rest));
    Some(
        percent_encoding::percent_decode_str(path.split(['?', '#']).next()?)
            .decode_utf8_lossy()
            .into_owned(),
    )
}
