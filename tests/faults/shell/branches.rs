//! Many branches, and loops.

use super::{LIMIT, READS_DOTENV, finds_the_secret, numbered};
use crate::support::Scratch;

#[test]
fn every_arm_of_a_long_case_counts() {
    let scratch = Scratch::with_secrets();
    for count in [12, 300] {
        let arms = numbered("#) f=a#;; ", count);
        for usage in [
            "cat \"$f\"",
            "cat < $f",
            "g=$f; cat $g",
            "n=f; cat ${!n}",
            "for x in $f; do cat $x; done",
        ] {
            finds_the_secret(
                &scratch,
                &format!("case $1 in {arms} *) f=FILE;; esac; {usage}"),
            );
        }
    }
    let folders = numbered("#) cd /tmp/d#;; ", 20);
    scratch
        .shell(&format!(
            "case $1 in {folders} *) cd ~/.aws;; esac; cat credentials"
        ))
        .blocks(".aws/credentials");
    scratch
        .shell(&format!(
            "case $1 in {folders} *) cd docs;; esac; cat credentials"
        ))
        .passes();
}

#[test]
fn a_secret_is_found_among_any_independent_branches() {
    let scratch = Scratch::with_secrets();
    let mut random = fastrand::Rng::with_seed(3);
    let shapes = [
        "if t#; then v#=a; fi; ",
        "t# && v#=b || v#=c; ",
        "if t#; then list=\"$list x#\"; fi; ",
    ];
    for _ in 0..10 {
        let mut lines: Vec<_> = (0..20)
            .map(|n| shapes[random.usize(..3)].replace('#', &n.to_string()))
            .collect();
        lines.insert(
            random.usize(..20),
            "if s; then :; else list=\"$list FILE\"; fi; ".to_owned(),
        );
        finds_the_secret(
            &scratch,
            &format!(
                "list=; {} echo {}; cat $list",
                lines.concat(),
                numbered("$v# ", 20)
            ),
        );
    }
}

#[test]
fn values_from_different_branches_are_combined() {
    let scratch = Scratch::with_secrets();
    let branches = numbered("if t#; then v#=a; fi; ", 30);
    let command = format!("a=x; b=y; t || a=.e; {branches} t || b=nv; cat $a$b");
    scratch.shell(&command).blocks(READS_DOTENV);
    scratch.shell(&command.replace("b=nv", "b=xample")).passes();
}

#[test]
fn branches_that_cannot_be_joined_name_the_limit() {
    let scratch = Scratch::with_secrets();
    scratch
        .shell(&numbered("t && cd d#; ", 14))
        .blocks("more than 512 states");
    scratch
        .shell(&numbered("t && s=${s}x#; ", 16))
        .blocks(LIMIT);
    scratch
        .shell(&numbered("git clone r#; cd r#; make; cd ..; ", 20))
        .passes();
    scratch
        .shell(&numbered("t && PATH=$PATH:/opt/# && flags+=(-f#); ", 40))
        .passes();
    scratch
        .shell("for n in {1..300}; do if t $n; then failed=\"$failed $n\"; last=$n; fi; done; echo $failed $last")
        .passes();
}

#[test]
fn a_loop_is_repeated_until_nothing_is_new() {
    let scratch = Scratch::with_secrets();
    let chain: String = (0..20).map(|n| format!("v{n}=$v{}; ", n + 1)).collect();
    for start in [
        "while t",
        "until t",
        "for ((;;))",
        "for i in $(seq 30)",
        "t | while read line",
    ] {
        finds_the_secret(
            &scratch,
            &format!("{start}; do cat $v0; {chain} v20=FILE; done"),
        );
    }
    finds_the_secret(
        &scratch,
        "set -- a a a a a a a a a a FILE; while t; do cat $1; shift; done",
    );
    for body in [
        "s=${s}x",
        "cd sub",
        "d=$d/..",
        "f=$(mktemp)",
        "set -- \"$@\" x",
        "n=$((n+1))",
        "a+=(x)",
    ] {
        scratch
            .shell(&format!("while t; do while u; do {body}; done; done"))
            .passes();
    }
}

#[test]
fn a_script_that_builds_paths_and_sets_in_loops_passes() {
    let scratch = Scratch::with_secrets();
    let paths = "while [ -n \"$src\" ]; do part=${src%%/*}; src=${src#\"$part\"}; \
                 if t; then result=${result%/*}; elif u; then src=\"$(v)/$src\"; else result=\"$result/$part\"; fi; done";
    let set = "seen='#'; for n in {1..40}; do t || seen=\"$seen$n#\"; done";
    finds_the_secret(&scratch, &format!("{paths}; {set}; cat \"$result/FILE\""));
}
