//! The native `memcore` executable.

fn main() -> std::process::ExitCode {
    memcore_cli::run(&[], std::env::args_os()).into()
}
