//! Checks that a host's sandbox lets `hookward run` reach the vault's socket.

use hookward_core::hosts::Host;
use hookward_core::hosts::layers::Layer;
use hookward_core::hosts::paths::HostPaths;
use hookward_core::hosts::setup::SocketAccess;

use super::Check;

/// Returns the check, or `None` if the person has no vault.
pub fn check(paths: &HostPaths, layers: &[Layer], host: Host) -> Option<Check> {
    if !paths.dirs.data_dir().join("vaults").is_dir() {
        return None;
    }
    let title = host.title();
    Some(match host.setup().socket_access(paths, layers) {
        SocketAccess::Allowed => {
            let finding = format!("Under {title}, `hookward run` can reach the guard.");
            Check::ok("vault", finding)
        }
        SocketAccess::Refused { advice } => {
            let finding = format!("{title}'s sandbox keeps `hookward run` from the guard.");
            Check::warning("vault", finding, advice)
        }
    })
}
