//! Things that the person must get to see, kept until they dismiss them.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::places::Places;
use crate::{clock, digest, storage, text};

const MOST_KEPT: usize = 500;
/// A dismissed alert that recurs within this time stays dismissed.
const QUIET_SECONDS: u64 = 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Debug, Serialize, Deserialize)]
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

fn file(places: &Places) -> PathBuf {
    places.state_dir().join("alerts.json")
}

/// The newest first.
pub fn all(places: &Places) -> io::Result<Vec<Alert>> {
    Ok(storage::read_json::<Alerts>(&file(places))?.alerts.into_iter().rev().collect())
}

fn change<T>(places: &Places, edit: impl FnOnce(&mut Vec<Alert>) -> T) -> io::Result<T> {
    let _lock = storage::lock(&file(places))?;
    let mut kept: Alerts = storage::read_json(&file(places))?;
    let result = edit(&mut kept.alerts);
    storage::write_json(&file(places), &kept).map(|()| result)
}

pub fn raise(places: &Places, project: &Path, severity: Severity, message: &str) -> io::Result<()> {
    let (message, project) = (text::printable(&text::shortened(message, 1000)), text::printable_path(project));
    let id = digest::sha256_hex(format!("{}:{project}:{message}", severity.name()).as_bytes())[..12].to_owned();
    change(places, |alerts| {
        let (earlier, time) = (alerts.extract_if(.., |alert| alert.id == id).next(), clock::now());
        let count = earlier.as_ref().map_or(1, |alert| alert.count + 1);
        let dismissed = earlier.and_then(|alert| alert.dismissed).filter(|at| time.abs_diff(*at) < QUIET_SECONDS);
        if alerts.len() >= MOST_KEPT {
            alerts.remove(alerts.iter().position(|alert| alert.dismissed.is_some()).unwrap_or(0));
        }
        alerts.push(Alert { id, severity, message, project, time, count, dismissed });
    })
}

/// Dismisses the unread alerts whose id starts so, and says how many.
pub fn dismiss(places: &Places, id: &str) -> io::Result<usize> {
    change(places, |alerts| {
        let unread = alerts.iter_mut().filter(|alert| alert.dismissed.is_none() && alert.id.starts_with(id));
        unread.map(|alert| alert.dismissed = Some(clock::now())).count()
    })
}
