//! Members, roles, grants and exports.

use std::fs;

use super::{NEW_PASSWORD, PASSWORD, file_of, other_key, unlock, vault, with_vault};
use crate::support::{Scratch, api_key};

pub fn member(admin: &Scratch, name: &str, role: &str) -> Scratch {
    let person = Scratch::empty();
    let key = person.run(&["vault", "identity", "create"]).out;
    vault(
        admin,
        &[
            "member", "add", name, "--pubkey", &key, "--role", role, "--yes",
        ],
        &[PASSWORD],
    )
    .ends(0);
    person
}

#[test]
fn roles_and_grants_hold_on_every_verb() {
    let admin = with_vault();
    let (runner, writer, outsider) = (
        member(&admin, "ci", "runner"),
        member(&admin, "dev", "writer"),
        Scratch::empty(),
    );
    vault(&admin, &["grant", "API_KEY", "--to", "ci"], &[PASSWORD]).ends(0);
    let file = file_of(&admin);
    let file = file.to_str().unwrap();
    let does = |who: &Scratch, verb: &str| {
        who.write(".env", "NEW=1\n");
        vault(
            who,
            &[verb.split(' ').collect(), vec!["--vault", file]].concat(),
            &[PASSWORD],
        )
    };
    for verb in [
        "set A",
        "remove API_KEY",
        "reveal API_KEY",
        "copy API_KEY",
        "import .env",
        "passwd",
        "export --for ci",
        "grant OTHER_KEY --to ci",
    ] {
        assert!(
            does(&runner, verb).ends(1).contains("has the role runner"),
            "{verb}"
        );
    }
    for verb in [
        "member remove ci",
        "grant OTHER_KEY --to dev",
        "revoke API_KEY --from ci",
    ] {
        assert!(
            does(&writer, verb).ends(1).contains("has the role writer"),
            "{verb}"
        );
    }
    assert!(does(&outsider, "unlock").ends(1).contains("not a member"));
    assert!(
        does(&writer, "reveal API_KEY")
            .ends(1)
            .contains("not granted")
    );
    does(&writer, "set MINE")
        .answer(&[("Value", "set-by-the-writer")])
        .ends(0);
    assert!([&writer, &admin].iter().all(|who| {
        does(who, "reveal MINE")
            .ends(0)
            .contains("set-by-the-writer")
    }));
    assert!(
        does(&admin, "member remove owner")
            .ends(1)
            .contains("without an admin")
    );

    let _guard = unlock(&runner, &["--pre-admit", "--vault", file]);
    let runs = |secret| {
        runner
            .run(&["run", "--vault", file, "-s", secret, "--", "true"])
            .code
            == 0
    };
    assert!(runs("API_KEY") && !runs("OTHER_KEY"));
    let before = fs::read(file).unwrap();
    assert!(
        does(&admin, "member remove ci")
            .ends(0)
            .contains("rotate what they could read: API_KEY")
    );
    assert!(!runs("API_KEY"));
    fs::write(file, before).unwrap();
    assert!(does(&admin, "member list").ends(1).contains("rolled back"));
}

#[test]
fn an_export_opens_for_its_member_alone_and_only_as_it_was_signed() {
    let admin = with_vault();
    let (runner, other) = (
        member(&admin, "ci", "runner"),
        member(&admin, "dev", "writer"),
    );
    vault(&admin, &["grant", "API_KEY", "--to", "ci"], &[PASSWORD]).ends(0);
    vault(&admin, &["export", "--for", "ci"], &[PASSWORD]).ends(0);
    let (export, sender) = (
        admin.read("ci.export"),
        admin.run(&["vault", "identity", "show"]).out,
    );
    assert!(!admin.has_on_disk(&api_key()) && !admin.has_on_disk(&other_key()));
    other.write("x", &export);
    assert!(
        vault(&other, &["import", "x"], &[])
            .ends(1)
            .contains("another identity")
    );
    runner.write(
        "x",
        &export.replace(
            sender.trim(),
            other.run(&["vault", "identity", "show"]).out.trim(),
        ),
    );
    assert!(
        vault(&runner, &["import", "x"], &[])
            .ends(1)
            .contains("signature does not fit")
    );
    runner.write("x", &export.replace('\n', "\r\n"));
    vault(&runner, &["import", "x"], &NEW_PASSWORD)
        .answer(&[("Is that", "n")])
        .ends(1);
    vault(&runner, &["import", "x", "--from", &sender], &[PASSWORD]).ends(0);
    assert_eq!(runner.run(&["vault", "list"]).out, "API_KEY\n");
    assert!(
        vault(&runner, &["reveal", "API_KEY"], &[PASSWORD])
            .ends(0)
            .contains(&api_key())
    );
}
