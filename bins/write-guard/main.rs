use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};
use hookward_core::host::Event;

fn main() -> std::process::ExitCode {
    let judge = |context: &_, event: &Event| {
        Ok(guard::writes::judge(context, event)?.or(event.warn_of_missing_text()))
    };
    Hook {
        name: "write-guard",
        duty: Duty::Call,
        judge,
    }
    .main()
}
