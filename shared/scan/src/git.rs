//! Scanning what git holds. A secret is reported where it is added, not for each later version of its file.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hookward_core::repo::project::{GitDirs, work_tree_of};
use hookward_core::storage;
use hookward_support::text;

use crate::{Content, Hit, Scan, Totals, locked};

const RAW: [&str; 7] = [
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
];

struct Version {
    commit: Option<String>,
    path: PathBuf,
    old: String,
    new: String,
}

fn git(root: &Path, arguments: &[&OsStr]) -> io::Result<(Child, BufReader<ChildStdout>)> {
    // A replacement would hide the object that gets pushed.
    let started = hookward_core::repo::git::git_command(root)
        .arg("--no-replace-objects")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn();
    let mut child =
        started.map_err(|error| io::Error::other(format!("git cannot be started: {error}")))?;
    let output = child
        .stdout
        .take()
        .ok_or_else(|| io::Error::other("git has no output"))?;
    Ok((child, BufReader::new(output)))
}

/// Reads `--raw -z` output, in which a commit's hash may stand before its files.
fn versions(output: impl BufRead) -> impl Iterator<Item = io::Result<Version>> {
    let (mut fields, mut commit) = (output.split(0), None);
    std::iter::from_fn(move || {
        loop {
            let field = match fields.next()? {
                Ok(field) => text::decode(&field).text.trim().to_owned(),
                Err(error) => return Some(Err(error)),
            };
            let [_, mode, old, new, _] = field.split(' ').collect::<Vec<_>>()[..] else {
                commit = Some(field)
                    .filter(|hash| !hash.is_empty())
                    .or(commit.take());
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
        let (mut lister, output) = git(
            folder,
            &[
                "ls-files",
                "-z",
                "--cached",
                "--ignored",
                "--exclude-standard",
            ]
            .map(OsStr::new),
        )?;
        let files = output
            .split(0)
            .map(|name| Ok(folder.join(OsStr::from_bytes(&name?))));
        let mut files = files.collect::<io::Result<Vec<_>>>()?;
        // One that cannot be examined stays in, so that the scan reports it.
        files.retain(|file| match storage::if_present(file.symlink_metadata()) {
            Ok(found) => found.is_some_and(|found| found.is_file()),
            Err(_) => true,
        });
        self.tree(&files, false);
        lister
            .wait()?
            .success()
            .then_some(())
            .ok_or_else(|| io::Error::other("`git ls-files` failed"))
    }

    /// Every branch, tag and stash.
    pub fn history(&self, root: &Path, paths: &[PathBuf]) -> io::Result<()> {
        let log = [
            "log",
            "--all",
            "--root",
            "--reverse",
            "--full-history",
            "--diff-merges=first-parent",
            "--format=%H",
        ];
        self.changes(root, &log, paths)?;
        if GitDirs::at(root).is_some_and(|git| git.common.join("shallow").exists()) {
            locked(&self.errors).push(
                "the commits that this shallow clone lacks; run `git fetch --unshallow`".into(),
            );
        }
        let Totals { files, binary, .. } = &self.totals;
        if !paths.is_empty() && files.load(Relaxed) + binary.load(Relaxed) == 0 {
            locked(&self.errors).push("those paths, which are in no commit".into());
        }
        Ok(())
    }

    fn changes(&self, root: &Path, verb: &[&str], paths: &[PathBuf]) -> io::Result<()> {
        let words = verb.iter().chain(&RAW).chain(&["--"]).map(OsStr::new);
        let (mut lister, output) = git(
            root,
            &words
                .chain(paths.iter().map(|path| path.as_os_str()))
                .collect::<Vec<_>>(),
        )?;
        let queue = Mutex::new(versions(output).enumerate());
        let workers = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(8);
        let found: io::Result<Vec<_>> = thread::scope(|scope| {
            let running: Vec<_> = (0..workers)
                .map(|_| scope.spawn(|| self.work(root, &|| locked(&queue).next())))
                .collect();
            running
                .into_iter()
                .map(|worker| {
                    worker
                        .join()
                        .unwrap_or_else(|_| Err(io::Error::other("a worker failed")))
                })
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
        let firsts = found
            .into_iter()
            .map(|(_, hit)| hit)
            .filter(|hit| seen.insert((hit.path.clone(), hit.digest.clone())));
        locked(&self.hits).extend(firsts);
        Ok(())
    }

    fn work(
        &self,
        root: &Path,
        next: &dyn Fn() -> Option<(usize, io::Result<Version>)>,
    ) -> io::Result<Vec<(usize, Hit)>> {
        let (mut reader, output) = git(root, &["cat-file", "--batch"].map(OsStr::new))?;
        let input = reader
            .stdin
            .take()
            .ok_or_else(|| io::Error::other("git has no input"))?;
        let mut blobs = Blobs {
            input,
            output,
            window: Vec::new(),
        };
        let mut found = Vec::new();
        while let Some((order, version)) = next() {
            let version = version?;
            found.extend(
                self.added_by(&version, root, &mut blobs)?
                    .into_iter()
                    .map(|hit| (order, hit)),
            );
        }
        drop(blobs);
        reader.wait().map(|_| found)
    }

    /// The secrets that this version has and the one before it lacks.
    fn added_by(&self, version: &Version, root: &Path, blobs: &mut Blobs) -> io::Result<Vec<Hit>> {
        let path = root.join(&version.path);
        let mut hits = match blobs.read(self, &version.new, &path)? {
            Some(Ok(content)) => self.count(&path, content),
            Some(Err(error)) => {
                locked(&self.errors).push(format!("{}: {error}", path.display()));
                Vec::new()
            }
            None => Vec::new(),
        };
        if !hits.is_empty()
            && let Some(Ok(Content::Text(earlier))) = blobs.read(self, &version.old, &path)?
        {
            let earlier: HashSet<_> = earlier.into_iter().map(|hit| hit.digest).collect();
            hits.retain(|hit| !earlier.contains(&hit.digest));
        }
        Ok(hits
            .into_iter()
            .map(|hit| Hit {
                commit: version.commit.clone(),
                ..hit
            })
            .collect())
    }
}

/// The two ends of a `git cat-file --batch`.
struct Blobs {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    window: Vec<u8>,
}

impl Blobs {
    /// `None` for the hash that stands for no file. The inner error is this blob's alone; the outer one ends the scan.
    fn read(
        &mut self,
        scan: &Scan,
        blob: &str,
        path: &Path,
    ) -> io::Result<Option<io::Result<Content>>> {
        if blob.bytes().all(|digit| digit == b'0') {
            return Ok(None);
        }
        self.input.write_all(format!("{blob}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let Some(Ok(size)) = header.trim().rsplit(' ').next().map(str::parse::<u64>) else {
            return Err(io::Error::other(format!(
                "git has no object {blob}; a partial clone must be made again without `--filter`"
            )));
        };
        let mut bytes = self.output.by_ref().take(size);
        let content = scan.read(path, &mut bytes, &mut self.window);
        // What a binary file left unread, and the line break after it.
        bytes.set_limit(bytes.limit() + 1);
        io::copy(&mut bytes, &mut io::sink())?;
        if bytes.limit() > 0 {
            return Err(io::Error::other(format!(
                "git ended in the middle of the object {blob}"
            )));
        }
        Ok(Some(content))
    }
}
