fn main() -> std::process::ExitCode {
    hookward_core::guards::OUTPUT_GUARD.main()
}
