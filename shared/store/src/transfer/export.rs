//! Every record, in a form that `import` reads back whole.

use std::io::Write;

use anyhow::Result;
use hookward_core::notes::source::NoteSource;

use super::sealed::Sealing;
use super::{lines, markdown};
use crate::notes::{Freshness, freshness};
use crate::pages::Damage;
use crate::record::Sensitivity;
use crate::{Author, Store};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Lines,
}

impl Store {
    /// How many records, and what could not be read. An agent gets no secret references, and no copy of a note that
    /// recall would hide.
    pub fn export(
        &self,
        format: Format,
        passphrase: Option<&str>,
        reader: Author,
        notes: &dyn NoteSource,
        out: &mut dyn Write,
    ) -> Result<(u64, Vec<String>)> {
        if let Some(passphrase) = passphrase {
            let mut sealing = Sealing::new(out, passphrase)?;
            let exported = self.export(format, None, reader, notes, &mut sealing)?;
            return Ok(sealing.finish().map(|()| exported)?);
        }
        let ((_snapshot, head), mut damage, mut count) = (self.snapshot()?, Damage::default(), 0);
        if format == Format::Markdown {
            writeln!(out, "{}", markdown::OPENING)?;
        }
        self.each(&head, &mut damage, |record| {
            let is_hidden = || {
                record.sensitivity == Sensitivity::SecretReference
                    || !matches!(freshness(notes, &record), Freshness::Current)
            };
            if reader == Author::Agent && is_hidden() {
                return Ok(());
            }
            count += 1;
            match format {
                Format::Markdown => markdown::write(&record, out),
                Format::Lines => Ok(writeln!(out, "{}", lines::write(&record)?)?),
            }
        })?;
        Ok((count, damage.0.into_iter().collect()))
    }
}
