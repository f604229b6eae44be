//! Which host a call comes from. What each one sends and accepts is in `host`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Claude,
    Codex,
}

impl Host {
    pub const ALL: [Host; 2] = [Host::Claude, Host::Codex];

    /// The value of `--host`.
    pub fn flag(self) -> &'static str {
        match self {
            Host::Claude => "claude",
            Host::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Host::Claude => "Claude Code",
            Host::Codex => "Codex",
        }
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(flag: &str) -> Result<Self, String> {
        Host::ALL
            .into_iter()
            .find(|host| host.flag() == flag)
            .ok_or_else(|| "the host is claude or codex".to_owned())
    }
}
