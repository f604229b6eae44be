use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "teammate-idle",
        duty: Duty::Teammate,
        judge: guard::teammate::judge,
    }
    .main()
}
