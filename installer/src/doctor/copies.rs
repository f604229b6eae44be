//! Are the installed programs there, current, and out of other people's reach?

use super::Check;
use crate::binaries::{self, VERSION};
use crate::paths::{HostPaths, Scope};

pub fn check(site: &HostPaths, scope: Scope) -> Vec<Check> {
    let folder = site.bin_dir(scope.bins());
    let reinstall = format!("Run `{}`.", scope.install_command());
    let problem = |name| {
        let copy = folder.join(name);
        let fault = |what: &str| {
            Some(Check::fault(
                "programs",
                format!("{} {what}.", copy.display()),
                &reinstall,
            ))
        };
        let warning = |what: &str, fix| {
            Some(Check::warning(
                "programs",
                format!("{} {what}.", copy.display()),
                fix,
            ))
        };
        let ours = binaries::own_version();
        match binaries::version_of(&copy) {
            None if !copy.exists() => fault("is missing"),
            None => fault("does not run, or is not Hookward's"),
            Some(version) if version < ours => fault(&format!(
                "is stale: version {version}, where this is {ours}"
            )),
            _ if binaries::writable_by_others(&copy) || binaries::writable_by_others(&folder) => {
                fault("can be replaced by other users")
            }
            Some(version) if version > ours => warning(
                &format!("is version {version}, newer than this hookward"),
                "Upgrade the hookward on your PATH.",
            ),
            _ => match binaries::source_of(name) {
                Ok(source) if source.exists() && !binaries::same_bytes(&source, &copy) => {
                    fault(&format!(
                        "is stale or was altered: it differs from {}",
                        source.display()
                    ))
                }
                Ok(_) => None,
                Err(error) => fault(&format!(
                    "cannot be compared with this hookward's copy ({error})"
                )),
            },
        }
    };
    let problems: Vec<_> = binaries::names().into_iter().filter_map(problem).collect();
    if problems.is_empty() {
        return vec![Check::ok(
            "programs",
            format!("{} holds version {VERSION}.", folder.display()),
        )];
    }
    problems
}
