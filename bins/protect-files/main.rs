use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "protect-files",
        duty: Duty::Call,
        judge: guard::files::judge,
    }
    .main()
}
