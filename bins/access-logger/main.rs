use hookward_core::guard;
use hookward_core::hook::{Duty, Hook};

fn main() -> std::process::ExitCode {
    Hook {
        name: "access-logger",
        duty: Duty::Record,
        judge: guard::access::judge,
    }
    .main()
}
