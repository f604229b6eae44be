use hookward_core::guards;
use hookward_core::pipeline::{Duty, Hook};
use hookward_memory::session;

fn main() -> std::process::ExitCode {
    Hook {
        name: "integrity-check",
        duty: Duty::Settings,
        judge: |context, event| guards::integrity::judge(context, event, session::start),
    }
    .main()
}
