//! Long lists, long words and large files.

use super::{LIMIT, READS_DOTENV, finds_the_secret, numbered};
use crate::support::Scratch;

#[test]
fn every_name_in_a_substitution_counts() {
    let scratch = Scratch::with_secrets();
    for program in ["cat", "rm -r"] {
        finds_the_secret(
            &scratch,
            &format!("{program} \"$(printf '%s\\n' f{{1..1030}} FILE | tail -1)\""),
        );
    }
}

#[test]
fn every_file_of_a_loaded_folder_counts() {
    let scratch = Scratch::empty();
    (0..3000).for_each(|number| scratch.write(&format!("settings/{number}.txt"), ""));
    let command = "kubectl create secret generic s --from-file=settings -o=yaml";
    scratch.shell(command).passes();
    // The order of a listing is the file system's, so the secret is tried under several names.
    for number in 0..8 {
        let name = format!("settings/.env.{number}");
        scratch.write(&name, &format!("API_KEY={}\n", crate::support::api_key()));
        scratch.shell(command).blocks(READS_DOTENV);
        std::fs::remove_file(scratch.path(&name)).unwrap();
    }
}

#[test]
fn every_string_of_inline_code_counts() {
    let scratch = Scratch::with_secrets();
    let names = numbered("'a#', ", 300);
    finds_the_secret(
        &scratch,
        &format!("python3 -c \"for n in [{names} 'FILE']: open('./' + n)\""),
    );
    finds_the_secret(
        &scratch,
        &format!("python3 -c \"names = [{names} 'FILE']\nfor n in names: open(n)\""),
    );
    finds_the_secret(
        &scratch,
        "python3 -c \"for n in ['a', 'FILE']: shutil.copy('Makefile', n)\"",
    );
    scratch
        .shell(
            "python3 -c \"for d in ['src', '~/.aws', 'docs']: os.chdir(d); open('credentials')\"",
        )
        .blocks(".aws");
    let product = format!("a = [{names}]\nb = a + a + a");
    scratch
        .shell(&format!("python3 -c \"{product}\nopen(b)\""))
        .blocks("4096 combinations");
    scratch
        .shell(&format!("python3 -c \"{product}\nprint(b)\""))
        .passes();
}

#[test]
fn every_option_counts() {
    let scratch = Scratch::with_secrets();
    let letters = "n".repeat(70);
    scratch
        .shell(&format!("grep -{letters}r API_KEY= ."))
        .blocks(READS_DOTENV);
    scratch
        .shell(&format!("grep -{letters}r API_KEY= src"))
        .passes();
    finds_the_secret(
        &scratch,
        &format!("grep {} -e . FILE", numbered("--exclude=x# ", 300)),
    );
}

#[test]
fn a_long_glob_is_expanded() {
    let scratch = Scratch::with_secrets();
    let stars = "*".repeat(5000);
    scratch
        .shell(&format!("cat .en{stars}v"))
        .blocks(READS_DOTENV);
    scratch.shell(&format!("cat READ{stars}")).passes();
    scratch
        .shell(&format!("cat {}", "@(a)".repeat(10_000)))
        .blocks(LIMIT);
}

#[test]
fn a_long_value_keeps_its_names_when_it_is_edited() {
    let scratch = Scratch::with_secrets();
    let names = numbered("name# ", 300);
    for edit in [
        "${x#name0}",
        "${x##* }",
        "${x:5}",
        "${x//name/n}",
        "${x/n?me/n}",
    ] {
        finds_the_secret(&scratch, &format!("x='{names}FILE'; cat {edit}"));
    }
}

#[test]
fn a_list_of_names_is_read_as_bytes() {
    let scratch = Scratch::with_secrets();
    let long = numbered("some/folder/name#\n", 5000).into_bytes();
    for (start, command) in [
        (&long[..], "xargs cat < list"),
        (&long, "cat $(cat list)"),
        (&long, "while read f; do cat \"$f\"; done < list"),
        (&long, "tar cf out.tar -T list"),
        (b"a\0b\0", "xargs -0 cat < list"),
        (b"caf\xe9\n", "xargs cat < list"),
    ] {
        scratch.write_bytes("list", &[start, b".env"].concat());
        scratch.shell(command).blocks(READS_DOTENV);
        scratch.write_bytes("list", &[start, b"README.md"].concat());
        scratch.shell(command).passes();
    }
}

#[test]
fn a_file_too_large_to_follow_may_be_text_but_not_paths() {
    let scratch = Scratch::with_secrets();
    std::fs::File::create(scratch.path("app.log"))
        .unwrap()
        .set_len(17 << 20)
        .unwrap();
    for command in [
        "xargs rm < app.log",
        "cat $(tail -1 app.log)",
        "git apply app.log",
        "eval \"$(cat app.log)\"",
    ] {
        scratch.shell(command).blocks("more than 1 MiB");
    }
    scratch
        .shell("last=$(tail -1 app.log); echo $last; [ -n \"$last\" ]")
        .passes();
    scratch
        .shell("while read line; do echo \"$line\"; done < app.log")
        .passes();
}

#[test]
fn every_header_of_a_long_patch_counts() {
    let scratch = Scratch::with_secrets();
    let start = format!(
        "--- a/README.md\n+++ b/README.md\n{}",
        numbered("+line #\n", 10_000)
    );
    scratch.write("long.patch", &start);
    scratch.shell("git apply long.patch").passes();
    scratch.write(
        "long.patch",
        &format!("{start}--- /dev/null\n+++ \"b/.\\145nv\"\n"),
    );
    scratch.shell("git apply long.patch").blocks(READS_DOTENV);
}

#[test]
fn a_listing_that_spends_the_budget_is_an_error() {
    let scratch = Scratch::with_secrets();
    let command = |count| {
        format!(
            "cat $(git ls-files {} src)",
            numbered("':!x#' -x y# ", count)
        )
    };
    scratch.shell(&command(700)).blocks(LIMIT);
    scratch
        .shell(&format!(
            "cat $(git ls-files {} src)",
            numbered("-x y# ", 10)
        ))
        .passes();
}

#[test]
fn names_made_from_any_file_of_a_large_folder_count() {
    let scratch = Scratch::with_secrets();
    (0..1500).for_each(|number| scratch.write(&format!("many/n{number}"), ""));
    // No rule applies to this name. It is made between the others, so that no listing has it near the start.
    scratch.write("many/nv", "");
    (1500..3000).for_each(|number| scratch.write(&format!("many/n{number}"), ""));
    let commands = [
        "for f in many/*; do cat .e${f##*/}; done",
        "for f in $(find many -type f); do cat .e$(basename $f); done",
        "ls many | xargs -I{} cat .e{}",
    ];
    commands
        .iter()
        .for_each(|command| scratch.shell(command).blocks(READS_DOTENV));
    std::fs::remove_file(scratch.path("many/nv")).unwrap();
    commands
        .iter()
        .for_each(|command| scratch.shell(command).passes());
}
