//! `memcore hook`: handles Claude Code's events, read from standard input.
//!
//! A hook always exits with 0: status 2 would erase the user's prompt, and any other would show
//! them an error. Failures go into the [`journal`] and are reported at the next session start.

pub mod journal;
mod news;
mod payload;

use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use memcore::{
    Builder, Context, Error, ErrorKind, Follow, Inject, MemoryStore, Moment, OpenOptions, Result,
    Warning,
};
use serde_json::{Value, json};

use self::journal::Unfinished;
pub use self::payload::Event;
use self::payload::Payload;

/// Claude Code replaces injected text that is longer than this with the path of a file.
const MAX_INJECTED_LENGTH: usize = 10_000;
const STDIN_TIMEOUT: Duration = Duration::from_secs(5);
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
/// Warnings that are not failures: they reflect the user's settings, or resolve themselves.
const BENIGN_WARNINGS: [&str; 4] = [
    "project_excluded",
    "capture_off",
    "vectors_waiting",
    "not_recorded",
];

/// `options` is an error if the command line could not be read.
pub fn run(options: Result<OpenOptions>) {
    if std::env::var_os(memcore::NESTED_VARIABLE).is_some_and(|value| !value.is_empty()) {
        return;
    }
    let output = match (options, run_with_timeout(STDIN_TIMEOUT, Payload::read)) {
        (Ok(options), Ok(Some(payload))) => respond(options, payload),
        (Ok(_), Ok(None)) => Value::Null,
        (Err(error), _) | (_, Err(error)) => {
            journal::record("hook", error.message());
            json!({"systemMessage": notice(&[error.message().to_owned()])})
        }
    };
    if !output.is_null() {
        // If Claude Code has closed the pipe, there is nowhere to report that.
        let _ = writeln!(std::io::stdout(), "{output}");
    }
}

/// Runs `work` on another thread, and gives up after `time`. The process then exits with the thread
/// still running, and SQLite recovers as from any crash.
fn run_with_timeout<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let spawned = std::thread::Builder::new()
        .spawn(move || sender.send(memcore::call::contained(work)).is_ok());
    spawned.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    let timed_out = |_| {
        Error::new(
            ErrorKind::Busy,
            format!("it gave up after {} s", time.as_secs()),
        )
    };
    receiver.recv_timeout(time).map_err(timed_out)?
}

/// Handles an event, and returns the JSON to print, or null if there is none.
fn respond(mut options: OpenOptions, payload: Payload) -> Value {
    let event = payload.event;
    options.directory = payload.directory();
    options.offline = true;
    options.surface = Some("hook".to_owned());
    options.timeout = Some(if event == Event::UserPromptSubmit {
        0.3
    } else {
        1.0
    });
    let unfinished = payload
        .transcript
        .clone()
        .map(|transcript| Unfinished::new(&options, transcript, &payload.session));
    let defer = {
        let unfinished = unfinished.clone();
        move |error: &Error| {
            let will_retry = error.kind() != ErrorKind::NotFound
                && unfinished.as_ref().is_some_and(Unfinished::save);
            let suffix = if will_retry {
                ". The conversation is captured at the next start"
            } else {
                ""
            };
            journal::record(event.name(), &format!("{error}{suffix}"));
        }
    };
    let defer_in_worker = defer.clone();
    let context = run_with_timeout(event.time_limit(), move || {
        let db = options.path.clone();
        handle(
            &Builder::from(options).open()?,
            db,
            &payload,
            defer_in_worker,
        )
    });
    let context = context.inspect_err(defer).unwrap_or_default();
    let mut output = Value::Null;
    if !context.text.is_empty() {
        output["hookSpecificOutput"] =
            json!({"hookEventName": event.name(), "additionalContext": context.text});
    }
    let unreported = (event == Event::SessionStart)
        .then(journal::take_unreported)
        .filter(|unreported| !unreported.is_empty());
    let failures = unreported.map(|unreported| notice(&unreported));
    let messages: Vec<String> = failures
        .into_iter()
        .chain(news::line(&context.remembered))
        .collect();
    if !messages.is_empty() {
        output["systemMessage"] = messages.join("\n").into();
    }
    output
}

/// Captures the transcript and returns what to inject. A capture error goes to `defer`, so that
/// the conversation still gets its memories.
fn handle(
    store: &MemoryStore,
    db: Option<PathBuf>,
    payload: &Payload,
    defer: impl Fn(&Error),
) -> Result<Context> {
    let Payload { event, session, .. } = payload;
    let record_warnings = |warnings: &[Warning]| {
        let failures = warnings
            .iter()
            .filter(|warning| !BENIGN_WARNINGS.contains(&warning.code.as_str()));
        failures.for_each(|warning| match warning.code.as_str() {
            "model_unavailable" => journal::record(
                "hook",
                "the model is not at hand, so recall goes by keywords alone; run \
                 `memcore model download`",
            ),
            _ => journal::record(event.name(), &warning.message),
        });
    };
    let capture = || {
        if let Some(transcript) = &payload.transcript {
            let moment = match event {
                Event::SessionStart | Event::UserPromptSubmit => Moment::Prompt,
                Event::Stop => Moment::Reply,
                Event::PreCompact => Moment::Compaction,
                Event::SessionEnd => Moment::End,
            };
            let mut follow =
                Follow::new(transcript, session, moment).time(event.time_limit().mul_f64(0.6));
            follow.last_reply.clone_from(&payload.last_reply);
            record_warnings(&store.follow(follow)?.warnings);
        }
        if *event == Event::SessionStart {
            journal::retry_unfinished(db, CATCH_UP_TIME, true);
            record_warnings(&store.catch_up(CATCH_UP_TIME)?.warnings);
            store.sweep_if_due()?;
        }
        Ok(())
    };
    capture().unwrap_or_else(|error| defer(&error));
    let mut inject = Inject::new(session).max_length(MAX_INJECTED_LENGTH);
    match event {
        Event::SessionStart => inject.reset = payload.has_lost_context(),
        Event::UserPromptSubmit if payload.is_typed() => {
            inject.prompt = Some(payload.prompt.clone())
        }
        _ => return Ok(Context::default()),
    }
    let context = match &payload.transcript {
        Some(transcript) => store
            .for_conversation(transcript, session)?
            .inject(inject)?,
        None => store.inject(inject)?,
    };
    record_warnings(&context.warnings);
    Ok(context)
}

/// The message that tells the user of failures.
fn notice(failures: &[String]) -> String {
    let listed: Vec<_> = failures
        .iter()
        .take(3)
        .map(|failure| crate::render::cut(crate::render::one_line(failure), 500))
        .collect();
    format!(
        "memcore: {}. `memcore doctor` has more.",
        listed.join(". Also, ")
    )
}
