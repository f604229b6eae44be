//! What is on the disk, and who can open it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{FILE, Shelf, corpus};
use crate::terminal::Screen;

#[test]
fn no_word_is_on_the_disk_and_each_failure_has_its_kind() {
    let mut shelf = Shelf::with(&["--encrypted"]);
    // While another process has it open, the log stays.
    let other = shelf.database();
    other
        .query_row("SELECT count(*) FROM pages", [], |row| row.get::<_, i64>(0))
        .unwrap();
    let record = |text| json!({"text": text, "scope": "wombat", "markers": ["quokka"], "subject": "numbat", "session": "dingo", "ref": "echidna"});
    shelf.import(
        [record("platypus")]
            .into_iter()
            .chain(corpus(200))
            .chain([record("kangaroo")]),
    );
    shelf.import([record("wallaby")]);
    assert!(
        shelf
            .scratch
            .path(&format!("{FILE}-wal"))
            .metadata()
            .unwrap()
            .len()
            > 0
    );
    assert!(
        !shelf.scratch.has_on_disk(
            "platypus\nkangaroo\nwallaby\nwombat\nquokka\nnumbat\ndingo\nechidna\nonly1"
        )
    );
    assert!(["", "-wal"].iter().all(|end| {
        shelf
            .scratch
            .path(&format!("{FILE}{end}"))
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077
            == 0
    }));

    shelf.does(&["passwd", "--new-passphrase-env", "OTHER"]);
    assert_eq!(shelf.fails(&["recall", "wallaby"]), "auth_failed");
    shelf.flags.clear();
    assert!(
        shelf.fails(&["remember", "x"]) == "store_locked"
            && shelf.fails(&["stats", "--passphrase-env", "UNSET"]) == "store_locked"
    );
    assert!(
        Screen::hookward(&shelf.scratch, &["store", "recall", "wallaby"])
            .answer(&[("Passphrase", "wrong horse")])
            .ends(0)
            .contains("wallaby")
    );
    assert_eq!(
        Shelf::with(&[]).fails(&["remember", "x", "--passphrase-env", "OTHER"]),
        "auth_failed"
    );
}

#[test]
fn a_ciphertext_opens_only_in_its_own_place() {
    let shelf = Shelf::with(&["--encrypted"]);
    shelf.import(corpus(300));
    shelf.does(&["remember", "first"]);
    shelf.does(&["remember", "second"]);
    for (table, key) in [("pages", 0), ("recent", 301)] {
        shelf
            .database()
            .execute(
                &format!("UPDATE {table} SET data = (SELECT data FROM {table} WHERE key = ?1 + 1) WHERE key = ?1"),
                [key],
            )
            .unwrap();
    }
    assert_eq!(
        shelf.said(&["validate", "--json"]).json()["errors"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(shelf.finds(&["first second"]), [302]);
}

#[test]
fn encrypting_and_forgetting_leave_nothing_behind() {
    let mut shelf = Shelf::with(&[]);
    let other = shelf.database();
    other
        .query_row("SELECT count(*) FROM pages", [], |row| row.get::<_, i64>(0))
        .unwrap();
    shelf.import(corpus(150));
    ["platypus", "kangaroo"]
        .iter()
        .for_each(|word| drop(shelf.does(&["remember", word])));
    assert!(shelf.scratch.has_on_disk("platypus"));
    shelf.does(&["forget", "151", "7"]);
    assert!(!shelf.scratch.has_on_disk("platypus") && shelf.finds(&["platypus only7"]).is_empty());
    assert_eq!(shelf.does(&["remember", "wallaby"])["id"], 153);
    assert_eq!(
        shelf.fails(&["init", "--encrypted", "--passphrase-env", "PHRASE"]),
        "invalid_request"
    );
    shelf.flags = vec!["--passphrase-env", "PHRASE"];
    shelf.does(&["encrypt"]);
    assert!(
        !shelf
            .scratch
            .has_on_disk("kangaroo\nwallaby\nonly1\nscope1")
    );
    assert!(
        shelf.finds(&["wallaby"]) == [153] && shelf.does(&["validate", "--deep"])["records"] == 151
    );
}
