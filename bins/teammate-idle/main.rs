fn main() -> std::process::ExitCode {
    hookward_core::guards::TEAMMATE_IDLE.main()
}
