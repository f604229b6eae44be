//! Scanning what git holds. A secret is reported where it is added, and not again for each later
//! version of its file.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hookward_core::repo::objects::{BlobReader, Change, Changes, RAW_FORMAT, spawn_git};
use hookward_core::repo::project::{GitDirs, work_tree_of};
use hookward_core::storage;

use crate::{Content, Hit, IgnoreFiles, Scan, Totals, locked};

const MAX_WORKERS: usize = 8;
const LOG_ALL_COMMITS: [&str; 7] = [
    "log",
    "--all",
    "--root",
    "--reverse",
    "--full-history",
    "--diff-merges=first-parent",
    "--format=%H",
];

/// A hit with the position of its change in git's list.
type NumberedHit = (usize, Hit);

impl Scan<'_> {
    /// Scans what the staged changes add.
    pub fn staged(&self, root: &Path, paths: &[PathBuf]) -> io::Result<()> {
        self.scan_changes(root, &["diff", "--cached"], paths)
    }

    /// Scans what each commit added, on every branch, tag and stash.
    pub fn history(&self, root: &Path, paths: &[PathBuf]) -> io::Result<()> {
        self.scan_changes(root, &LOG_ALL_COMMITS, paths)?;
        if GitDirs::at(root).is_some_and(|git| git.common.join("shallow").exists()) {
            self.add_error(
                "the commits that this shallow clone lacks; run `git fetch --unshallow`",
            );
        }
        let Totals { files, binary, .. } = &self.totals;
        if !paths.is_empty() && files.load(Relaxed) + binary.load(Relaxed) == 0 {
            self.add_error("those paths, which are in no commit");
        }
        Ok(())
    }

    /// Scans the ignored files that were added by force, and so get committed all the same.
    pub fn tracked_though_ignored(&self, folder: &Path) {
        if folder.is_dir()
            && work_tree_of(folder).is_some()
            && let Err(error) = self.scan_force_added(folder)
        {
            self.add_error(format!("the ignored files that git tracks: {error}"));
        }
    }

    fn scan_force_added(&self, folder: &Path) -> io::Result<()> {
        let arguments = [
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ];
        let (mut git, output) = spawn_git(folder, arguments)?;
        let mut files = Vec::new();
        for name in output.split(0) {
            let file = folder.join(hookward_sys::path::from_bytes(&name?));
            match storage::if_present(file.symlink_metadata()) {
                Ok(Some(metadata)) if metadata.is_file() => files.push(file),
                Ok(_) => {}
                // One that cannot be examined stays in, so that the scan reports it.
                Err(_) => files.push(file),
            }
        }
        self.tree(&files, IgnoreFiles::Disregard);
        if !git.wait()?.success() {
            return Err(io::Error::other("`git ls-files` failed"));
        }
        Ok(())
    }

    /// Scans the changes that a git command lists.
    fn scan_changes(&self, root: &Path, command: &[&str], paths: &[PathBuf]) -> io::Result<()> {
        let options = command.iter().chain(&RAW_FORMAT).chain(&["--"]);
        let paths = paths.iter().map(|path| path.as_os_str());
        let (mut git, output) = spawn_git(root, options.map(OsStr::new).chain(paths))?;
        let hits = self.scan_in_parallel(root, Changes::new(output));
        let status = git.wait()?;
        let mut hits = hits?;
        if !status.success() {
            return Err(io::Error::other(format!("`git {}` failed", command[0])));
        }
        // Only the first of each is kept, because a merge adds again what its branch added.
        hits.sort();
        let mut seen = HashSet::new();
        hits.retain(|(_, hit)| seen.insert((hit.path.clone(), hit.digest.clone())));
        locked(&self.hits).extend(hits.into_iter().map(|(_, hit)| hit));
        Ok(())
    }

    fn scan_in_parallel(
        &self,
        root: &Path,
        changes: Changes<impl BufRead + Send>,
    ) -> io::Result<Vec<NumberedHit>> {
        let queue = Mutex::new(changes.enumerate());
        let work = || self.run_worker(root, std::iter::from_fn(|| locked(&queue).next()));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores.min(MAX_WORKERS))
                .map(|_| scope.spawn(work))
                .collect();
            let mut hits = Vec::new();
            for worker in workers {
                hits.extend(
                    worker
                        .join()
                        .map_err(|_| io::Error::other("a worker failed"))??,
                );
            }
            Ok(hits)
        })
    }

    fn run_worker(
        &self,
        root: &Path,
        changes: impl Iterator<Item = (usize, io::Result<Change>)>,
    ) -> io::Result<Vec<NumberedHit>> {
        let mut blobs = BlobReader::start(root)?;
        let mut window = Vec::new();
        let mut hits = Vec::new();
        for (number, change) in changes {
            let added = self.secrets_added_by(&change?, root, &mut blobs, &mut window)?;
            hits.extend(added.into_iter().map(|hit| (number, hit)));
        }
        blobs.finish()?;
        Ok(hits)
    }

    /// Returns the secrets that a file's new version has and its old one lacks. A blob that cannot
    /// be searched is reported, and only a failure of git is returned as an error.
    fn secrets_added_by(
        &self,
        change: &Change,
        root: &Path,
        blobs: &mut BlobReader,
        window: &mut Vec<u8>,
    ) -> io::Result<Vec<Hit>> {
        let path = root.join(&change.path);
        let mut search = |blob| blobs.read(blob, |bytes| self.read(&path, bytes, window));
        let mut hits = match search(&change.new_blob)? {
            Some(Ok(content)) => self.count(&path, content),
            Some(Err(error)) => {
                self.add_error(format!("{}: {error}", path.display()));
                Vec::new()
            }
            None => Vec::new(),
        };
        if !hits.is_empty()
            && let Some(old_blob) = change.old_blobs.first()
            && let Some(Ok(Content::Text(old_hits))) = search(old_blob)?
        {
            let old_digests: HashSet<_> = old_hits.into_iter().map(|hit| hit.digest).collect();
            hits.retain(|hit| !old_digests.contains(&hit.digest));
        }
        for hit in &mut hits {
            hit.commit.clone_from(&change.commit);
        }
        Ok(hits)
    }
}
