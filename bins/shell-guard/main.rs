fn main() -> std::process::ExitCode {
    hookward_wrapper::main()
}
