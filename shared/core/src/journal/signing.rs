//! Signs the journal's head, and removes the segments that the signature declares expired.

use std::io;

use super::alerts::Severity;
use super::appender::Appender;
use super::head::{self, SignedHead};
use super::record::Damage;
use super::{Entry, Record, Retention, segments};
use crate::storage;
use crate::storage::keys::{Keyring, Signer};

/// Appends `entry`, signs it as the new head, and applies `retention`.
pub(super) fn append_signed(
    appender: &mut Appender,
    entry: Entry,
    retention: Option<Retention>,
) -> io::Result<()> {
    let dirs = appender.dirs;
    let signer = Signer::open(dirs)?;
    let earlier = trusted_head(appender)?;
    if let Some(earlier) = &earlier
        && earlier.head.seq > appender.last.seq
    {
        let message = "The journal was cut or deleted. `hookward log verify` says where.";
        appender.alert(Severity::Critical, message)?;
    }
    // The head must be a record that is on the disk, or a power cut would look like tampering.
    appender.push(entry)?;
    appender.file.sync_data()?;

    let expired = retention.map_or(0, |limits| limits.expired_count(dirs, &appender.firsts));
    // The signature accounts only for what retention removes now, not for whatever is missing.
    let kept_from = if expired > 0 {
        appender.firsts[expired]
    } else {
        earlier.as_ref().map_or(1, |earlier| earlier.kept_from)
    };
    let earlier_head = earlier.map(|earlier| earlier.head).unwrap_or_default();
    let signed = SignedHead::new(&signer, appender.last.clone(), earlier_head, kept_from);
    appender.push(Entry {
        seal: Some(signed.clone()),
        ..Entry::note("seal", String::new())
    })?;
    signed.save(dirs)?;

    for first in appender.firsts.drain(..expired) {
        storage::remove_if_present(&segments::path(dirs, first))?;
    }
    Ok(())
}

/// Returns the latest signed head, if one of this machine's keys signed it. Any other is reported
/// and set aside.
fn trusted_head(appender: &mut Appender) -> io::Result<Option<SignedHead>> {
    let keyring = Keyring::load(appender.dirs)?;
    let problem = match SignedHead::latest(appender.dirs) {
        Ok(Some(signed)) if signed.has_valid_signature() && keyring.is_own(&signed.by.key) => {
            return Ok(Some(signed));
        }
        Ok(None) if !was_signed_before(appender)? => return Ok(None),
        Ok(None) => "was missing".to_owned(),
        Err(error) if storage::is_newer_format(&error) => return Err(error),
        Ok(Some(_)) | Err(_) => {
            let kept = storage::set_aside(&head::file(appender.dirs))?;
            format!(
                "was damaged, or not signed by this machine, and is kept as {}",
                kept.display()
            )
        }
    };
    let message = format!(
        "The journal's signed head {problem}. Records before now may have been cut unnoticed."
    );
    appender.report_damage(Damage::LostHead, Severity::Critical, message)?;
    Ok(None)
}

/// Tells whether a signed head must have been saved by now. A signature in the very last record
/// does not show that, since its writer may have been stopped before saving it.
fn was_signed_before(appender: &Appender) -> io::Result<bool> {
    let mut was_signed = false;
    segments::each_line(&appender.file, 0, &mut |_, line| {
        if let Some(record) = Record::parse(line) {
            was_signed |= record.entry.seal.is_some() && record.seq < appender.last.seq;
        }
        Ok(())
    })?;
    Ok(was_signed)
}
