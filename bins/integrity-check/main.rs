use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "integrity-check",
        duty: Duty::Settings,
        judge: guard::integrity::judge,
    }
    .main()
}
