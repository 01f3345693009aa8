fn main() -> std::process::ExitCode {
    boottrace::cli::main()
}
