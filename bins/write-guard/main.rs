use hookward_core::guards;
use hookward_core::hosts::Event;
use hookward_core::pipeline::{Duty, Hook};

fn main() -> std::process::ExitCode {
    let judge = |context: &_, event: &Event| {
        Ok(guards::writes::judge(context, event)?.or(event.warn_of_missing_text()))
    };
    Hook {
        name: "write-guard",
        duty: Duty::Call,
        judge,
    }
    .main()
}
