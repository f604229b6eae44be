use hookward_core::guards;
use hookward_core::pipeline::{Hook, HookKind};

fn main() -> std::process::ExitCode {
    Hook {
        name: "protect-files",
        kind: HookKind::Call,
        evaluate: guards::files::evaluate,
    }
    .main()
}
