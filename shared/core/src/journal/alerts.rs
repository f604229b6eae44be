//! Keeps alerts, which are messages that the person must see, until the person dismisses them.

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

/// How urgent an alert is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing needs to be done.
    Info,
    /// Something should be looked at.
    Warn,
    /// A guard or its records may have been tampered with.
    Critical,
}

impl Severity {
    /// Returns the word that is stored and shown.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warn => "warn",
            Severity::Critical => "critical",
        }
    }
}

/// One message for the person. Raising the same one again updates it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    /// A hash of the project, and of the subject or else the severity and the message.
    pub id: String,
    /// How urgent it is.
    pub severity: Severity,
    /// The text, with control characters escaped.
    pub message: String,
    /// The project or folder that it is about.
    pub project: String,
    /// When it was last raised, in seconds since 1970.
    pub time: u64,
    /// How many times it has been raised.
    pub count: u64,
    /// When the person dismissed it, in seconds since 1970.
    pub dismissed: Option<u64>,
}

/// The content of the file, with the oldest alert first.
#[derive(Default, Serialize, Deserialize)]
struct Alerts {
    alerts: Vec<Alert>,
}

/// Returns the path of the file of alerts.
pub fn file(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("alerts.json")
}

/// Checks that the file of alerts can be read, and changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    storage::read_json::<Alerts>(path).map(drop)
}

/// Returns every alert, the newest first.
pub fn all(dirs: &Dirs) -> io::Result<Vec<Alert>> {
    let mut alerts = match storage::read_json::<Alerts>(&file(dirs)) {
        Ok(stored) => stored.alerts,
        // An update sets the damaged file aside.
        Err(_) => update(dirs, |alerts| alerts.clone())?,
    };
    alerts.reverse();
    Ok(alerts)
}

/// Edits the stored alerts under their lock, and returns what `edit` returns.
fn update<T>(dirs: &Dirs, edit: impl FnOnce(&mut Vec<Alert>) -> T) -> io::Result<T> {
    let _lock = storage::lock(&file(dirs))?;
    let mut stored = match storage::read_json(&file(dirs)) {
        Ok(stored) => stored,
        Err(error) if storage::is_newer_format(&error) => return Err(error),
        Err(_) => replace_damaged(dirs)?,
    };
    let result = edit(&mut stored.alerts);
    storage::write_json(&file(dirs), &stored).map(|()| result)
}

/// Sets a damaged file aside. The only alert in the new one says so.
fn replace_damaged(dirs: &Dirs) -> io::Result<Alerts> {
    let kept_as = storage::set_aside(&file(dirs))?;
    let message = format!(
        "alerts.json was damaged, so earlier alerts may be lost. It was set aside as {}.",
        kept_as.display()
    );
    let mut alerts = Vec::new();
    add(&mut alerts, &dirs.state_dir(), Severity::Warn, &message);
    Ok(Alerts { alerts })
}

/// Stores an alert, or counts it again if it is already there.
pub fn raise(dirs: &Dirs, project: &Path, severity: Severity, message: &str) -> io::Result<()> {
    update(dirs, |alerts| add(alerts, project, severity, message))
}

/// Stores the one alert on a subject. A repeat is counted. It replaces the message, and undoes a
/// dismissal, only if it is critical or more severe than before.
pub fn raise_on(
    dirs: &Dirs,
    project: &Path,
    subject: &str,
    severity: Severity,
    message: &str,
) -> io::Result<()> {
    let id = id_of(&format!(
        "subject:{}:{subject}",
        text::printable_path(project)
    ));
    update(dirs, |alerts| {
        if let Some(earlier) = alerts.iter_mut().find(|alert| alert.id == id) {
            if severity > earlier.severity {
                earlier.dismissed = None;
            } else if severity != Severity::Critical {
                earlier.count += 1;
                return;
            }
        }
        add_under(id, alerts, project, severity, message);
    })
}

fn id_of(identity: &str) -> String {
    digest::sha256_hex(identity.as_bytes())[..12].to_owned()
}

fn stored_text(message: &str) -> String {
    text::printable(&text::shortened(message, 1000))
}

fn add(alerts: &mut Vec<Alert>, project: &Path, severity: Severity, message: &str) {
    let shown = text::printable_path(project);
    let id = id_of(&format!(
        "{}:{shown}:{}",
        severity.name(),
        stored_text(message)
    ));
    add_under(id, alerts, project, severity, message);
}

fn add_under(
    id: String,
    alerts: &mut Vec<Alert>,
    project: &Path,
    severity: Severity,
    message: &str,
) {
    let message = stored_text(message);
    let project = text::printable_path(project);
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

/// Dismisses the unread alerts whose id starts with `id_prefix`, and returns how many there were.
pub fn dismiss(dirs: &Dirs, id_prefix: &str) -> io::Result<usize> {
    update(dirs, |alerts| {
        let mut count = 0;
        for alert in alerts {
            if alert.dismissed.is_none() && alert.id.starts_with(id_prefix) {
                alert.dismissed = Some(clock::now());
                count += 1;
            }
        }
        count
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_does_not_push_out_a_critical_alert() {
        let (mut alerts, project) = (Vec::new(), Path::new("/project"));
        add(&mut alerts, project, Severity::Critical, "tampering");
        add(&mut alerts, project, Severity::Critical, "tampering");
        for number in 0..MAX_KEPT + 10 {
            add(&mut alerts, project, Severity::Warn, &number.to_string());
        }
        assert_eq!(alerts.len(), MAX_KEPT);
        assert_eq!(
            (alerts[0].message.as_str(), alerts[0].count),
            ("tampering", 2)
        );
    }
}
