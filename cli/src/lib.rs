//! The `memcore` command. It converts arguments, calls the core library and prints the results. All
//! rules about memories are in that library.
//!
//! This crate is a library too, so that the Python and Node packages can provide the same command.

mod advice;
mod commands;
mod console;
mod editor;
mod hook;
mod mcp;
mod render;
mod setup;
mod tui;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use memcore::{Error, ErrorKind};

pub use self::commands::Cli;
use self::console::{Console, Stop};

const FAILURE: u8 = 1;
const USAGE: u8 = 2;

/// Runs one command line, whose first item is the program's name. Returns the exit status.
///
/// A package that runs this inside an interpreter passes its own command line, with absolute paths,
/// as `launcher`. `init` registers that command with clients.
pub fn run(launcher: &[String], arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) if !error.use_stderr() => {
            // A closed pipe is the only way this fails.
            let _ = error.print();
            return 0;
        }
        Err(error) if is_hook(&arguments) => {
            let cause = error
                .to_string()
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned();
            hook::Hook::default().run(Err(Error::new(
                ErrorKind::InvalidInput,
                format!("the hook's command is wrong ({cause}); run `memcore init`"),
            )));
            return 0;
        }
        Err(error) => {
            let message = error.to_string();
            let error = Error::new(
                ErrorKind::InvalidInput,
                message.trim_start_matches("error: ").trim_end(),
            );
            Console::new(arguments.iter().any(|argument| argument == "--json")).error(&error);
            return USAGE;
        }
    };
    let console = Console::new(cli.wants_json());
    match cli.run(&console, launcher) {
        Ok(()) | Err(Stop::PipeClosed) => 0,
        Err(Stop::Reported) => FAILURE,
        Err(Stop::Failed(error)) => {
            console.error(&error);
            FAILURE
        }
    }
}

/// Whether a command line that failed to parse was meant for `hook`.
fn is_hook(arguments: &[OsString]) -> bool {
    let cli = Cli::command();
    arguments
        .iter()
        .skip(1)
        .find(|word| cli.find_subcommand(word).is_some())
        .is_some_and(|command| command == "hook")
}
