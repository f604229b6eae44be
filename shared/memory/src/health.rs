//! What `doctor` checks in the memory repository. It changes nothing and starts no process.

use std::io;
use std::path::PathBuf;

use hookward_core::notes::signers::{Revocations, SignerProfile};
use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_core::storage::{FileProblem, set_aside_command};

use crate::sync::State;
use crate::{sync, unreadable};

/// The faults of the usual clone, if there is one.
pub fn faults(dirs: &Dirs) -> Vec<FileProblem> {
    let root = dirs.synced_memory();
    let mut faults = Vec::new();
    if matches!(storage::if_present(root.symlink_metadata()), Ok(None)) {
        return faults;
    }
    let to_set_aside = |path: PathBuf, error: io::Error| {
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
    };
    if let Err(error) = State::load(&root) {
        faults.push(to_set_aside(State::file(&root), error));
    }
    if let Err(error) = Revocations::load(dirs) {
        faults.push(Revocations::fault(dirs, &error));
    }
    let lock_file = sync::Options::new(dirs, root.clone(), sync::Direction::Neither).lock_file;
    if let Err(error) = sync::check_lock_file(&lock_file) {
        faults.push(to_set_aside(lock_file, error));
    }
    let cards = SignerProfile::damaged_in(&root);
    for found in unreadable::all(&root)
        .into_iter()
        .filter(|found| !cards.contains(&found.path))
    {
        faults.push(FileProblem {
            path: root.join(found.path),
            problem: found.problem,
            repair: found.repair,
        });
    }
    for path in cards {
        let (problem, repair) = (
            "it is no valid signer card".into(),
            "hookward memory sync".into(),
        );
        faults.push(FileProblem {
            path: root.join(path),
            problem,
            repair,
        });
    }
    faults
}
