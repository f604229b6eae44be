//! `hookward memory check`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use hookward_core::notes::layout;
use hookward_core::notes::layout::{Class, FILE_BYTES, INDEX};
use hookward_core::policy::context::Context;
use hookward_core::storage;
use hookward_memory::check::{Checker, Kind, Remark, UNREADABLE};
use hookward_memory::git::Git;
use hookward_memory::unreadable;
use hookward_memory::unreadable::Unreadable;
use serde_json::json;

use crate::Health;

#[derive(clap::Args)]
#[command(
    after_help = "Exit: 0 pass, 1 structure or secret, 2 format, 3 advice only, 64 bad usage.\n\n\
    Example:\n  hookward memory check user_editor.md"
)]
#[command(group = clap::ArgGroup::new("what").args(["files", "all", "staged", "committed"]))]
pub struct Check {
    /// Notes or folders (default: every active note)
    files: Vec<PathBuf>,
    /// Every note directly in this folder
    #[arg(long, value_name = "DIR")]
    all: Option<PathBuf>,
    /// What is staged in the clone that you are in
    #[arg(long)]
    staged: bool,
    /// What is committed in the clone that you are in
    #[arg(long)]
    committed: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

type Results = Vec<(String, Vec<Remark>)>;

fn on_disk(checker: &Checker, file: &Path, shown: &str) -> (String, Vec<Remark>) {
    checked(checker, file, shown, storage::read(file, FILE_BYTES))
}

fn checked(
    checker: &Checker,
    file: &Path,
    shown: &str,
    read: io::Result<Vec<u8>>,
) -> (String, Vec<Remark>) {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let class = if name == INDEX {
        Class::Index
    } else {
        Class::Note
    };
    let remarks = match read {
        Ok(bytes) => checker.remarks(class, &name, &bytes, true),
        Err(error) => vec![Remark::new(
            Kind::Structure,
            format!("it cannot be read: {error}"),
        )],
    };
    (checker.display(shown), remarks)
}

fn in_folder(checker: &Checker, folder: &Path) -> Results {
    match super::notes_in(folder) {
        Ok(files) => files
            .iter()
            .chain(Some(&folder.join(INDEX)).filter(|index| index.symlink_metadata().is_ok()))
            .map(|file| {
                on_disk(
                    checker,
                    file,
                    &file.file_name().unwrap_or_default().to_string_lossy(),
                )
            })
            .filter(|(name, remarks)| name != INDEX || !remarks.is_empty())
            .collect(),
        Err(error) => vec![(
            checker.display(&folder.to_string_lossy()),
            vec![Remark::new(Kind::Structure, error)],
        )],
    }
}

fn in_git(context: &Context, staged: bool) -> Result<Results> {
    let root = &context.project.root;
    let (git, checker) = (Git::at(root), Checker::new(context, root));
    let head = git.tree(git.resolve("HEAD")?.as_deref())?;
    if head.is_empty() {
        // This fails if the branch is damaged, which must not pass for one without commits.
        git.run(&["rev-list", "--all", "--max-count=1"])?;
    }
    let mut tree = if staged {
        git.tree(Some(&git.staged_tree()?))?
    } else {
        head.clone()
    };
    tree.retain(|path, blob| {
        if staged {
            head.get(path) != Some(blob)
        } else {
            layout::class(path) != Class::Foreign
        }
    });
    let remarks = |path: &str, bytes: Option<&[u8]>| match bytes {
        Some(bytes) => checker.remarks(layout::class(path), layout::split(path).1, bytes, true),
        None => vec![Remark::new(Kind::Structure, UNREADABLE)],
    };
    Ok(tree
        .iter()
        .map(|(path, blob)| (checker.display(path), remarks(path, blob.bytes.as_deref())))
        .collect())
}

impl Check {
    fn results(&self, context: &Context) -> Result<Results> {
        if self.staged || self.committed {
            return in_git(context, self.staged);
        }
        if self.files.is_empty() && self.all.is_none() {
            let memory = super::open(context)?;
            let paths = [memory.paths(Class::Note), memory.paths(Class::Index)].concat();
            let results = paths
                .iter()
                .map(|path| checked(&memory.checker, path.as_ref(), path, memory.read(path)));
            let stray = |path: String| {
                (
                    memory.checker.display(&path),
                    vec![Remark::new(
                        Kind::Advice,
                        "it is no note, and is neither checked nor synced",
                    )],
                )
            };
            let unlisted = |folder: Unreadable| {
                (
                    memory.checker.display(&folder.path),
                    vec![Remark::new(Kind::Structure, memory.describe(&folder))],
                )
            };
            return Ok(results
                .filter(|(path, remarks)| !path.ends_with(INDEX) || !remarks.is_empty())
                .chain(memory.strays().into_iter().map(stray))
                .chain(unreadable::folders(&memory.root).into_iter().map(unlisted))
                .collect());
        }
        let checker = Checker::new(context, &super::root(context));
        let one = |file: &PathBuf| {
            if file.is_dir() {
                in_folder(&checker, file)
            } else {
                vec![on_disk(&checker, file, &file.to_string_lossy())]
            }
        };
        Ok(self
            .all
            .iter()
            .flat_map(|folder| in_folder(&checker, folder))
            .chain(self.files.iter().flat_map(one))
            .collect())
    }

    pub fn run(self, context: &Context, out: &mut dyn Write) -> Result<Health> {
        let (results, mut out) = (self.results(context)?, BufWriter::new(out));
        let verdict = |remarks: &[Remark]| {
            remarks
                .first()
                .map_or(("PASS", ' ', 0), |gravest| gravest.kind.signs())
        };
        let count = |codes: &[u8]| {
            results
                .iter()
                .filter(|(_, remarks)| codes.contains(&verdict(remarks).2))
                .count()
        };
        let (pass, warn, fail) = (count(&[0]), count(&[3]), count(&[1, 2]));
        let is_one_file = matches!(&self.files[..], [file] if !file.is_dir());
        let code = match &results[..] {
            [(_, remarks)] if is_one_file => verdict(remarks).2,
            _ if fail > 0 => 1,
            _ if warn > 0 => 3,
            _ => 0,
        };
        if self.json {
            let files: Vec<_> = results
                .iter()
                .map(|(file, remarks)| json!({"file": file, "verdict": verdict(remarks).0, "remarks": remarks}))
                .collect();
            let report = json!({"files": files, "pass": pass, "warn": warn, "fail": fail, "exit_code": code});
            writeln!(out, "{}", hookward_support::text::json(&report)?)?;
        } else {
            for (file, remarks) in &results {
                writeln!(out, "{file:<50} {}", verdict(remarks).0)?;
                remarks.iter().try_for_each(|remark| {
                    writeln!(out, "    [{}] {}", remark.kind.signs().1, remark.message)
                })?;
            }
            if !is_one_file {
                writeln!(out, "{pass} pass, {warn} warn, {fail} fail")?;
            }
        }
        out.flush()?;
        Ok(Health::Code(code))
    }
}
