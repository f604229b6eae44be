use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "output-guard",
        duty: Duty::Output,
        judge: guard::output::judge,
    }
    .main()
}
