//! Changes that do not weaken the hooks but that the person should hear of, once.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use hookward_support::text::{printable, shortened};
use hookward_support::{digest, text};
use hookward_sys::clock;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::baseline::{Baseline, Expected};
use super::layers::{self, Layer};
use crate::hosts::compare::Presence;
use crate::hosts::hooks::hooks_of;
use crate::hosts::paths::HostPaths;
use crate::hosts::{Host, compare, settings};
use crate::notes::links::Links;
use crate::policy::context::Context;
use crate::policy::{self, PolicyFile};
use crate::storage;

/// So many changes are told in one message. The rest wait for the next.
const MAX_TOLD: usize = 40;

pub struct Item {
    /// Names things, and quotes no command or value: those can hold secrets.
    text: String,
    /// Not taken as known just because it was there at the install.
    pub is_always_news: bool,
}

/// By a hash of their meaning.
type Items = BTreeMap<String, Item>;

fn add(items: &mut Items, mut meaning: Value, text: String, is_always_news: bool) {
    meaning.sort_all_objects();
    items.insert(
        digest::sha256_hex(meaning.to_string().as_bytes())[..24].to_owned(),
        Item {
            text,
            is_always_news,
        },
    );
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// `~/.claude.json` holds much else, and can be large.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaudeState {
    mcp_servers: Map<String, Value>,
    projects: BTreeMap<String, ClaudeState>,
}

/// What the hosts' settings hold now.
pub struct Present {
    pub own: Items,
    pub in_project: Items,
    /// A clause for each file that could hold such things but cannot be read.
    unreadable: Vec<String>,
}

/// A clause for each settings file in which new MCP servers would go unnoticed.
pub fn unreadable_settings(site: &HostPaths) -> Vec<String> {
    present(site).unreadable
}

/// Reads a file that lists Claude Code's MCP servers. An error never quotes the text, which holds tokens.
fn read_servers(file: &Path) -> io::Result<ClaudeState> {
    let Some(bytes) = storage::if_present(storage::read(file, 256 << 20))? else {
        return Ok(ClaudeState::default());
    };
    serde_json::from_str(&text::decode(&bytes).text).map_err(|error| {
        io::Error::other(format!(
            "it is not the JSON that is expected, at line {}",
            error.line()
        ))
    })
}

pub fn present(site: &HostPaths) -> Present {
    let (mut own, mut in_project) = (Items::new(), Items::new());
    let HostPaths { dirs, project, .. } = site;
    for (host, layer) in Host::ALL.into_iter().flat_map(|host| {
        layers::load(site, host)
            .into_iter()
            .map(move |layer| (host, layer))
    }) {
        let items = if layer.scope.is_repository() {
            &mut in_project
        } else {
            &mut own
        };
        foreign_hooks(items, site, host, &layer);
        servers(
            items,
            members(&layer.settings["mcp_servers"]),
            &site.display(&layer.path),
        );
        for (plugin, _) in
            members(&layer.settings["enabledPlugins"]).filter(|(_, enabled)| **enabled == true)
        {
            add(
                items,
                ["plugin", plugin].into(),
                format!("the plugin {:?} is newly enabled", shortened(plugin, 60)),
                false,
            );
        }
    }
    let mut unreadable = Vec::new();
    let mut read = |file: &Path| {
        read_servers(file).unwrap_or_else(|error| {
            unreadable.push(format!(
                "{} cannot be checked for new MCP servers: {error}",
                site.display(file)
            ));
            ClaudeState::default()
        })
    };
    for folder in BTreeSet::from([&project.root, &project.start]) {
        let file = folder.join(".mcp.json");
        servers(
            &mut in_project,
            read(&file).mcp_servers.iter(),
            &site.display(&file),
        );
    }
    for file in [
        dirs.home.join(".claude.json"),
        dirs.claude_dir.join(".claude.json"),
    ] {
        let state = read(&file);
        servers(&mut own, state.mcp_servers.iter(), &site.display(&file));
        let here = state.projects.get(&*project.main_root().to_string_lossy());
        servers(
            &mut in_project,
            here.iter().flat_map(|here| &here.mcp_servers),
            &site.display(&file),
        );
    }
    for (file, folder) in settings::memory_folders(dirs, project) {
        if !file.starts_with(&dirs.claude_dir)
            && folder != dirs.synced_memory().join(Links::folder_of(dirs, project))
        {
            let text = format!(
                "{} points autoMemoryDirectory at {}",
                site.display(&file),
                site.display(&folder)
            );
            add(
                &mut in_project,
                ["memory", &folder.to_string_lossy()].into(),
                text,
                true,
            );
        }
    }
    Present {
        own,
        in_project,
        unreadable,
    }
}

fn foreign_hooks(items: &mut Items, site: &HostPaths, host: Host, layer: &Layer) {
    let position = |hook| match compare::presence(&layer.settings, hook, layer.scope.bins()) {
        Presence::Intact(at) => Some((hook.event, at.group, at.handler)),
        _ => None,
    };
    let ours: Vec<_> = hooks_of(host).filter_map(position).collect();
    for (event, groups) in members(&layer.settings["hooks"]) {
        for (index, group) in groups.as_array().into_iter().flatten().enumerate() {
            let handlers = group["hooks"].as_array().into_iter().flatten().enumerate();
            for (_, handler) in handlers.filter(|(at, _)| !ours.contains(&(event, index, *at))) {
                let runs =
                    ["type", "command", "args", "url", "prompt"].map(|key| handler[key].clone());
                let text = format!(
                    "{} has a new {} hook that is not Hookward's",
                    site.display(&layer.path),
                    shortened(event, 40)
                );
                add(items, serde_json::json!(["hook", event, runs]), text, false);
            }
        }
    }
}

fn servers<'a>(
    items: &mut Items,
    named: impl Iterator<Item = (&'a String, &'a Value)>,
    file: &str,
) {
    for (name, server) in named.filter(|(_, server)| !settings::is_own_server(server)) {
        let runs = ["command", "args", "url"].map(|key| server[key].clone());
        let text = format!(
            "{file} has a new or changed MCP server, {:?}",
            shortened(name, 60)
        );
        add(
            items,
            serde_json::json!(["server", name, runs]),
            text,
            false,
        );
    }
}

/// `None` if a policy file cannot be read, which is reported elsewhere.
pub fn project_rules(site: &HostPaths) -> Option<BTreeSet<String>> {
    let mut rules = BTreeSet::new();
    let files = policy::files(&site.dirs, &site.project)
        .into_iter()
        .filter(|(layer, _)| *layer == policy::Layer::Project);
    for (_, path) in files {
        let parsed = PolicyFile::read(&path)
            .and_then(|text| PolicyFile::parse(&path, &text.unwrap_or_default()));
        let Ok(PolicyFile { paths, gates, .. }) = parsed else {
            return None;
        };
        for (key, patterns) in [("secret", paths.secret), ("read-only", paths.read_only)] {
            rules.extend(
                patterns
                    .iter()
                    .filter(|pattern| !pattern.0.starts_with('!'))
                    .map(|pattern| format!("{key} {:?}", pattern.0)),
            );
        }
        rules.extend(
            gates
                .iter()
                .map(|gate| format!("gate {:?}", gate.name))
                .chain(paths.strict.then(|| "strict".into())),
        );
    }
    Some(rules)
}

/// What the person has not been told yet, as clauses. What is returned counts as told from now on.
pub fn news(context: &Context, site: &HostPaths) -> Vec<String> {
    let Present {
        own,
        mut in_project,
        unreadable,
    } = present(site);
    for entry in context.policy.untrusted() {
        let text = format!(
            "hookward.toml has {entry}, which does not count until the person runs `hookward trust`"
        );
        add(&mut in_project, ["untrusted", &entry].into(), text, true);
    }
    let mut told = Vec::new();
    let mut waiting = 0;
    let mut tell = |baseline: &mut Baseline, items: Items| {
        for (id, item) in items {
            if baseline.seen.contains(&id) {
                continue;
            }
            if told.len() < MAX_TOLD {
                baseline.seen.insert(id);
                told.push(item.text);
            } else {
                waiting += 1;
            }
        }
    };
    let dirs = &site.dirs;
    let machine_saved = Baseline::change(dirs, &Baseline::machine_file(dirs), |machine| {
        // With no install there is nothing to compare the person's own settings with.
        match *machine == Baseline::default() {
            true => machine.seen.extend(own.into_keys()),
            false => tell(machine, own),
        }
    });
    let has_hooks = layers::load(site, context.host)
        .iter()
        .any(|layer| layer.scope.is_repository() && layer.has_hooks());
    let project_saved = Baseline::change(dirs, &Baseline::project_file(site), |project| {
        if let Some(rules) = project_rules(site) {
            for lost in project.rules.difference(&rules) {
                add(
                    &mut in_project,
                    ["lost", lost].into(),
                    format!("hookward.toml has lost the rule {}", shortened(lost, 100)),
                    true,
                );
            }
            project.rules.extend(rules);
        }
        tell(project, in_project);
        if has_hooks {
            project.hosts.entry(context.host).or_insert(Expected {
                since: clock::now_millis(),
                by_git: true,
                revision: Default::default(),
            });
        }
    });
    told.sort();
    told.dedup();
    if waiting > 0 {
        told.push(format!(
            "{waiting} more such changes will be named at the next start"
        ));
    }
    told.extend(unreadable);
    told.extend(
        machine_saved
            .and(project_saved)
            .err()
            .map(|error| format!("changes cannot be tracked: {error}")),
    );
    told.iter().map(|text| printable(text)).collect()
}
