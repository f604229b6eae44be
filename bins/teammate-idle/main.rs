use hookward_core::guards;
use hookward_core::pipeline::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "teammate-idle",
        duty: Duty::Teammate,
        judge: guards::teammate::judge,
    }
    .main()
}
