//! `explain`, `peek`, `pause` and `resume`, and what every command shares.

use hookward_core::storage;
use hookward_sys::clock;
use predicates::prelude::*;
use predicates::str::contains;

use crate::install::succeed;
use crate::support::{HOOKWARD, Said, Scratch, api_key};

#[test]
fn every_command_has_an_example() {
    let scratch = Scratch::empty();
    let help = succeed(&scratch, &["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names: Vec<_> = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect();
    assert!(names.contains(&"install"));
    for name in names {
        scratch
            .hookward(&[name, "--help"])
            .success()
            .stdout(contains("Example"));
    }
    scratch.hookward(&["nonsense"]).code(2);
}

#[test]
fn explain_gives_effects_rule_and_verdict() {
    let scratch = Scratch::with_secrets();
    scratch
        .hookward(&["explain", "cp README.md out.txt"])
        .success()
        .stdout(contains("write   out.txt"));
    scratch
        .hookward(&["explain", "notes.txt"])
        .code(1)
        .stdout(contains("blocked by dotenv"));
    let said = Said::from(
        scratch
            .command(HOOKWARD)
            .args(["explain", "--json", "cat .e*v"])
            .output()
            .unwrap(),
    )
    .json();
    assert_eq!(
        (&said["verdict"], &said["block"]["rule"]),
        (&"block".into(), &"dotenv".into())
    );
}

#[test]
fn peek_shows_keys_and_no_value() {
    let scratch = Scratch::with_secrets();
    scratch.shell("cat .env").blocks("hookward peek .env");
    scratch.shell("hookward peek .env").passes();
    scratch
        .hookward(&["peek", ".env"])
        .success()
        .stdout(contains("API_KEY=***").and(contains(api_key()).not()));
    scratch
        .hookward(&["peek", "certs/server.key"])
        .success()
        .stdout(contains("Not shown: 1"));
    scratch
        .hookward(&["peek", "absent"])
        .code(1)
        .stderr(contains("cannot read absent"));
}

#[test]
fn a_pause_needs_the_person_and_covers_one_repository() {
    let mut scratch = Scratch::with_secrets();
    scratch
        .hookward(&["pause", "--for", "10m"])
        .code(1)
        .stderr(contains("needs a terminal"));
    scratch.hookward(&["pause", "--for", "25h"]).code(2);
    scratch
        .shell("hookward pause --for 10m")
        .blocks("person-only");
    assert_eq!(scratch.at_terminal(&["pause", "--for", "10m"], "").code, 0);
    scratch.shell("cat .env").warns("paused");

    let paused = std::mem::replace(&mut scratch.project, scratch.home.clone());
    scratch.shell("cat .env").blocks("dotenv");
    scratch.project = paused;
    scratch.hookward(&["resume"]).success();
    scratch.shell("cat .env").blocks("dotenv");
}

#[test]
fn a_pause_of_format_1_holds_until_its_end() {
    let scratch = Scratch::with_secrets();
    let file = format!(
        "~/.local/state/hookward/pauses/{}.json",
        storage::name_for(&scratch.project)
    );
    let sample = include_str!("formats/pause-v1.json")
        .replace("{project}", scratch.project.to_str().unwrap());
    scratch.write(
        &file,
        &sample.replace("1800000000", &(clock::now() + 600).to_string()),
    );
    scratch.shell("cat .env").warns("paused");
    scratch.write(
        &file,
        &sample.replace("1800000000", &(clock::now() - 1).to_string()),
    );
    scratch.shell("cat .env").blocks("dotenv");
}
