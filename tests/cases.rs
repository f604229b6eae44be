//! The calls in `tests/cases`, each with the verdict that it must get.

use serde_json::{Value, json};

use crate::support::{PROTECT_FILES, Scratch, WRITE_GUARD, api_key};

fn misjudged(hook: &str, cases: &str) -> Vec<String> {
    let scratch = Scratch::with_secrets();
    let wrong = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let tool = case["tool"].as_str().unwrap();
        let host = case["host"].as_str().unwrap_or(if tool == "apply_patch" {
            "codex"
        } else {
            "claude"
        });
        let answer = scratch.hook(hook, host, scratch.before(tool, case["input"].clone()));
        let said = answer.err;
        assert!(!said.contains(&api_key()));
        let right = match case["expect"].as_str().unwrap() {
            "block" => answer.code == 2 && !said.contains("internal-error"),
            _ => answer.code == 0 && answer.out.is_empty() && said.is_empty(),
        };
        (!right).then(|| format!("{}: {} {said}", case["id"], case["input"]))
    };
    assert!(cases.lines().count() > 3);
    cases.lines().filter_map(wrong).collect()
}

macro_rules! case_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let wrong = misjudged(PROTECT_FILES, include_str!(concat!("cases/", stringify!($name), ".jsonl")));
            assert!(wrong.is_empty(), "{}", wrong.join("\n"));
        }
    )*};
}

case_files!(core, blocked, passed);

#[test]
fn every_refusal_holds_its_examples() {
    let scratch = Scratch::empty();
    let evaluate = |command| {
        scratch.hook(
            PROTECT_FILES,
            "codex",
            scratch.before("Bash", json!({"command": command})),
        )
    };
    for refusal in hookward_policy::REFUSALS {
        refusal
            .matches
            .iter()
            .for_each(|command| evaluate(command).blocks(refusal.id));
        refusal
            .misses
            .iter()
            .for_each(|command| evaluate(command).passes());
    }
}

#[test]
fn write_guard_passes_the_harmless_cases_too() {
    assert_eq!(
        misjudged(WRITE_GUARD, include_str!("cases/passed.jsonl")),
        Vec::<String>::new()
    );
}
