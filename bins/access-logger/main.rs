use hookward_core::guards;
use hookward_core::pipeline::{Hook, HookKind};

fn main() -> std::process::ExitCode {
    Hook {
        name: "access-logger",
        kind: HookKind::Record,
        evaluate: guards::access::evaluate,
    }
    .main()
}
