//! The `w2v` command.

#[global_allocator]
static ALLOCATOR: w2v::cli::Allocator = w2v::cli::Allocator;

fn main() -> std::process::ExitCode {
    w2v::cli::main(std::env::args_os()).into()
}
