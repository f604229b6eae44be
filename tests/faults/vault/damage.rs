//! Each of the vault's stored files, damaged in five ways.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hookward_core::storage;
use hookward_core::storage::dirs::Dirs;
use hookward_vault::health;
use hookward_vault::session::Address;

use crate::support::{HOOKWARD, Scratch, api_key};
use crate::terminal::Screen;
use crate::vault::team::member;
use crate::vault::{NEW_PASSWORD, PASSWORD, file_of, unlock, vault, with_vault};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    Emptied,
    CutShort,
    Garbage,
    Unreadable,
    Folder,
}

const ALL: [Damage; 5] = [
    Damage::Emptied,
    Damage::CutShort,
    Damage::Garbage,
    Damage::Unreadable,
    Damage::Folder,
];

impl Damage {
    fn apply(self, file: &Path, intact: &[u8]) {
        fs::write(file, intact).unwrap();
        match self {
            Damage::Emptied => fs::write(file, ""),
            Damage::CutShort => fs::write(file, &intact[..intact.len() / 2]),
            Damage::Garbage => fs::write(file, b"\xff\x00garbage"),
            Damage::Unreadable => fs::set_permissions(file, Permissions::from_mode(0o0)),
            Damage::Folder => fs::remove_file(file).and_then(|()| fs::create_dir(file)),
        }
        .unwrap();
    }
}

/// Hookward at a terminal, bound by file permissions even when the tests run as root.
pub fn unprivileged(scratch: &Scratch, args: &[&str]) -> Screen {
    let mut command = scratch.process("setsid");
    command.arg("--ctty");
    if rustix::process::geteuid().is_root() {
        command.args(["setpriv", "--bounding-set=-all", "--inh-caps=-all"]);
    }
    command.arg(HOOKWARD).args(args);
    Screen::of(command)
}

fn dirs(scratch: &Scratch) -> Dirs {
    Dirs::under(scratch.home.clone())
}

/// Finds the one fault and repairs it, on a thread that file permissions bind.
fn repair(scratch: &Scratch, file: &Path, damage: Damage) {
    let kept = || {
        let names = fs::read_dir(file.parent().unwrap())
            .unwrap()
            .map(|entry| entry.unwrap().path());
        names
            .filter(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "damaged")
            })
            .count()
    };
    let (before, dirs) = (kept(), dirs(scratch));
    let faulty = std::thread::spawn(move || {
        let mut powers = rustix::thread::capabilities(None).unwrap();
        powers.effective = rustix::thread::CapabilitySet::empty();
        rustix::thread::set_capabilities(None, powers).unwrap();
        let faults = health::check(&dirs);
        faults
            .iter()
            .for_each(|fault| drop(fault.repair().unwrap()));
        assert!(health::check(&dirs).is_empty());
        faults
            .into_iter()
            .map(|fault| fault.path)
            .collect::<Vec<_>>()
    });
    assert_eq!(faulty.join().unwrap(), [file], "{damage:?}");
    assert_eq!(
        kept() - before,
        usize::from(damage != Damage::Unreadable),
        "{damage:?}"
    );
}

#[track_caller]
fn assert_names_the_repair(shown: &str) {
    assert!(
        shown.contains("hookward repair") && !shown.contains(&api_key()),
        "{shown}"
    );
}

#[test]
fn a_damaged_vault_is_not_replaced_by_the_global_one() {
    let scratch = with_vault();
    vault(&scratch, &["init", "--global"], &NEW_PASSWORD).ends(0);
    let file = file_of(&scratch);
    let intact = fs::read(&file).unwrap();
    for damage in ALL {
        damage.apply(&file, &intact);
        assert_names_the_repair(&unprivileged(&scratch, &["vault", "list"]).ends(1));
        repair(&scratch, &file, damage);
        unprivileged(&scratch, &["vault", "list"]).ends(0);
    }
    let folder = file.parent().unwrap();
    fs::set_permissions(folder, Permissions::from_mode(0o0)).unwrap();
    assert_names_the_repair(&unprivileged(&scratch, &["vault", "list"]).ends(1));
    repair(&scratch, folder, Damage::Unreadable);
}

#[test]
fn a_damaged_identity_is_never_overwritten() {
    let scratch = Scratch::empty();
    let create = || unprivileged(&scratch, &["vault", "identity", "create"]);
    create().ends(0);
    let file = scratch.path("~/.local/share/hookward/keys/identity.key");
    let intact = fs::read(&file).unwrap();
    for damage in ALL {
        damage.apply(&file, &intact);
        assert_names_the_repair(&create().ends(1));
        repair(&scratch, &file, damage);
        create().ends(0);
    }
}

fn pin_of(scratch: &Scratch) -> PathBuf {
    scratch.path(&format!(
        "~/.local/state/hookward/rosters/{}.json",
        storage::name_for(&file_of(scratch))
    ))
}

#[test]
fn a_damaged_pin_admits_no_older_roster_unasked() {
    let admin = with_vault();
    member(&admin, "former", "writer");
    let (file, pin) = (file_of(&admin), pin_of(&admin));
    let older = fs::read(&file).unwrap();
    vault(&admin, &["member", "remove", "former"], &[PASSWORD]).ends(0);
    let (current, intact) = (fs::read(&file).unwrap(), fs::read(&pin).unwrap());
    fs::write(&file, older).unwrap();
    let reveal = || unprivileged(&admin, &["vault", "reveal", "API_KEY"]).answer(&[PASSWORD]);
    for damage in ALL {
        damage.apply(&pin, &intact);
        let shown = reveal().answer(&[("Is that", "n")]).ends(1);
        assert_names_the_repair(&shown);
        assert!(shown.contains("former  writer"), "{shown}");
        repair(&admin, &pin, damage);
        let again = if damage == Damage::Unreadable {
            &[][..]
        } else {
            &[("Is that", "n")]
        };
        assert!(!reveal().answer(again).ends(1).contains(&api_key()));
    }
    fs::write(&file, current).unwrap();
    fs::write(&pin, r#"{"format": 1}"#).unwrap();
    reveal().answer(&[("Is that", "y")]).ends(0);
    assert_eq!(fs::read(&pin).unwrap(), intact);
    assert!(reveal().ends(0).contains(&api_key()));
}

#[test]
fn a_guard_starts_again_after_damage_to_its_files() {
    let scratch = with_vault();
    let start_and_lock = || {
        let guard = unlock(&scratch, &[]);
        assert!(health::check(&dirs(&scratch)).is_empty());
        scratch.hookward(&["vault", "lock"]).success();
        guard.ends(0);
    };
    start_and_lock();
    let socket = Address::of(&dirs(&scratch), &file_of(&scratch)).0;
    let (record, lock) = (
        socket.with_extension("json"),
        socket.with_added_extension("lock"),
    );
    let intact = fs::read(&record).unwrap();
    for damage in ALL {
        damage.apply(&record, &intact);
        assert_names_the_repair(&unprivileged(&scratch, &["vault", "status"]).ends(1));
        repair(&scratch, &record, damage);
    }
    for damage in [Damage::Garbage, Damage::Folder] {
        damage.apply(&socket, b"");
        assert!(
            scratch
                .run(&["run", "-s", "API_KEY", "true"])
                .err
                .contains("the vault is locked")
        );
        repair(&scratch, &socket, damage);
    }
    Damage::Unreadable.apply(&lock, b"");
    assert_names_the_repair(&unprivileged(&scratch, &["vault", "unlock"]).ends(1));
    repair(&scratch, &lock, Damage::Unreadable);
    Damage::Folder.apply(&lock, b"");
    repair(&scratch, &lock, Damage::Folder);
    start_and_lock();
}

#[test]
fn a_guard_can_be_locked_after_its_vault_is_set_aside() {
    let scratch = with_vault();
    let (guard, file) = (unlock(&scratch, &[]), file_of(&scratch));
    Damage::Garbage.apply(&file, b"");
    repair(&scratch, &file, Damage::Garbage);
    scratch
        .hookward(&["vault", "lock"])
        .stdout("The vault is locked.\n");
    guard.ends(0);
}
