use hookward_core::guards;
use hookward_core::pipeline::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "protect-files",
        duty: Duty::Call,
        judge: guards::files::judge,
    }
    .main()
}
