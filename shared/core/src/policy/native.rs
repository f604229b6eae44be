//! Translates the policy into globs for the hosts' own deny and sandbox rules.

use hookward_policy::{Class, PATH_RULES};

use super::{PathPattern, Policy};

/// The guarded paths as globs. Each starts with `~/`, `./` (the project's root), `/` or `**/` (any
/// depth).
#[derive(Debug, Default)]
pub struct HostPatterns {
    /// The paths that may be neither read nor changed.
    pub secret: Vec<String>,
    /// The paths that may not be changed.
    pub read_only: Vec<String>,
}

impl Policy {
    /// Returns the rules that a path's name alone decides, since a host can neither look into a
    /// file nor make an exception.
    pub fn host_patterns(&self) -> HostPatterns {
        let mut patterns = HostPatterns::default();
        for rule in PATH_RULES {
            let list = if rule.class == Class::Secret {
                &mut patterns.secret
            } else {
                &mut patterns.read_only
            };
            list.extend(rule.native.split_whitespace().map(str::to_owned));
        }
        for rules in &self.layers {
            let written = &rules.written;
            patterns
                .secret
                .extend(written.secret.iter().filter_map(host_glob));
            patterns
                .read_only
                .extend(written.read_only.iter().filter_map(host_glob));
        }
        patterns
    }
}

/// Translates one pattern. Returns `None` for a `!` pattern, which a host cannot express.
fn host_glob(PathPattern(pattern): &PathPattern) -> Option<String> {
    if pattern.starts_with('!') {
        return None;
    }
    let body = pattern.trim_end_matches('/');
    let start = if body.starts_with("~/") || body.starts_with("**/") {
        ""
    } else if body.contains('/') {
        "./"
    } else {
        "**/"
    };
    let inside = if pattern.ends_with('/') { "/**" } else { "" };
    Some(format!("{start}{}{inside}", body.trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_anchored_as_its_pattern_is() {
        let glob = |pattern: &str| host_glob(&PathPattern(pattern.into()));
        assert_eq!(glob("*.csv").unwrap(), "**/*.csv");
        assert_eq!(glob("/data/").unwrap(), "./data/**");
        assert_eq!(glob("~/notes").unwrap(), "~/notes");
        assert_eq!(glob("!a"), None);
    }
}
