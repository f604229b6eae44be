//! What Claude Code's settings say of its memory.

use std::path::PathBuf;

use path_clean::PathClean;
use serde_json::Value;

use crate::repo::project::Project;
use crate::storage;
use crate::storage::dirs::Dirs;

/// Claude Code cuts a longer name for a project's folder, and adds a hash.
const MAX_FOLDER_NAME_LENGTH: usize = 200;

/// Where Claude Code keeps this project's notes unless it is told otherwise.
pub fn default_memory_folder(dirs: &Dirs, project: &Project) -> PathBuf {
    let name = project_folder_name(&project.main_root().to_string_lossy());
    dirs.claude_dir.join("projects").join(name).join("memory")
}

/// Claude Code counts in UTF-16 units, so an emoji becomes two dashes.
fn project_folder_name(path: &str) -> String {
    let (mut name, mut hash) = (String::new(), 0_i32);
    for unit in path.encode_utf16() {
        name.push(
            char::from_u32(unit.into())
                .filter(char::is_ascii_alphanumeric)
                .unwrap_or('-'),
        );
        hash = hash.wrapping_mul(31).wrapping_add(unit.into());
    }
    if name.len() <= MAX_FOLDER_NAME_LENGTH {
        return name;
    }
    format!(
        "{}-{}",
        &name[..MAX_FOLDER_NAME_LENGTH],
        base36(hash.unsigned_abs())
    )
}

fn base36(number: u32) -> String {
    let mut digits = if number < 36 {
        String::new()
    } else {
        base36(number / 36)
    };
    digits.extend(char::from_digit(number % 36, 36));
    digits
}

/// Each settings file that sets `autoMemoryDirectory`, with that folder.
pub fn memory_folders(dirs: &Dirs, project: &Project) -> Vec<(PathBuf, PathBuf)> {
    let mut folders = vec![project.start.as_path(), &project.root, project.main_root()];
    folders.dedup();
    let in_project = folders.iter().flat_map(|folder| {
        [".claude/settings.json", ".claude/settings.local.json"].map(|name| folder.join(name))
    });
    let configured = |file: PathBuf| {
        // Claude Code takes nothing from a file that it cannot read or parse, but it puts up with an invalid byte.
        let Ok(bytes) = storage::read(&file, 64 << 20) else {
            return None;
        };
        let text = hookward_support::text::decode(&bytes).text;
        // The key may be spelled with escapes.
        if !text.contains("autoMemoryDirectory") && !text.contains("\\u") {
            return None;
        }
        let Ok(settings) = serde_json::from_str::<Value>(&text) else {
            return None;
        };
        let written = settings["autoMemoryDirectory"].as_str()?;
        let folder = written
            .strip_prefix("~/")
            .map_or_else(|| written.into(), |rest| dirs.home.join(rest));
        folder.is_absolute().then(|| (file, folder.clean()))
    };
    [dirs.claude_dir.join("settings.json")]
        .into_iter()
        .chain(in_project)
        .filter_map(configured)
        .collect()
}

/// The arguments for `sh` that start the store's MCP server. They name no machine's path, so they can be committed.
pub fn server_arguments(passphrase_variable: Option<&str>) -> [String; 2] {
    let flag = passphrase_variable
        .map(|name| format!(" --passphrase-env {name}"))
        .unwrap_or_default();
    [
        "-c".into(),
        format!(
            "exec \"$HOME/{}/hookward\" mcp{flag}",
            crate::storage::dirs::BIN_DIR
        ),
    ]
}

pub fn is_variable(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Whether a server's entry is just what the installer writes.
pub fn is_own_server(entry: &Value) -> bool {
    let variable = entry["args"][1]
        .as_str()
        .and_then(|line| line.rsplit(' ').next())
        .filter(|name| is_variable(name));
    let has_more = ["env", "cwd", "url"]
        .iter()
        .any(|key| entry.get(key).is_some());
    entry["command"] == "sh"
        && entry["args"] == Value::from(server_arguments(variable).to_vec())
        && !has_more
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected names are those that Claude Code gave these folders.
    #[test]
    fn a_projects_folder_is_named_as_claude_code_names_it() {
        assert_eq!(project_folder_name("/tmp/a\u{1f600}e\u{301}"), "-tmp-a--e-");
        let long = format!("/tmp/memr/cc/{}\u{1f600}e\u{301}_y", "x".repeat(230));
        assert_eq!(
            project_folder_name(&long),
            format!("-tmp-memr-cc-{}-g247k3", "x".repeat(187))
        );
        assert_eq!(project_folder_name(&"x".repeat(200)), "x".repeat(200));
    }
}
