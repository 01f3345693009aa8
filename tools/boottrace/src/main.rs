fn main() -> std::process::ExitCode {
    boottrace::main()
}
