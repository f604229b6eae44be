//! Every form of the index gives the same verdicts, and a damaged one clears nothing.

use std::fs;

use super::replace_with_pipe;
use crate::support::{Scratch, pem};

fn with_tracked_key(object_format: &str) -> Scratch {
    let scratch = Scratch::empty();
    fs::remove_dir_all(scratch.path(".git")).unwrap();
    scratch.git(&["init", "-q", "--object-format", object_format]);
    scratch.write("deploy/id_rsa", &pem("RSA PRIVATE KEY", 1));
    scratch.write(".env.development", "PORT=3000\n");
    scratch.write("docs/guide.md", "Hello.\n");
    scratch.commit();
    scratch.write("local/id_rsa", &pem("RSA PRIVATE KEY", 2));
    scratch
}

#[test]
fn every_form_of_the_index_gives_the_same_verdicts() {
    for object_format in ["sha1", "sha256"] {
        let scratch = with_tracked_key(object_format);
        for change in [
            "update-index --split-index",
            "update-index --index-version 4",
            "update-index --no-split-index",
            "sparse-checkout set --sparse-index deploy local",
        ] {
            scratch.git(&change.split(' ').collect::<Vec<_>>());
            scratch.shell("git grep -h .").blocks("deploy/id_rsa");
            scratch
                .shell("git grep -h . local; cat .env.development")
                .passes();
        }
    }
}

#[test]
fn a_damaged_index_hides_no_file_and_clears_none() {
    let damages: [fn(&Scratch, &[u8]); 5] = [
        |it, _| it.write(".git/index", ""),
        |it, index| it.write_bytes(".git/index", &index[..index.len() / 2]),
        |it, index| it.write_bytes(".git/index", &[&index[..8], &[0; 4], &index[12..]].concat()),
        |it, _| replace_with_pipe(it, ".git/index"),
        |it, _| {
            it.git(&["update-index", "--split-index"]);
            it.command("sh")
                .args(["-c", "rm .git/sharedindex.*"])
                .assert()
                .success();
        },
    ];
    for damage in damages {
        let scratch = with_tracked_key("sha1");
        damage(&scratch, &fs::read(scratch.path(".git/index")).unwrap());
        scratch.shell("git grep -h . local").blocks("local/id_rsa");
        scratch.shell("git clean -fd local").blocks("local/id_rsa");
        scratch.shell("cat .env.development").blocks("dotenv");
        scratch.shell("git grep -h . docs").passes();
    }
}
