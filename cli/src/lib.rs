//! The `memcore` command. It converts arguments, calls the library and prints; the rules are all there.
//!
//! It is a library too, so that the Python and Node packages can provide the same command.

mod commands;
mod console;
mod editor;
mod render;

use std::ffi::OsString;

use clap::Parser;
use memcore::{Error, ErrorKind};

pub use self::commands::Cli;
use self::console::{Console, Stop};

const FAILURE: u8 = 1;
const USAGE: u8 = 2;

/// Runs one command line, whose first item is the program's name. Returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) if !error.use_stderr() || arguments.len() < 2 => {
            // A closed pipe is the only way this fails.
            let _ = error.print();
            return if error.use_stderr() { USAGE } else { 0 };
        }
        Err(error) => {
            let message = error.to_string();
            let error = Error::new(ErrorKind::InvalidInput, message.trim_start_matches("error: ").trim_end());
            Console::new(arguments.iter().any(|argument| argument == "--json")).error(&error);
            return USAGE;
        }
    };
    let console = Console::new(cli.wants_json());
    match cli.run(&console) {
        Ok(()) | Err(Stop::PipeClosed) => 0,
        Err(Stop::Failed(error)) => {
            console.error(&error);
            FAILURE
        }
    }
}
