//! `memcore hook`: Claude Code's events, read from standard input.
//!
//! Exit status 2 would erase the user's prompt, and others put an error in their way. So a hook always exits with 0,
//! and a failure goes into the [`journal`], of which the user is told at the next start.

pub mod journal;
mod payload;

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use memcore::{
    Builder, Error, ErrorKind, Follow, Inject, MemoryStore, Moment, OpenOptions, Result, Warning,
};
use serde_json::{Value, json};

use self::journal::Unfinished;
pub use self::payload::Event;
use self::payload::Payload;

/// Claude Code replaces a longer text with a file's path.
const HOST_CAP: usize = 10_000;
const STDIN_TIMEOUT: Duration = Duration::from_secs(5);
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
/// These say what the user has chosen, or pass by themselves.
const NO_FAILURES: [&str; 4] = [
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
    let output = match (options, within(STDIN_TIMEOUT, Payload::read)) {
        (Ok(options), Ok(Some(payload))) => answer(options, payload),
        (Ok(_), Ok(None)) => Value::Null,
        (Err(error), _) | (_, Err(error)) => {
            journal::record("hook", error.message());
            json!({"systemMessage": notice(&[error.message().to_owned()])})
        }
    };
    if !output.is_null() {
        // With the host gone there is nobody left to tell.
        let _ = writeln!(std::io::stdout(), "{output}");
    }
}

/// Gives up on `work` after a time. The process then ends, which SQLite takes as it takes any crash.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let spawned = std::thread::Builder::new()
        .spawn(move || sender.send(memcore::call::contained(work)).is_ok());
    spawned.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    let late = |_| {
        Error::new(
            ErrorKind::Busy,
            format!("it gave up after {} s", time.as_secs()),
        )
    };
    receiver.recv_timeout(time).map_err(late)?
}

fn answer(mut options: OpenOptions, payload: Payload) -> Value {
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
    let put_off = {
        let unfinished = unfinished.clone();
        move |error: &Error| {
            let is_kept = error.kind() != ErrorKind::NotFound
                && unfinished.as_ref().is_some_and(Unfinished::save);
            journal::record(
                event.name(),
                &format!(
                    "{error}{}",
                    if is_kept {
                        ". The conversation is captured at the next start"
                    } else {
                        ""
                    }
                ),
            );
        }
    };
    let put_off_here = put_off.clone();
    let context = within(event.time_limit(), move || {
        handle(&Builder::from(options).open()?, &payload, put_off_here)
    });
    let context = context.inspect_err(put_off).unwrap_or_default();
    let mut output = Value::Null;
    if !context.is_empty() {
        output["hookSpecificOutput"] =
            json!({"hookEventName": event.name(), "additionalContext": context});
    }
    if let Some(untold) = (event == Event::SessionStart)
        .then(journal::take_untold)
        .filter(|untold| !untold.is_empty())
    {
        output["systemMessage"] = notice(&untold).into();
    }
    output
}

/// The text to inject. A failure to capture goes to `put_off`, and does not cost the conversation its memories.
fn handle(store: &MemoryStore, payload: &Payload, put_off: impl Fn(&Error)) -> Result<String> {
    let Payload { event, session, .. } = payload;
    let note = |warnings: &[Warning]| {
        let failures = warnings
            .iter()
            .filter(|warning| !NO_FAILURES.contains(&warning.code.as_str()));
        failures.for_each(|warning| match warning.code.as_str() {
            "model_unavailable" => journal::record(
                "hook",
                "the model is not at hand, so recall goes by keywords alone; run `memcore model download`",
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
            note(&store.follow(follow)?.warnings);
        }
        if *event == Event::SessionStart {
            journal::finish_unfinished(CATCH_UP_TIME, true);
            note(&store.catch_up(CATCH_UP_TIME)?.warnings);
            store.sweep_if_due()?;
        }
        Ok(())
    };
    capture().unwrap_or_else(|error| put_off(&error));
    let mut inject = Inject::new(session).max_length(HOST_CAP);
    match event {
        Event::SessionStart => inject.reset = payload.has_lost_context(),
        Event::UserPromptSubmit if payload.is_typed() => {
            inject.prompt = Some(payload.prompt.clone())
        }
        _ => return Ok(String::new()),
    }
    let context = store.inject(inject)?;
    note(&context.warnings);
    Ok(context.text)
}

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
