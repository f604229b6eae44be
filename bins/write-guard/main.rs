use hookward_core::guards;
use hookward_core::hosts::Event;
use hookward_core::pipeline::{Hook, HookKind};

fn main() -> std::process::ExitCode {
    let evaluate = |context: &_, event: &Event| {
        Ok(guards::writes::evaluate(context, event)?.or(event.warn_of_missing_text()))
    };
    Hook {
        name: "write-guard",
        kind: HookKind::Call,
        evaluate,
    }
    .main()
}
