//! What `doctor` checks in the memory repository. It changes nothing and starts no process.

use std::io;
use std::path::PathBuf;

use hookward_core::notes::revocations::Revocations;
use hookward_core::notes::signers::SignerProfile;
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::{FileProblem, set_aside_command};

use crate::sync::State;
use crate::{sync, unreadable};

/// Describes a file that cannot be loaded, and that may simply be moved aside.
fn unloadable(path: PathBuf, error: &io::Error) -> FileProblem {
    let problem = match error.kind() {
        io::ErrorKind::PermissionDenied => "permission is denied",
        io::ErrorKind::Unsupported => "a newer Hookward wrote it",
        _ => "it is damaged",
    };
    FileProblem {
        repair: set_aside_command(&path),
        path,
        problem: problem.into(),
    }
}

/// Returns the damaged and unreadable files of the usual clone, if there is such a clone.
pub fn file_problems(dirs: &Dirs) -> Vec<FileProblem> {
    let root = dirs.synced_memory();
    let mut problems = Vec::new();
    if matches!(storage::if_present(root.symlink_metadata()), Ok(None)) {
        return problems;
    }
    if let Err(error) = State::load(&root) {
        problems.push(unloadable(State::file(&root), &error));
    }
    if let Err(error) = Revocations::load(dirs) {
        problems.push(Revocations::file_problem(dirs, &error));
    }
    let lock_file = sync::Options::new(dirs, root.clone(), sync::Direction::Neither).lock_file;
    if let Err(error) = sync::check_lock_file(&lock_file) {
        problems.push(unloadable(lock_file, &error));
    }
    let damaged_profiles = SignerProfile::find_damaged(&root);
    for found in unreadable::all(&root) {
        if !damaged_profiles.contains(&found.path) {
            problems.push(FileProblem {
                path: root.join(found.path),
                problem: found.problem,
                repair: found.repair,
            });
        }
    }
    for path in damaged_profiles {
        problems.push(FileProblem {
            path: root.join(path),
            problem: "it is no valid signer card".into(),
            repair: "hookward memory sync".into(),
        });
    }
    problems
}
