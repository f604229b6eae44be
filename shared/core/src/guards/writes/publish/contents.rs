//! Asks git which versions of which files a commit or a push would hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use hookward_support::text;
use hookward_sys::{path, process};

use super::TIME_LIMIT;
use super::commands::GitCommand;
use crate::repo::git::{IsolatedGit, git_command};
use crate::repo::objects::{Change, Changes, RAW_FORMAT};
use crate::repo::project::GitDirs;
use crate::storage::dirs::Dirs;

const WHOLE_TREE: &str = ":/";
const MODIFIED: &[&str] = &["--modified"];
const NOT_IGNORED: &[&str] = &["--modified", "--others", "--exclude-standard"];
const FORCED: &[&str] = &["--modified", "--others"];
const ALL: &[&str] = &["--cached", "--others", "--exclude-standard"];

/// A work tree that git commands run in.
pub struct Repository<'a> {
    pub dirs: &'a Dirs,
    pub root: PathBuf,
    /// It is `None` if the call has yet to run `git init`.
    pub git: Option<GitDirs>,
}

/// The new version of a file.
pub enum Source {
    Blob(String),
    WorkTree,
}

/// What one commit changes.
#[derive(Default)]
pub struct Commit {
    /// Its short hash and those of its parents, if it has been made.
    pub hashes: Vec<String>,
    /// Each file from the top of the work tree, with its new version.
    pub files: Vec<(PathBuf, Source)>,
    /// Git's names for the versions that those files had before. Some may not exist.
    pub replaced: Vec<String>,
}

/// The changes that are staged, or will be once the call's earlier commands have run.
#[derive(Default)]
struct Staging {
    blobs: BTreeMap<PathBuf, String>,
    from_work_tree: BTreeSet<PathBuf>,
}

impl Staging {
    fn retain(&mut self, keeps: impl Fn(&PathBuf) -> bool) {
        self.blobs.retain(|path, _| keeps(path));
        self.from_work_tree.retain(keeps);
    }

    fn add(&mut self, paths: BTreeSet<PathBuf>) {
        self.retain(|path| !paths.contains(path));
        self.from_work_tree.extend(paths);
    }
}

impl Repository<'_> {
    /// Returns what `git commit` would record, after the `earlier` commands of its call.
    pub fn next_commit(&self, commit: &GitCommand, earlier: &[&GitCommand]) -> io::Result<Commit> {
        let mut staging = Staging::default();
        if self.git.is_some() {
            let staged = self.changes(&["diff", "--cached"], &[])?.into_iter();
            staging
                .blobs
                .extend(staged.map(|change| (change.path, change.new_blob)));
        }
        for git in earlier.iter().chain([&commit]) {
            self.apply(git, &mut staging)?;
        }
        if !commit.has("-i --include")
            && let Some(only) = commit.known_operands().filter(|paths| !paths.is_empty())
        {
            let paths = self.list(commit, ALL, &only)?;
            staging.retain(|path| paths.contains(path));
        }
        let blobs = staging
            .blobs
            .into_iter()
            .map(|(path, blob)| (path, Source::Blob(blob)));
        let others = staging
            .from_work_tree
            .into_iter()
            .map(|path| (path, Source::WorkTree));
        let files: Vec<_> = blobs.chain(others).collect();
        let paths = files
            .iter()
            .filter_map(|(path, _)| path.to_str())
            .filter(|_| self.git.is_some());
        let replaced =
            paths.flat_map(|path| ["HEAD", "MERGE_HEAD"].map(|parent| format!("{parent}:{path}")));
        Ok(Commit {
            hashes: Vec::new(),
            replaced: replaced.collect(),
            files,
        })
    }

    /// Does to `staging` what the command would do to the index.
    fn apply(&self, git: &GitCommand, staging: &mut Staging) -> io::Result<()> {
        let Some(operands) = git.known_operands() else {
            // Any file may be added, and none is sure to be replaced or taken out.
            let which = match git.subcommand {
                "add" | "stage" => NOT_IGNORED,
                "commit" => MODIFIED,
                _ => return Ok(()),
            };
            staging.from_work_tree.extend(self.list(git, which, &[])?);
            return Ok(());
        };
        let names_paths = !operands.is_empty();
        let names_only_head = operands.iter().all(|word| word.starts_with("HEAD"));
        match git.subcommand {
            "add" | "stage" if git.has("-u --update") => {
                staging.add(self.list(git, MODIFIED, &operands)?)
            }
            "add" | "stage" if names_paths || git.has("-A --all") => {
                let which = if git.has("-f --force") {
                    FORCED
                } else {
                    NOT_IGNORED
                };
                staging.add(self.list(git, which, &operands)?);
            }
            "commit" if names_paths || git.has("-a --all") => {
                staging.add(self.list(git, MODIFIED, &operands)?)
            }
            "reset" if git.has("--soft") => {}
            "reset" if names_only_head || git.has("--hard") => *staging = Staging::default(),
            "restore" if !git.has("-S --staged") => {}
            "reset" | "restore" | "rm" if names_paths => {
                let paths = self.list(git, ALL, &operands)?;
                staging.retain(|path| !paths.contains(path));
            }
            _ => {}
        }
        Ok(())
    }

    /// Lists the files of a kind that the pathspecs select, or those of the whole tree.
    fn list(
        &self,
        git: &GitCommand,
        which: &[&str],
        pathspecs: &[&str],
    ) -> io::Result<BTreeSet<PathBuf>> {
        let empty;
        let git_dirs = match &self.git {
            Some(git_dirs) => git_dirs.clone(),
            None => {
                empty = tempfile::tempdir()?;
                empty_repository(empty.path())?
            }
        };
        let isolated = IsolatedGit::new(
            &self.root,
            &git_dirs,
            &self.dirs.home,
            &self.dirs.state_dir(),
        )?;
        let mut command = isolated.command();
        command
            .current_dir(&git.folder)
            .args(["ls-files", "-z", "--full-name"])
            .args(which)
            .arg("--");
        command.args(if pathspecs.is_empty() {
            &[WHOLE_TREE]
        } else {
            pathspecs
        });
        let output = run(&mut command)?;
        let names = output
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty());
        Ok(names.map(|name| path::from_vec(name.to_vec())).collect())
    }

    /// Returns the commits among these revisions that no remote is known to have, the oldest first.
    pub fn unpushed_commits(&self, revisions: &[String]) -> io::Result<Vec<Commit>> {
        if revisions.is_empty() || self.git.is_none() {
            return Ok(Vec::new());
        }
        // With `-c`, a merge shows only the files that differ from all of its parents.
        let log = [
            "log",
            "--ignore-missing",
            "--root",
            "--reverse",
            "--topo-order",
            "-c",
            "--format=%h %p",
        ];
        let mut revisions: Vec<_> = revisions.iter().map(String::as_str).collect();
        revisions.extend(["--not", "--remotes"]);
        let changes = self.changes(&log, &revisions)?;
        let commits = changes
            .chunk_by(|a, b| a.commit == b.commit)
            .map(|changes| {
                let hashes = changes[0].commit.iter().flat_map(|line| line.split(' '));
                let file =
                    |change: &Change| (change.path.clone(), Source::Blob(change.new_blob.clone()));
                Commit {
                    hashes: hashes.map(str::to_owned).collect(),
                    files: changes.iter().map(file).collect(),
                    replaced: changes
                        .iter()
                        .flat_map(|change| change.old_blobs.clone())
                        .collect(),
                }
            });
        Ok(commits.collect())
    }

    fn changes(&self, command: &[&str], revisions: &[&str]) -> io::Result<Vec<Change>> {
        let mut git = git_command(&self.root);
        git.arg("--no-replace-objects")
            .args(command)
            .args(RAW_FORMAT)
            .args(revisions)
            .arg("--");
        Changes::new(run(&mut git)?.as_slice()).collect()
    }
}

/// Makes the least that git takes for a repository, so that it can list what a first commit holds.
fn empty_repository(folder: &Path) -> io::Result<GitDirs> {
    fs::create_dir(folder.join("objects"))?;
    fs::create_dir(folder.join("refs"))?;
    fs::write(folder.join("HEAD"), "ref: refs/heads/main\n")?;
    Ok(GitDirs {
        own: folder.to_owned(),
        common: folder.to_owned(),
    })
}

fn run(git: &mut Command) -> io::Result<Vec<u8>> {
    let output = process::output(git, TIME_LIMIT)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = text::decode(&output.stderr).text;
    let cause = said.lines().next().unwrap_or("git failed");
    Err(io::Error::other(cause.to_owned()))
}
