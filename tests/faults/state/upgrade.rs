//! An upgrade trips nothing, wherever it stops.

use std::fs;
use std::io::Write;

use super::{data, guarded};
use crate::support::HOOKWARD;

#[test]
fn old_and_new_programs_both_count_until_the_swap_is_over() {
    let scratch = guarded();
    let release = scratch.path("~/release");
    fs::create_dir(&release).unwrap();
    for installed in hookward_core::storage::list(&data(&scratch, "bin")).unwrap() {
        let copy = release.join(installed.file_name().unwrap());
        // A child process makes the copy: a file that this process has open for writing could not be run.
        let script = r#"cp "$0" "$1" && echo newer >> "$1""#;
        scratch
            .command("sh")
            .args(["-c", script])
            .args([&installed, &copy])
            .assert()
            .success();
    }
    // The limit on a file's size ends the upgrade at `hookward`, the largest, after some hooks were swapped.
    let blocks = fs::metadata(HOOKWARD).unwrap().len() / 512 - 1;
    let script = format!(r#"ulimit -c 0; ulimit -f {blocks}; exec "$0" upgrade"#);
    scratch
        .command("sh")
        .args(["-c", &script])
        .arg(release.join("hookward"))
        .assert()
        .failure();
    let is_new = |name: &str| {
        fs::read(data(&scratch, "bin").join(name))
            .unwrap()
            .ends_with(b"newer\n")
    };
    assert!(is_new("integrity-check") && !is_new("hookward"));
    scratch.start("claude").passes();

    scratch
        .command(release.join("hookward"))
        .arg("upgrade")
        .assert()
        .success();
    scratch.start("claude").passes();
    scratch.hookward(&["alerts"]).success();

    let mut program = fs::OpenOptions::new()
        .append(true)
        .open(data(&scratch, "bin/write-guard"))
        .unwrap();
    program.write_all(b"tampered").unwrap();
    scratch.start("claude").warns("write-guard was replaced");
}
