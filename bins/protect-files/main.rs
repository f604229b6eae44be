fn main() -> std::process::ExitCode {
    hookward_core::guards::PROTECT_FILES.main()
}
