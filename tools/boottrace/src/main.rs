#[global_allocator]
static ALLOCATOR: boottrace::cli::Allocator = boottrace::cli::Allocator;

fn main() -> std::process::ExitCode {
    boottrace::cli::main()
}
