use hookward_core::guards;
use hookward_core::pipeline::{Hook, HookKind};

fn main() -> std::process::ExitCode {
    Hook {
        name: "output-guard",
        kind: HookKind::Output,
        evaluate: guards::output::evaluate,
    }
    .main()
}
