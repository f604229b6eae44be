use hookward_core::guards;
use hookward_core::pipeline::{Hook, HookKind};

fn main() -> std::process::ExitCode {
    Hook {
        name: "teammate-idle",
        kind: HookKind::Teammate,
        evaluate: guards::teammate::evaluate,
    }
    .main()
}
