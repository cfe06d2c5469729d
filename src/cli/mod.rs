//! Arguments, progress and printing.

pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
