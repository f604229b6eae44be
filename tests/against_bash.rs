//! Generated commands, run by real bash and zsh: every file that is opened must have been predicted.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;

use fastrand::Rng;
use hookward_analysis::disk::LastLink;
use hookward_analysis::effect::Effect;
use hookward_core::hosts::Host;
use hookward_core::policy::context::Context;
use hookward_core::repo::project::Project;
use hookward_core::shell;
use hookward_core::storage::dirs::Dirs;
use hookward_support::text::shell_quoted;
use rustix::fs::inotify;

use crate::support::Scratch;

const FILES: [&str; 12] = [
    "a.txt",
    "b.txt",
    "ab.md",
    ".dot",
    "two words",
    "st*r",
    "d/a.txt",
    "d/c1",
    "d/c2",
    "d/e/deep.txt",
    "é$x",
    "it's",
];

/// Ways to write a word; `N` is a name.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "N", "'N'", "\"N\"", "./N", "d/../N", "\"$PWD\"/N", "~+/N", "$'N'", "$(echo N)", "\"$(echo N)\"", "`echo N`",
    "\"`echo \\\"N\\\"`\"", "$(printf '%s' N)", "${unset_:-N}", "\"${unset_:-N}\"", "${unset_:-${other_:-N}}",
    "${v:+N}", "{N,b.txt}", "{'N',\"b.txt\"}", "{N,{d/c1,'two words'}}", "{\"$v\",N}", "{$(echo N),x}", "N{,}", "$v",
    "\"$v\"", "${v%.txt}.txt", "${v/a/b}", "${long##*/}", "${long%/*}/c1", "${long:2}", "${list[1]}", "\"${list[@]}\"",
    "${list[*]}", "${!pointer}", "${upper,,}", "$spaced", "*.txt", "?.txt", "[ab].txt", "[!a]*", "d/*", "*/*.txt",
    ".d*", "d/c{1..2}", "two\\ words", "two' 'words", "st\\*r", "'st*r'", "é\\$x", "\"é\\$x\"", "it\\'s", "\"it's\"",
    "$'\\x61.txt'", "a.\\\ntxt", "$(find d -name 'de*')", "$(ls d/e | head -1)", "$(dirname d/c1)/c2",
    "$(basename x/N)", "$(cat list)", "$(<list)", "$glob", "~/code/my\\ project/N",
];

/// Commands that open `W`.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "cat W", "cat W W", "head -n 1 W", "cat < W", "< W cat", "exec 3< W", "wc -l < W", "sort -- W", "grep -e x W",
    "sed -n p W", "awk 1 W", "x=W; cat $x", "x=(W W); cat \"${x[@]}\"", "for f in W W; do cat \"$f\"; done",
    "f() { cat \"$@\"; }; f W", "f() { local y=$1; shift; cat \"$y\" \"$1\"; }; f W W", "set -- W; cat \"$1\"",
    "echo W | xargs cat", "printf '%s\\n' W | while read -r l; do cat \"$l\"; done", "env A=1 cat W",
    "timeout 9 cat W", "command cat W", "cat <(cat W)", "sh -c 'cat \"$1\"' - W",
    "find . -name '*.txt' -exec cat {} +", "cp W /dev/null", "(cd d && cat c1); cat W", "cd d; cat a.txt; cd ..",
    "pushd d/e; cat ../c2; popd", "read -r l <<< W; cat $l",
    "if [ -n \"$RANDOM\" ]; then x=a.txt; else x=b.txt; fi; cat $x", "false || cd d; cat a.txt; cd - >/dev/null",
    "find d -type f | grep c | xargs -I{} cat {}", "mapfile -t m < list; cat \"${m[0]}\"",
];

/// Places for a command `C`; `Q` is the same, quoted.
#[rustfmt::skip]
const PLACES: &[&str] = &[
    ": {a,b; C; : }", ": {a,b}; C; : {c}", ": {a,'}'; C", ": \\{; C; : }", ": a#b; C", ": $'\\''; C", ": \"\\\\\"; C",
    ": ${v//\\}/x}; C", ": $((1<<2))\nC", "[[ a =~ ^(a|b)$ ]] && { C; }", "for ((i=0; i<1; i++)); do C; done",
    "time { C; }", "C; C", "{ C; } && { C; }", "{ C; } || { C; }", "{ C; } | cat", "( C )", ": $( C )", ": \"$( C )\"",
    "x=$( C )", "if true; then C; fi", "if false; then :; elif true; then C; else C; fi", "for i in 1 2; do C; done",
    "case a in a) C ;; esac", "while :; do C; break; done", "eval Q", "bash -c Q", "echo Q | bash", "bash <<< Q",
    "bash <<'END'\nC\nEND\n:", ": <<END\n$( C )\nEND\n:", ": <<-END\n\tx\n\t$( C )\n\tEND\n:", ": ${none_:-$( C )}",
    ": \"${none_:-'$( C )'}\"", ": $(( 0 + $( { C; } >/dev/null; echo 1) ))", ": $(( C ) )", "[[ -n $( C ) ]]",
    "[[ a == *$( C ) ]]", "g() { C; }; g", "! { C; }", ": ${list[$( { C; } >/dev/null; echo 0)]}", "( trap Q EXIT )",
    ": ${v%$( C )}", ": `eval Q`", "export z=$( C )", ": {a,\"$( C )\"}",
];

const PRELUDE: &str = "v=a.txt long=d/a.txt upper=B.TXT pointer=v spaced='a.txt b.txt' glob='*.md'; list=(ab.md 'two words')\n";

fn filled(template: &str, mark: char, mut with: impl FnMut() -> String) -> String {
    let letters: Vec<char> = template.chars().collect();
    let alone = |at: usize| {
        !letters.get(at + 1).is_some_and(char::is_ascii_uppercase)
            && (at == 0 || !letters[at - 1].is_ascii_uppercase())
    };
    (0..letters.len())
        .map(|at| {
            if letters[at] == mark && alone(at) {
                with()
            } else {
                letters[at].to_string()
            }
        })
        .collect()
}

fn command(random: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return filled(random.choice(COMMANDS).unwrap(), 'W', || {
            let name = random.choice(["a.txt", "ab.md", ".dot", "d/c2"]).unwrap();
            filled(random.choice(WORDS).unwrap(), 'N', || name.to_owned())
        });
    }
    let place = random
        .choice(PLACES)
        .unwrap()
        .replace("END", &"END".repeat(depth));
    if place.contains('Q') {
        filled(&place, 'Q', || shell_quoted(&command(random, depth - 1)))
    } else {
        filled(&place, 'C', || command(random, depth - 1))
    }
}

#[test]
fn every_file_that_bash_opens_is_predicted() {
    compare_with("bash", 1500);
}

#[test]
fn every_file_that_zsh_opens_is_predicted() {
    compare_with("zsh", 700);
}

fn compare_with(shell: &str, rounds: usize) {
    let scratch = Scratch::empty();
    FILES.iter().for_each(|name| scratch.write(name, "x\n"));
    scratch.write("list", "b.txt\nd/c1\n");
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK).unwrap();
    let folders = ["", "d", "d/e"].map(|name| scratch.path(name));
    let watches = folders
        .each_ref()
        .map(|folder| inotify::add_watch(&watcher, folder, inotify::WatchFlags::OPEN).unwrap());
    let opened_since = || {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&watcher, &mut buffer);
        let mut opened = BTreeSet::new();
        while let Ok(event) = events.next() {
            let folder = &folders[watches
                .iter()
                .position(|watch| *watch == event.wd())
                .unwrap()];
            opened.extend(
                event
                    .file_name()
                    .map(|name| folder.join(name.to_str().unwrap()))
                    .filter(|path| path.is_file()),
            );
        }
        opened
    };

    let rounds =
        std::env::var("HOOKWARD_TEST_ROUNDS").map_or(rounds, |rounds| rounds.parse().unwrap());
    let mut random = Rng::with_seed(7);
    let (mut missed, mut refused, mut compared) = (Vec::new(), Vec::new(), 0);
    for round in 0..rounds {
        let generated = command(&mut random, round % 3);
        // zsh counts elements from 1, which the analysis follows only if that one is secret.
        if shell == "zsh" && generated.contains("${list[1]}") {
            continue;
        }
        let text = format!("set -a; {PRELUDE}{generated}");
        opened_since();
        let ran = scratch
            .command(shell)
            .args(["-c", &text])
            .write_stdin("")
            .output()
            .unwrap();
        let opened = opened_since();
        let context = Context::load(
            Host::DEFAULT,
            Dirs::under(scratch.home.clone()),
            Project::discover(&scratch.project),
        )
        .unwrap();
        let effects = match shell::effects(&context, &text, &scratch.project) {
            Ok(effects) => effects,
            Err(fault) => {
                let invalid = ["syntax error", "unexpected EOF", "parse error"]
                    .iter()
                    .any(|words| {
                        hookward_support::text::decode(&ran.stderr)
                            .text
                            .contains(words)
                    });
                // The parser misreads an unclosed brace, which the analysis notices and refuses.
                let expected = invalid || generated.contains("{a,b;") || generated.contains("{a,'");
                refused.extend((!expected).then(|| format!("{generated}\n    {fault}")));
                continue;
            }
        };
        let files = effects.iter().filter_map(|effect| {
            if let Effect::File(file) = effect {
                Some(file)
            } else {
                None
            }
        });
        let predicted: BTreeSet<_> = files
            .map(|file| {
                context
                    .disk
                    .resolve(file.path.with_placeholders(), LastLink::Follow)
            })
            .collect();
        compared += opened.len();
        missed.extend(
            opened
                .difference(&predicted)
                .next()
                .map(|file| format!("{generated}\n    opened {}", context.display(file))),
        );
    }
    for list in [&mut missed, &mut refused] {
        list.sort_by_key(String::len);
    }
    let shortest = |list: &[String]| list[..list.len().min(25)].join("\n");
    assert!(
        missed.is_empty(),
        "{} missed:\n{}",
        missed.len(),
        shortest(&missed)
    );
    // A refusal is safe, but each is a false alarm.
    assert!(
        refused.len() * 50 < rounds,
        "{} refused:\n{}",
        refused.len(),
        shortest(&refused)
    );
    assert!(compared * 2 > rounds);
}
