//! Many files, many values, and folders of data.

use std::fs;

use predicates::str::contains;

use super::{assert_guarded, shown};
use crate::policy::PROJECT;
use crate::support::{Scratch, noise};
use crate::write_guard::write;

fn settings(seeds: std::ops::Range<u64>) -> String {
    seeds
        .map(|seed| format!("API_KEY={}\n", noise(seed, 32)))
        .collect()
}

#[test]
fn hundreds_of_files_and_thousands_of_values_are_known() {
    let scratch = Scratch::empty();
    for file in 0..600 {
        scratch.write(
            &format!("services/{file}/.env"),
            &settings(1000 + file * 7..1007 + file * 7),
        );
    }
    scratch.write(
        ".env",
        &format!("{}{}", "# A comment.\n".repeat(30_000), settings(80..81)),
    );
    scratch.write(
        "~/.aws/credentials",
        &format!("aws_secret_access_key = {}", noise(81, 40)),
    );
    let mut values: Vec<_> = (0..600).map(|file| noise(1000 + file * 7, 32)).collect();
    values.extend([noise(80, 32), noise(81, 40)]);
    let output = shown(&scratch, &values.join(" - "));
    // A few values in a thousand read as words by chance.
    assert!(
        values
            .iter()
            .filter(|value| output.contains(*value))
            .count()
            <= 3
    );
    assert!(
        output.ends_with("[hookward:redacted API_KEY] - [hookward:redacted aws_secret_access_key]")
    );
    scratch.hookward(&["check"]).success();
}

#[test]
fn what_is_past_a_limit_is_named_once_and_pushes_nothing_out() {
    let scratch = Scratch::empty();
    scratch.write("big/.env", &"#".repeat(5 << 20));
    scratch.write(".env", &settings(82..83));
    scratch.write(
        "~/.netrc",
        &format!("machine a login b password {}", noise(83, 32)),
    );
    assert_guarded(&scratch, &noise(82, 32), "API_KEY");
    write(&scratch, "a", "fine").warns("big/.env is past the limit");
    write(&scratch, "a", "fine").passes();

    scratch.write(PROJECT, "[paths]\nsecret = [\"keys.list\"]\n");
    scratch.write(
        "keys.list",
        &(10_000..18_400)
            .map(|seed| noise(seed, 24) + "\n")
            .collect::<String>(),
    );
    write(&scratch, "a", "fine").warns("too many secret values, so some in keys.list");
    write(&scratch, "a", &noise(83, 32)).blocks("~/.netrc");
    scratch
        .hookward(&["check"])
        .code(1)
        .stdout(contains("big/.env"))
        .stdout(contains("keys.list"));
}

/// How many of the data files a call reads, which the list of files shows.
fn data_files_listed(scratch: &Scratch) -> usize {
    let lists = fs::read_dir(scratch.path("~/.local/state/hookward/secret-files")).unwrap();
    let count = |bytes: Vec<u8>| {
        String::from_utf8(bytes)
            .unwrap()
            .matches("/record-")
            .count()
    };
    lists
        .map(|entry| count(fs::read(entry.unwrap().path()).unwrap()))
        .sum()
}

#[test]
fn a_folder_of_data_gets_a_fixed_share() {
    let large = format!("[{}0]", r#"{"name": "A customer"}, "#.repeat(9000));
    for (files, folders, text, most_read) in [
        (40, 1, large.as_str(), 0),
        (3000, 1, "{}", 256),
        (600, 600, "{}", 256),
    ] {
        let scratch = Scratch::empty();
        scratch.write(
            PROJECT,
            "[paths]\nsecret = [\"customer-data/**\", \"deploy/prod/app.conf\"]\n",
        );
        for file in 0..files {
            scratch.write(
                &format!("customer-data/{}/record-{file}.json", file % folders),
                text,
            );
        }
        scratch.write("customer-data/0/.env", &settings(84..85));
        scratch.write(
            "customer-data/0/credentials.json",
            &format!(r#"{{"token": "{}"}}"#, noise(85, 32)),
        );
        scratch.write(
            "deploy/prod/app.conf",
            &format!("password = {}", noise(86, 32)),
        );
        assert_guarded(&scratch, &noise(84, 32), "API_KEY");
        assert_guarded(&scratch, &noise(85, 32), "token");
        assert_guarded(&scratch, &noise(86, 32), "password");
        if most_read == 0 {
            scratch.write(
                "customer-data/0/export.conf",
                &format!("secret = {}", noise(87, 32)),
            );
            assert_guarded(&scratch, &noise(87, 32), "secret");
        }
        assert!(data_files_listed(&scratch) <= most_read);
        scratch
            .hookward(&["check"])
            .success()
            .stdout(contains("customer-data holds too much data"));
    }
}
