fn main() -> std::process::ExitCode {
    hookward_core::guards::WRITE_GUARD.main()
}
