//! Reads the journal's files, called segments. Each is named for its first record's number, and
//! only the newest is written to.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use hookward_sys::fs::read_exact_at;

use super::Record;
use crate::storage;
use crate::storage::dirs::Dirs;

/// Returns the folder that holds the segments.
pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.state_dir().join("journal")
}

/// Returns the path of the segment that starts with record number `first`.
pub fn path(dirs: &Dirs, first: u64) -> PathBuf {
    folder(dirs).join(format!("{first:012}.jsonl"))
}

/// Returns the number of each segment's first record, the oldest first.
pub fn list(dirs: &Dirs) -> io::Result<Vec<u64>> {
    #[expect(
        clippy::disallowed_methods,
        reason = "a file that is not named by a number is no segment"
    )]
    let number = |path: &PathBuf| {
        path.file_name()?
            .to_str()?
            .strip_suffix(".jsonl")?
            .parse()
            .ok()
    };
    let folder = folder(dirs);
    let paths = storage::list(&folder).map_err(|error| storage::unusable(&folder, error))?;
    let mut firsts: Vec<u64> = paths.iter().filter_map(number).collect();
    firsts.sort_unstable();
    Ok(firsts)
}

/// Opens a segment for reading.
pub fn open(dirs: &Dirs, first: u64) -> io::Result<File> {
    let path = path(dirs, first);
    storage::open_regular(&path)
        .map(|(file, _)| file)
        .map_err(|error| storage::unusable(&path, error))
}

/// Visits each line from an offset on, with its own offset. A torn last line has no line break.
pub fn each_line(
    file: &File,
    mut offset: u64,
    visit: &mut dyn FnMut(u64, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, file), Vec::new());
    reader.seek(SeekFrom::Start(offset))?;
    while reader.read_until(b'\n', &mut line)? > 0 {
        visit(offset, &line)?;
        if !line.ends_with(b"\n") {
            break;
        }
        offset += line.len() as u64;
        line.clear();
    }
    Ok(())
}

/// Returns the record on a segment's first line, if it can be parsed.
pub(super) fn first_record(file: &File) -> io::Result<Option<Record>> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    reader.rewind()?;
    reader.read_until(b'\n', &mut line)?;
    Ok(Record::parse(&line))
}

/// Returns the last record that can be parsed, and the offset at which the last complete line ends.
pub fn tail(file: &File, length: u64) -> io::Result<(Option<Record>, u64)> {
    let mut window = 4096;
    loop {
        let start = length.saturating_sub(window);
        let mut bytes = vec![0; (length - start) as usize];
        read_exact_at(file, &mut bytes, start)?;
        let complete = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let last = bytes[..complete]
            .rsplit(|byte| *byte == b'\n')
            .find_map(Record::parse);
        if last.is_some() || start == 0 {
            return Ok((last, start + complete as u64));
        }
        window *= 8;
    }
}
