//! A vault that several people can write.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use hookward_password::WrappedKey;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Scratch, api_key};
use crate::vault::team::member;
use crate::vault::{PASSWORD, file_of, vault, with_vault};

const MAGIC: &[u8] = b"hookward-vault 1\n";

/// Edits a vault's contents, as anyone with the password can.
fn rewrite(file: &Path, edit: impl FnOnce(&mut Value)) {
    let bytes = fs::read(file).unwrap();
    let header_end = MAGIC.len()
        + bytes[MAGIC.len()..]
            .iter()
            .position(|byte| *byte == b'\n')
            .unwrap()
        + 1;
    let (head, body) = bytes[..bytes.len() - 32].split_at(header_end);
    let header: Value = serde_json::from_slice(&head[MAGIC.len()..]).unwrap();
    let slot: WrappedKey = serde_json::from_value(header["slot"].clone()).unwrap();
    let key = slot.decrypt(PASSWORD.1, MAGIC).unwrap().unwrap();
    let mut contents = serde_json::from_slice(&key.decrypt(head, body).unwrap()).unwrap();
    edit(&mut contents);
    let bytes = [
        head,
        &key.encrypt(head, contents.to_string().as_bytes()).unwrap(),
    ]
    .concat();
    fs::write(file, [&bytes[..], &Sha256::digest(&bytes)].concat()).unwrap();
}

#[test]
fn a_forged_author_gets_no_copy_and_an_honest_one_keeps_theirs() {
    let admin = with_vault();
    let writer = member(&admin, "dev", "writer");
    let (file, key) = (
        file_of(&admin),
        writer
            .run(&["vault", "identity", "show"])
            .out
            .trim()
            .to_owned(),
    );
    let as_writer = |verb: &str, name: &str| {
        vault(
            &writer,
            &[verb, name, "--vault", file.to_str().unwrap()],
            &[PASSWORD],
        )
    };
    for name in ["SIGNED", "UNSIGNED"] {
        as_writer("set", name)
            .answer(&[("Value", "set-by-the-writer")])
            .ends(0);
    }
    rewrite(&file, |contents| {
        let secrets = &mut contents["secrets"];
        // This is how the first release stores a writer's secret.
        secrets["UNSIGNED"]["value"]["sealed"]
            .as_object_mut()
            .unwrap()
            .remove("signatures")
            .unwrap();
        secrets["API_KEY"]["value"]["sealed"]["author"] = json!(key);
        secrets["OTHER_KEY"]["value"]["sealed"]["author"] = json!(key);
        secrets["OTHER_KEY"]["value"]["sealed"]["copies"][&key] = json!("AAAA");
    });
    member(&admin, "ci", "runner");
    assert!(!as_writer("reveal", "API_KEY").ends(1).contains(&api_key()));
    as_writer("reveal", "OTHER_KEY").ends(1);
    for name in ["SIGNED", "UNSIGNED"] {
        assert!(
            as_writer("reveal", name)
                .ends(0)
                .contains("set-by-the-writer")
        );
    }
    let shown = vault(&admin, &["export", "--for", "dev"], &[PASSWORD]).ends(0);
    assert!(
        shown.contains("Exported SIGNED for dev") && shown.contains("UNSIGNED is left out"),
        "{shown}"
    );
}

#[test]
fn a_writer_cannot_block_their_own_removal() {
    let admin = with_vault();
    member(&admin, "dev", "writer");
    rewrite(&file_of(&admin), |contents| {
        contents["secrets"]["API_KEY"]["value"]["sealed"]["copies"] = json!({})
    });
    vault(&admin, &["member", "remove", "dev"], &[PASSWORD]).ends(0);
}

#[test]
fn a_stored_signature_of_an_author_still_counts() {
    let scratch = Scratch::empty();
    scratch.write(
        "~/.local/share/hookward/keys/identity.key",
        &format!("hookward-identity-1:{}\n", "02".repeat(32)),
    );
    scratch.write_bytes("team", include_bytes!("../../formats/team-signed-v1.vault"));
    let shown = vault(
        &scratch,
        &["export", "--for", "dev", "--vault", "team"],
        &[PASSWORD],
    )
    .ends(0);
    assert!(shown.contains("Exported GREETING for dev"), "{shown}");
}

#[test]
fn saving_keeps_the_mode_and_group_and_shares_an_older_lock() {
    let scratch = with_vault();
    let (file, lock) = (
        file_of(&scratch),
        file_of(&scratch).with_added_extension("lock"),
    );
    if rustix::process::geteuid().is_root() {
        chown(&file, None, Some(4242)).unwrap();
    }
    fs::set_permissions(&file, Permissions::from_mode(0o660)).unwrap();
    let access = |path: &Path| {
        path.metadata()
            .map(|file| (file.mode() & 0o777, file.gid()))
            .unwrap()
    };
    let shared = access(&file);
    assert_eq!(access(&lock).0, 0o600);
    vault(&scratch, &["remove", "OTHER_KEY"], &[PASSWORD]).ends(0);
    assert_eq!([access(&file), access(&lock)], [shared; 2]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_lock_that_cannot_be_opened_names_a_way_on() {
    let scratch = with_vault();
    fs::set_permissions(
        file_of(&scratch).with_added_extension("lock"),
        Permissions::from_mode(0o0),
    )
    .unwrap();
    let remove = || {
        super::damage::unprivileged(&scratch, &["vault", "remove", "OTHER_KEY"]).answer(&[PASSWORD])
    };
    let shown = remove().ends(1);
    // The general advice comes first, and the command for this lock last.
    let remedy = shown.rsplit('`').nth(1).unwrap();
    scratch
        .command("sh")
        .args(["-c", remedy])
        .assert()
        .success();
    remove().ends(0);
}

#[test]
fn json_has_no_terminal_controls() {
    let scratch = with_vault();
    fs::copy(file_of(&scratch), scratch.path("a\u{9b}\u{202e}")).unwrap();
    assert!(
        scratch
            .run(&["vault", "list", "--json", "--vault", "a\u{9b}\u{202e}"])
            .out
            .contains(r"a\u009b\u202e")
    );
}
