fn main() -> std::process::ExitCode {
    hookward_core::guards::ACCESS_LOGGER.main()
}
