//! Terminal output. Results go to stdout; progress, warnings, questions and errors go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use memcore::{Error, ErrorKind, Progress, Stage, Warning};
use serde::Serialize;

use crate::advice;
use crate::render::printable;

/// Work that ends sooner than this gets no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

/// Why a command ends early.
pub enum Stop {
    Failed(Error),
    /// The command failed, and its output has already explained why.
    Reported,
    /// The reader closed the pipe, as `| head` does. This is not a failure.
    PipeClosed,
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let cause =
            std::error::Error::source(&error).and_then(|source| source.downcast_ref::<io::Error>());
        if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            Self::PipeClosed
        } else {
            Self::Failed(error)
        }
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            _ => Self::Failed(Error::new(ErrorKind::Io, error.to_string())),
        }
    }
}

pub fn invalid(message: impl Into<String>) -> Stop {
    Stop::Failed(Error::new(ErrorKind::InvalidInput, message))
}

#[derive(Clone)]
pub struct Console {
    pub json: bool,
    started: Instant,
    bar: Arc<Mutex<Option<(Stage, ProgressBar)>>>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            started: Instant::now(),
            bar: Arc::default(),
        }
    }

    /// The terminal's width, if the results go to one.
    pub fn width(&self) -> Option<usize> {
        terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
    }

    /// Prints a line of the result. Styles are stripped unless stdout is a terminal with colour.
    pub fn line(&self, text: impl Display) -> Outcome {
        self.clear_progress();
        Ok(writeln!(anstream::stdout().lock(), "{text}")?)
    }

    /// Prints `value` as JSON if that was asked for, and otherwise the lines that `text` makes.
    pub fn show<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> String) -> Outcome {
        let text = if self.json {
            to_json(value)?
        } else {
            text(value)
        };
        if text.is_empty() {
            Ok(())
        } else {
            self.line(text)
        }
    }

    /// Prints a remark that is not part of the result to stderr, unless `--json` was given.
    pub fn note(&self, text: impl Display) {
        if !self.json {
            self.print_stderr(text);
        }
    }

    pub fn warn(&self, message: &str) {
        let style = AnsiColor::Yellow.on_default().bold();
        self.print_stderr(format_args!(
            "{style}warning{style:#}: {}",
            printable(&advice::with_commands(message))
        ));
    }

    pub fn warn_all(&self, warnings: &[Warning]) {
        warnings
            .iter()
            .for_each(|warning| self.warn(&warning.message));
    }

    pub fn error(&self, error: &Error) {
        let style = AnsiColor::Red.on_default().bold();
        match to_json(
            &serde_json::json!({"error": {"code": error.code(), "message": error.message()}}),
        ) {
            Ok(json) if self.json => self.print_stderr(json),
            _ => self.print_stderr(format_args!(
                "{style}error[{}]{style:#}: {}",
                error.code(),
                printable(&advice::with_commands(error.message()))
            )),
        }
    }

    /// Prints a line to stderr, with or without `--json`.
    pub fn print_stderr(&self, text: impl Display) {
        self.clear_progress();
        // There is nowhere to report a failure to write to stderr.
        let _ = writeln!(anstream::stderr().lock(), "{text}");
    }

    /// Asks a yes-or-no question. Fails unless stdin is a terminal and the user answers yes.
    pub fn confirm(&self, question: &str) -> Outcome {
        if !io::stdin().is_terminal() {
            return Err(invalid(
                "nothing was deleted, because there is no terminal to ask on; pass --yes to go \
                 ahead",
            ));
        }
        match self.agrees(question)? {
            true => Ok(()),
            false => Err(invalid("cancelled; nothing was deleted")),
        }
    }

    /// Asks a yes-or-no question. Without a terminal, the answer is no.
    pub fn agrees(&self, question: &str) -> Outcome<bool> {
        let style = Style::new().bold();
        let mut answer = String::new();
        if io::stdin().is_terminal() {
            self.clear_progress();
            write!(anstream::stderr(), "{style}{question}{style:#} [y/N] ")?;
            io::stdin().read_line(&mut answer)?;
        }
        Ok(["y", "yes"].contains(&answer.trim().to_ascii_lowercase().as_str()))
    }

    pub fn progress(
        &self,
        Progress {
            stage, done, total, ..
        }: Progress,
    ) {
        let mut shown = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        if self.started.elapsed() < PROGRESS_DELAY {
            return;
        }
        if shown.as_ref().is_none_or(|(shown, _)| *shown != stage) {
            shown.take().inspect(|(_, bar)| bar.finish_and_clear());
            let template = match (stage, total) {
                (Stage::Download, _) => {
                    "Downloading the model {wide_bar} {bytes} of {total_bytes}, {eta} left"
                }
                (Stage::File, _) => "Importing {wide_bar} {bytes} of {total_bytes}, {eta} left",
                (Stage::Extract, _) => "Extracting {wide_bar} {human_pos} of {human_len}",
                (Stage::Embed, _) => "Embedding {wide_bar} {human_pos} of {human_len}, {eta} left",
                (_, Some(_)) => "Reading {wide_bar} {human_pos} of {human_len}",
                (_, None) => "{spinner} {human_pos} items in {elapsed}",
            };
            // The bar is drawn only if stderr is a terminal.
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            *shown = Some((stage, ProgressBar::no_length().with_style(style)));
        }
        if let Some((_, bar)) = shown.as_ref() {
            total.inspect(|total| bar.set_length(*total));
            bar.set_position(done);
        }
    }

    fn clear_progress(&self) {
        self.bar
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .inspect(|(_, bar)| bar.finish_and_clear());
    }
}

/// Serializes a result for printing, with the library's messages translated by [`advice`].
pub fn to_json(value: &impl Serialize) -> Outcome<String> {
    let mut json = memcore::call::to_text(value)?;
    // Most results mention no operation or option, and need not be parsed again.
    if json.contains(")`") || json.contains("the option `") {
        let mut result = serde_json::from_str(&json).map_err(io::Error::from)?;
        advice::translate_json(&mut result);
        json = memcore::call::to_text(&result)?;
    }
    Ok(memcore::call::harmless(json))
}
