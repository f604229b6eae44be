use hookward_core::guards;
use hookward_core::pipeline::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "access-logger",
        duty: Duty::Record,
        judge: guards::access::judge,
    }
    .main()
}
