//! Things that the person must get to see, kept until they dismiss them.

use std::io;
use std::path::{Path, PathBuf};

use hookward_support::{digest, text};
use hookward_sys::clock;
use serde::{Deserialize, Serialize};

use crate::storage;
use crate::storage::dirs::Dirs;

const MAX_KEPT: usize = 500;
/// A dismissed alert that recurs within this time stays dismissed.
const QUIET_SECONDS: u64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warn,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warn => "warn",
            Severity::Critical => "critical",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    pub id: String,
    pub severity: Severity,
    /// Fit for a terminal.
    pub message: String,
    pub project: String,
    /// When it was last raised, in seconds since 1970.
    pub time: u64,
    pub count: u64,
    pub dismissed: Option<u64>,
}

/// The oldest first.
#[derive(Default, Serialize, Deserialize)]
struct Alerts {
    alerts: Vec<Alert>,
}

pub fn file(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("alerts.json")
}

/// Checks that the file of alerts can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Alerts>(path).map(drop)
}

/// The newest first.
pub fn all(dirs: &Dirs) -> io::Result<Vec<Alert>> {
    let mut alerts = match storage::read_json::<Alerts>(&file(dirs)) {
        Ok(kept) => kept.alerts,
        // A change sets the damaged file aside.
        Err(_) => change(dirs, |alerts| alerts.clone())?,
    };
    alerts.reverse();
    Ok(alerts)
}

fn change<T>(dirs: &Dirs, edit: impl FnOnce(&mut Vec<Alert>) -> T) -> io::Result<T> {
    let _lock = storage::lock(&file(dirs))?;
    let mut kept = match storage::read_json(&file(dirs)) {
        Ok(kept) => kept,
        Err(error) if storage::is_newer_format(&error) => return Err(error),
        Err(_) => start_afresh(dirs)?,
    };
    let result = edit(&mut kept.alerts);
    storage::write_json(&file(dirs), &kept).map(|()| result)
}

/// Sets a damaged file aside. The only alert in the new one says so.
fn start_afresh(dirs: &Dirs) -> io::Result<Alerts> {
    let kept_as = storage::set_aside(&file(dirs))?;
    let message = format!(
        "alerts.json was damaged, so earlier alerts may be lost. It was set aside as {}.",
        kept_as.display()
    );
    let mut alerts = Vec::new();
    add(&mut alerts, &dirs.state_dir(), Severity::Warn, &message);
    Ok(Alerts { alerts })
}

pub fn raise(dirs: &Dirs, project: &Path, severity: Severity, message: &str) -> io::Result<()> {
    change(dirs, |alerts| add(alerts, project, severity, message))
}

fn add(alerts: &mut Vec<Alert>, project: &Path, severity: Severity, message: &str) {
    let message = text::printable(&text::shortened(message, 1000));
    let project = text::printable_path(project);
    let id = digest::sha256_hex(format!("{}:{project}:{message}", severity.name()).as_bytes())
        [..12]
        .to_owned();
    let earlier = alerts.extract_if(.., |alert| alert.id == id).next();
    let time = clock::now();
    let count = earlier.as_ref().map_or(1, |alert| alert.count + 1);
    let dismissed = earlier
        .and_then(|alert| alert.dismissed)
        .filter(|at| time.abs_diff(*at) < QUIET_SECONDS);
    if alerts.len() >= MAX_KEPT {
        // A flood of mild alerts must not push out a critical one.
        let least_needed = (0..alerts.len())
            .min_by_key(|at| (alerts[*at].dismissed.is_none(), alerts[*at].severity));
        alerts.remove(least_needed.unwrap_or(0));
    }
    alerts.push(Alert {
        id,
        severity,
        message,
        project,
        time,
        count,
        dismissed,
    });
}

/// Dismisses the unread alerts whose id starts so, and says how many.
pub fn dismiss(dirs: &Dirs, id: &str) -> io::Result<usize> {
    change(dirs, |alerts| {
        let unread = alerts
            .iter_mut()
            .filter(|alert| alert.dismissed.is_none() && alert.id.starts_with(id));
        unread
            .map(|alert| alert.dismissed = Some(clock::now()))
            .count()
    })
}
