use hookward_core::guards;
use hookward_core::pipeline::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "output-guard",
        duty: Duty::Output,
        judge: guards::output::judge,
    }
    .main()
}
