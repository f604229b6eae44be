//! Scanning what git holds. A secret is reported where it is added, not for each later version of its file.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::{Hit, Scan, Totals, locked};
use crate::project::{GitDirs, work_tree_of};

const RAW: [&str; 6] = ["--raw", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff", "--no-relative"];

struct Version {
    commit: Option<String>,
    path: PathBuf,
    old: String,
    new: String,
}

fn git(root: &Path, arguments: &[&OsStr]) -> io::Result<(Child, BufReader<ChildStdout>)> {
    let started = crate::process::git(root).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| io::Error::other(format!("git cannot be started: {error}")))?;
    let output = child.stdout.take().ok_or_else(|| io::Error::other("git has no output"))?;
    Ok((child, BufReader::new(output)))
}

/// Reads `--raw -z` output, in which a commit's hash may stand before its files.
fn versions(output: impl BufRead) -> impl Iterator<Item = io::Result<Version>> {
    let (mut fields, mut commit) = (output.split(0), None);
    std::iter::from_fn(move || {
        loop {
            let field = match fields.next()? {
                Ok(field) => String::from_utf8_lossy(&field).trim().to_owned(),
                Err(error) => return Some(Err(error)),
            };
            let [_, mode, old, new, _] = field.split(' ').collect::<Vec<_>>()[..] else {
                commit = Some(field).filter(|hash| !hash.is_empty()).or(commit.take());
                continue;
            };
            let path = fields.next()?.map(|path| OsStr::from_bytes(&path).into());
            if mode.starts_with("100") {
                return Some(path.map(|path| Version {
                    commit: commit.clone(),
                    path,
                    old: old.into(),
                    new: new.into(),
                }));
            }
        }
    })
}

impl Scan<'_> {
    pub fn staged(&self, root: &Path, paths: &[PathBuf]) -> io::Result<()> {
        self.changes(root, &["diff", "--cached"], paths)
    }

    /// Ignore rules do not keep a file that was added by force out of a commit.
    pub fn tracked_though_ignored(&self, folder: &Path) {
        if folder.is_dir()
            && work_tree_of(folder).is_some()
            && let Err(error) = self.forced_files(folder)
        {
            locked(&self.errors).push(format!("the ignored files that git tracks: {error}"));
        }
    }

    fn forced_files(&self, folder: &Path) -> io::Result<()> {
        let (mut lister, output) =
            git(folder, &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"].map(OsStr::new))?;
        let files = output.split(0).map(|name| Ok(folder.join(OsStr::from_bytes(&name?))));
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.symlink_metadata().is_ok_and(|found| found.is_file()));
        self.tree(&files, false);
        lister.wait()?.success().then_some(()).ok_or_else(|| io::Error::other("`git ls-files` failed"))
    }

    /// Every branch, tag and stash.
    pub fn history(&self, root: &Path, paths: &[PathBuf]) -> io::Result<()> {
        let log =
            ["log", "--all", "--root", "--reverse", "--full-history", "--diff-merges=first-parent", "--format=%H"];
        self.changes(root, &log, paths)?;
        if GitDirs::at(root).is_some_and(|git| git.common.join("shallow").exists()) {
            locked(&self.errors).push("the commits that this shallow clone lacks; run `git fetch --unshallow`".into());
        }
        let Totals { files, binary, .. } = &self.totals;
        if !paths.is_empty() && files.load(Relaxed) + binary.load(Relaxed) == 0 {
            locked(&self.errors).push("those paths, which are in no commit".into());
        }
        Ok(())
    }

    fn changes(&self, root: &Path, verb: &[&str], paths: &[PathBuf]) -> io::Result<()> {
        let words = verb.iter().chain(&RAW).chain(&["--"]).map(OsStr::new);
        let (mut lister, output) =
            git(root, &words.chain(paths.iter().map(|path| path.as_os_str())).collect::<Vec<_>>())?;
        let queue = Mutex::new(versions(output).enumerate());
        let workers = thread::available_parallelism().map_or(1, usize::from).min(8);
        let found: io::Result<Vec<_>> = thread::scope(|scope| {
            let running: Vec<_> =
                (0..workers).map(|_| scope.spawn(|| self.work(root, &|| locked(&queue).next()))).collect();
            running
                .into_iter()
                .map(|worker| worker.join().unwrap_or_else(|_| Err(io::Error::other("a worker failed"))))
                .collect()
        });
        drop(queue);
        let (status, mut found) = (lister.wait()?, found?.concat());
        if !status.success() {
            return Err(io::Error::other(format!("`git {}` failed", verb[0])));
        }
        // A merge adds again what its branch added.
        found.sort();
        let mut seen = HashSet::new();
        let firsts =
            found.into_iter().map(|(_, hit)| hit).filter(|hit| seen.insert((hit.path.clone(), hit.digest.clone())));
        locked(&self.hits).extend(firsts);
        Ok(())
    }

    fn work(
        &self,
        root: &Path,
        next: &dyn Fn() -> Option<(usize, io::Result<Version>)>,
    ) -> io::Result<Vec<(usize, Hit)>> {
        let (mut reader, mut output) = git(root, &["cat-file", "--batch"].map(OsStr::new))?;
        let mut input = reader.stdin.take().ok_or_else(|| io::Error::other("git has no input"))?;
        let (mut found, mut window) = (Vec::new(), Vec::new());
        let mut hits_in = |blob: &str, path: &Path| {
            if blob.bytes().all(|digit| digit == b'0') {
                return Ok(Vec::new());
            }
            input.write_all(format!("{blob}\n").as_bytes())?;
            let mut header = String::new();
            output.read_line(&mut header)?;
            let size: u64 = header
                .trim()
                .rsplit(' ')
                .next()
                .and_then(|size| size.parse().ok())
                .ok_or_else(|| io::Error::other(format!("git has no object {blob}")))?;
            let mut content = output.by_ref().take(size);
            let hits = self.read(path, &mut content, &mut window)?;
            // What a binary file left unread, and the line break after it.
            content.set_limit(content.limit() + 1);
            io::copy(&mut content, &mut io::sink()).map(|_| hits)
        };
        while let Some((order, version)) = next() {
            let Version { commit, path, old, new } = version?;
            let hits = hits_in(&new, &path)?;
            let earlier = if hits.is_empty() { Vec::new() } else { hits_in(&old, &path)? };
            let earlier: HashSet<_> = earlier.into_iter().map(|hit| hit.digest).collect();
            let added = hits.into_iter().filter(|hit| !earlier.contains(&hit.digest));
            found.extend(added.map(|hit| (order, Hit { commit: commit.clone(), path: root.join(hit.path), ..hit })));
        }
        drop(input);
        reader.wait().map(|_| found)
    }
}
