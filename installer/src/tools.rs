//! Registers the store's MCP server with the hosts.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hookward_core::hosts::Host;
use hookward_core::hosts::settings::{is_variable, server_arguments};

use crate::edit::{Addition, Plan, Purpose, Records, resolve};
use crate::git::{ensure_untracked, is_shared, keep_out_of_git, let_into_git};
use crate::hooks::Bins;
use crate::paths::{CLAUDE_LOCAL, CODEX_CONFIG, HostPaths, Scope};

const SERVER: &str = "hookward";
const CLAUDE_SERVERS: &str = ".mcp.json";

/// With its name in the checkout, if it lies there.
fn file(site: &HostPaths, scope: Scope, host: Host) -> (PathBuf, Option<&'static str>) {
    let dirs = &site.dirs;
    match (host, scope) {
        (Host::Claude, Scope::User) if dirs.claude_dir == dirs.home.join(".claude") => {
            (dirs.home.join(".claude.json"), None)
        }
        (Host::Claude, Scope::User) => (dirs.claude_dir.join(".claude.json"), None),
        (Host::Codex, Scope::User) => (site.codex_user_config(), None),
        (Host::Claude, _) => (site.in_checkout(CLAUDE_SERVERS), Some(CLAUDE_SERVERS)),
        (Host::Codex, _) => (site.in_checkout(CODEX_CONFIG), Some(CODEX_CONFIG)),
    }
}

pub fn add(
    plan: &mut Plan,
    site: &HostPaths,
    scope: Scope,
    host: Host,
    variable: Option<&str>,
) -> Result<()> {
    ensure!(
        scope != Scope::Managed,
        "a store is one person's, so --memory-tools does not go with --managed"
    );
    ensure!(
        variable.is_none_or(is_variable),
        "--passphrase-env takes a variable's name, in capitals"
    );
    let (file, name) = file(site, scope, host);
    match name {
        Some(name) if scope == Scope::Local => {
            ensure_untracked(site, name).and_then(|()| keep_out_of_git(plan, site, name, true))?
        }
        Some(name) => let_into_git(plan, site, name)?,
        None => {}
    }
    let table = if host == Host::Claude {
        "mcpServers"
    } else {
        "mcp_servers"
    };
    let present = &plan.file(&file)?.tree()[table][SERVER];
    ensure!(
        present.is_null()
            || present["args"][1]
                .as_str()
                .is_some_and(|line| line.starts_with(&server_arguments(None)[1])),
        "{} has a server of your own named {SERVER}, so nothing was changed. Rename or remove it first.",
        file.display()
    );
    let mut entry = vec![
        Addition::forced(&[table, SERVER, "command"], "sh"),
        Addition::forced(
            &[table, SERVER, "args"],
            server_arguments(variable).to_vec(),
        ),
    ];
    // Codex hands a server only the variables that are listed.
    entry.extend(
        variable
            .filter(|_| host == Host::Codex)
            .map(|name| Addition::item(&[table, SERVER, "env_vars"], name)),
    );
    plan.file(&file)?.set(Purpose::Tools, entry)?;
    if host == Host::Claude && scope.is_repository() {
        plan.file(&site.in_checkout(CLAUDE_LOCAL))?.set(
            Purpose::Tools,
            vec![Addition::item(&["enabledMcpjsonServers"], SERVER)],
        )?;
    }
    Ok(())
}

/// Opens only the files that the installer has edited.
pub fn remove(plan: &mut Plan, site: &HostPaths, scope: Scope, host: Host) -> Result<()> {
    let (file, _) = file(site, scope, host);
    let approval =
        (host == Host::Claude && scope.is_repository()).then(|| site.in_checkout(CLAUDE_LOCAL));
    for file in [file]
        .into_iter()
        .chain(approval)
        .filter(|_| scope != Scope::Managed)
    {
        let is_edited = Records::of(site, Bins::Personal)
            .load(&resolve(&file))?
            .is_some();
        if is_edited && !(scope == Scope::Local && is_shared(&site.project, &file)?) {
            plan.file(&file)?.set(Purpose::Tools, Vec::new())?;
            if file.ends_with(CLAUDE_SERVERS) {
                let_into_git(plan, site, CLAUDE_SERVERS)?;
            }
        }
    }
    Ok(())
}
