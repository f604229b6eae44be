//! `hookward alerts`: listing and dismissing alerts.

use std::io::Write;

use anyhow::ensure;
use hookward_core::journal::alerts;
use hookward_core::journal::alerts::Alert;
use hookward_support::text;
use hookward_support::text::printable;
use serde_json::json;

use crate::{Health, person, time};

/// The arguments of `hookward alerts`.
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:\n  hookward alerts\n  hookward alerts dismiss\n\n\
    Exits 1 while any alert is unread."
)]
pub struct Alerts {
    #[command(subcommand)]
    action: Option<Action>,
    /// Also list those that were dismissed
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Mark one alert as read, or all of them
    #[command(after_help = "Example:\n  hookward alerts dismiss 3f9c")]
    Dismiss {
        /// An id, or its start
        id: Option<String>,
    },
}

impl Alerts {
    /// Lists the alerts, or dismisses some.
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Health> {
        let (dirs, _) = crate::dirs_and_project()?;
        if let Some(Action::Dismiss { id }) = self.action {
            person::refuse_in_agent_shell("alerts dismiss")?;
            let count = alerts::dismiss(&dirs, id.as_deref().unwrap_or_default())?;
            ensure!(count > 0 || id.is_none(), "no unread alert has that id");
            writeln!(out, "Dismissed {count}.")?;
            return Ok(Health::Good);
        }
        let mut listed = alerts::all(&dirs)?;
        listed.retain(|alert| self.all || alert.dismissed.is_none());
        if self.json {
            writeln!(
                out,
                "{}",
                text::json(&json!({"version": 1, "alerts": listed}))?
            )?;
        } else if listed.is_empty() {
            writeln!(out, "No alerts.")?;
        } else {
            for alert in &listed {
                writeln!(out, "{}", describe(alert))?;
            }
        }
        let are_all_read = listed.iter().all(|alert| alert.dismissed.is_some());
        Ok(Health::good_if(are_all_read))
    }
}

/// Returns an alert as a heading and an indented message.
fn describe(alert: &Alert) -> String {
    let when = time::format_local(alert.time * 1000);
    let mut heading = format!("{}  {when}  {}", alert.id, alert.severity.name());
    if alert.count > 1 {
        heading += &format!(", {} times", alert.count);
    }
    if alert.dismissed.is_some() {
        heading += ", dismissed";
    }
    let (project, message) = (printable(&alert.project), printable(&alert.message));
    format!("{heading}  {project}\n    {message}")
}
