use hookward_core::guards;
use hookward_core::pipeline::{Hook, HookKind};
use hookward_memory::session;

fn main() -> std::process::ExitCode {
    Hook {
        name: "integrity-check",
        kind: HookKind::Settings,
        evaluate: |context, event| guards::integrity::evaluate(context, event, session::start),
    }
    .main()
}
