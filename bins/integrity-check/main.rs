use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};
use hookward_core::memory::session;

fn main() -> std::process::ExitCode {
    Hook {
        name: "integrity-check",
        duty: Duty::Settings,
        judge: |context, event| guard::integrity::judge(context, event, session::start),
    }
    .main()
}
