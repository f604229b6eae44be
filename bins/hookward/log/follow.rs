//! `hookward log --follow`: printing records as they are written.

use std::io;
use std::time::Duration;

use hookward_core::journal::{Record, segments};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_store::journal_index::{Filter, Index};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Prints the latest records oldest first, and then each new one. It returns only with an error.
pub fn follow(
    dirs: &Dirs,
    index: Index,
    filter: &Filter,
    print: &mut dyn FnMut(Record) -> io::Result<()>,
) -> io::Result<()> {
    let (segment, offset) = index.end()?;
    let mut latest = Vec::new();
    index.each(filter, &mut |record| {
        latest.push(record);
        Ok(())
    })?;
    drop(index);
    latest.into_iter().rev().try_for_each(&mut *print)?;
    let mut cursor = Cursor { segment, offset };
    loop {
        cursor.read_new_records(dirs, &mut |record| {
            if filter.matches(&record) {
                print(record)
            } else {
                Ok(())
            }
        })?;
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// The place in the journal up to which records have been read.
struct Cursor {
    segment: u64,
    offset: u64,
}

impl Cursor {
    fn read_new_records(
        &mut self,
        dirs: &Dirs,
        visit: &mut dyn FnMut(Record) -> io::Result<()>,
    ) -> io::Result<()> {
        for segment in segments::list(dirs)? {
            if segment < self.segment {
                continue;
            }
            if segment > self.segment {
                *self = Self { segment, offset: 0 };
            }
            // Retention may have removed it since the listing.
            let Some(file) = storage::if_present(segments::open(dirs, segment))? else {
                continue;
            };
            segments::each_line(&file, self.offset, &mut |start, line| {
                // A hook may be in the middle of writing the last line.
                let Some(complete) = line.strip_suffix(b"\n") else {
                    return Ok(());
                };
                self.offset = start + line.len() as u64;
                Record::parse(complete).map_or(Ok(()), &mut *visit)
            })?;
        }
        Ok(())
    }
}
