//! The `w2v` command.

fn main() -> std::process::ExitCode {
    w2v::cli::main(std::env::args_os()).into()
}
