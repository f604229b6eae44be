//! What the hooks read from git's files, compared with git's own answers.

use fastrand::Rng;
use hookward_analysis::disk::Tracking;
use hookward_core::repo::LocalDisk;
use hookward_core::repo::config::GitConfig;
use hookward_core::repo::project::GitDirs;

use crate::support::Scratch;

const FILES: [&str; 9] = [
    "a",
    "b.key",
    ".env",
    "d/a.key",
    "d/.env",
    "d/e/a",
    "d/e/b.key",
    "e/a",
    "e/d/b c",
];

fn listed(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    let output = scratch
        .command("git")
        .args(["ls-files", "-z"])
        .args(flags)
        .output()
        .unwrap();
    String::from_utf8(output.stdout)
        .unwrap()
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_index_version_gives_the_tracked_files() {
    let scratch = Scratch::empty();
    FILES.iter().for_each(|name| scratch.write(name, "x"));
    scratch.git(&["add", "a", "d/e", "d/.env"]);
    for (version, intended) in [("2", "a"), ("3", "e"), ("4", "b.key")] {
        scratch.git(&["add", "--intent-to-add", intended]);
        scratch.git(&["update-index", "--index-version", version]);
        let (disk, tracked) = (LocalDisk::view(&scratch.home), listed(&scratch, &[]));
        for name in FILES {
            assert_eq!(
                disk.is_tracked(&scratch.path(name)),
                tracked.contains(&name.into()),
                "{name} in {version}"
            );
        }
    }
}

#[test]
fn ignore_files_mean_what_they_mean_to_git() {
    let scratch = Scratch::empty();
    FILES.iter().for_each(|name| scratch.write(name, "x"));
    let mut random = Rng::with_seed(3);
    for _ in 0..300 {
        let mut pattern = || {
            let mut pick = |choices: &[&'static str]| *random.choice(choices).unwrap();
            let folder = pick(&["", "", "", "/", "d/", "**/", "*/", "d/**/"]);
            let name = pick(&[
                "a", "*.key", ".env", "d", "e", "*", "**", "[ab]*", "?", "b\\ c",
            ]);
            format!(
                "{}{folder}{name}{}",
                pick(&["", "", "!"]),
                pick(&["\n", "\n", "/\n", " \n", "\r\n"])
            )
        };
        let texts = [pattern() + &pattern() + &pattern(), pattern()];
        scratch.write(".gitignore", &texts[0]);
        scratch.write("d/.gitignore", &texts[1]);
        let (disk, seen) = (
            LocalDisk::view(&scratch.home),
            listed(&scratch, &["--others", "--exclude-standard"]),
        );
        for name in FILES {
            assert_eq!(
                disk.may_be_ignored(&scratch.path(name)),
                !seen.contains(&name.into()),
                "{name} under {texts:?}"
            );
        }
    }
}

#[test]
fn a_split_index_gives_the_tracked_files_after_any_change() {
    let scratch = Scratch::empty();
    let names: Vec<_> = (0..400).map(|number| format!("f{number:03}")).collect();
    names.iter().for_each(|name| scratch.write(name, "x"));
    scratch.git(&["config", "splitIndex.maxPercentChange", "100"]);
    scratch.git(&["add", "."]);
    scratch.git(&["update-index", "--split-index"]);
    let mut random = Rng::with_seed(4);
    for round in 0..12 {
        let start = random.usize(..250);
        let chosen = &names[start..start + random.usize(1..150)];
        chosen
            .iter()
            .step_by(7)
            .for_each(|name| scratch.write(name, &round.to_string()));
        let change = if round % 3 == 2 {
            "--add"
        } else {
            "--force-remove"
        };
        scratch
            .command("git")
            .args(["update-index", change])
            .args(chosen)
            .assert()
            .success();
        let (disk, tracked) = (LocalDisk::view(&scratch.home), listed(&scratch, &[]));
        for name in &names {
            let expected = if tracked.contains(name) {
                Tracking::Tracked
            } else {
                Tracking::Untracked
            };
            assert_eq!(
                disk.tracking(&scratch.path(name)),
                expected,
                "{name} in round {round}"
            );
        }
    }
}

/// The repository's settings as `git config -z --list` prints them. `None` if they are not valid.
fn own_listing(scratch: &Scratch) -> Option<Vec<u8>> {
    let config = GitConfig::of_repository(&scratch.home, &GitDirs::at(&scratch.project).unwrap());
    let mut listing = Vec::new();
    for (key, value) in config.entries() {
        listing.extend(
            [
                key,
                if value.is_some() { b"\n" } else { b"" },
                value.unwrap_or(b""),
                b"\0",
            ]
            .concat(),
        );
    }
    config.possible_keys().is_ok().then_some(listing)
}

fn gits_listing(scratch: &Scratch) -> Option<Vec<u8>> {
    let output = scratch
        .command("git")
        .args(["config", "--local", "--includes", "-z", "--list"])
        .output()
        .unwrap();
    output.status.success().then_some(output.stdout)
}

#[test]
fn configuration_files_mean_what_they_mean_to_git() {
    let scratch = Scratch::empty();
    scratch.git(&["config", "include.path", "more"]);
    let mut random = Rng::with_seed(5);
    let mut valid = 0;
    for _ in 0..400 {
        let mut pick = |choices: &[&'static [u8]]| *random.choice(choices).unwrap();
        let mut text = [pick(&[b"", b"", b"\xef\xbb\xbf"]), b"[top]\n"].concat();
        for _ in 0..2 {
            text.extend(pick(&[
                b"",
                b"[A]",
                b"[a.B]\n",
                b"[a  \"S.\\\"\\x]\xe9\"] ",
                b"[a \"\"]\r\n",
                b"# c \\\n",
                b"[a ]",
            ]));
            text.extend(pick(&[
                b"key=",
                b"\tKey-2 = ",
                b"k\t=",
                b"k = ",
                b"k =",
                b"flag\nk=",
                b"flag\r\n;",
                b"k",
            ]));
            for _ in 0..3 {
                text.extend(pick(&[
                    b"v",
                    b"w",
                    b" ",
                    b"\" #; \"",
                    b"\"\"",
                    b"\\\n",
                    b"\\\r\n",
                    b"\\n\\t\\b",
                    b"\\\\",
                    b"\\\"",
                    b" ; c",
                    b"#",
                    b"=",
                    b"\xe9",
                    b"[x]",
                    b"\"",
                    b"\\",
                ]));
            }
            text.extend(pick(&[b"\n", b"\n", b" \r\n", b"\n\n", b""]));
        }
        scratch.write_bytes(".git/more", &text);
        let (ours, gits) = (own_listing(&scratch), gits_listing(&scratch));
        valid += usize::from(gits.is_some());
        let escaped =
            |listing: Option<Vec<u8>>| listing.map(|bytes| bytes.escape_ascii().to_string());
        assert_eq!(escaped(ours), escaped(gits), "{}", text.escape_ascii());
    }
    assert!(valid > 80, "{valid}");
}

#[test]
fn include_conditions_mean_what_they_mean_to_git() {
    let scratch = Scratch::empty();
    scratch.git(&["checkout", "-qb", "topic/one"]);
    scratch.git(&["config", "include.path", "~/conditions"]);
    scratch.write("~/more", "[more]\nread = true\n");
    let folders = "~/code/|~/code|~/CODE/|~/code/*|~/code/*/.git|./code/|./other/|code/|my project/.git|.git|.git/|/|**|c?de/**";
    let mut conditions: Vec<_> = folders
        .split('|')
        .flat_map(|pattern| [format!("gitdir:{pattern}"), format!("gitdir/i:{pattern}")])
        .collect();
    conditions.extend(
        [
            "topic/",
            "topic",
            "*",
            "**",
            "topic/o*",
            "topic/one/",
            "main",
        ]
        .map(|pattern| format!("onbranch:{pattern}")),
    );
    for condition in conditions {
        scratch.write(
            "~/conditions",
            &format!("[includeIf \"{condition}\"]\npath = more\n"),
        );
        assert_eq!(
            own_listing(&scratch).unwrap(),
            gits_listing(&scratch).unwrap(),
            "{condition}"
        );
    }
}
