//! `memcore hook`: handles a coding agent's events, read from standard input.
//!
//! A hook always exits with 0: status 2 would erase the user's prompt, and any other would show
//! them an error. Failures go into the [`journal`] and are reported at the next session start.

mod claims;
mod client;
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
use serde_json::Value;

pub use self::client::{Event, HookClient};
use self::journal::Unfinished;
use self::payload::Payload;

/// Two hooks that get the same event within this time were run for one event.
const DOUBLE_EVENT_TIME: Duration = Duration::from_secs(15);
const TASK_TIME: Duration = Duration::from_secs(24 * 3600);
/// Copilot writes a turn to its transcript about 100 ms after it says that the turn is over.
const COPILOT_FLUSH_TIME: Duration = Duration::from_millis(250);
const STDIN_TIMEOUT: Duration = Duration::from_secs(5);
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
/// Warnings that are not failures: they reflect the user's settings, or resolve themselves.
const BENIGN_WARNINGS: [&str; 4] = [
    "project_excluded",
    "capture_off",
    "vectors_waiting",
    "not_recorded",
];

#[derive(clap::Args, Default)]
pub struct Hook {
    /// The client that sends the event [default: claude-code, unless the event is Cursor's or Copilot's]
    #[arg(long, value_name = "NAME")]
    client: Option<HookClient>,
    /// For the Claude Code plugin: do nothing if init has registered hooks too
    #[arg(long)]
    plugin: bool,
}

impl Hook {
    /// `options` is an error if the command line could not be read.
    pub fn run(self, options: Result<OpenOptions>) {
        if std::env::var_os(memcore::NESTED_VARIABLE).is_some_and(|value| !value.is_empty()) {
            return;
        }
        let json = run_with_timeout(STDIN_TIMEOUT, payload::read_event);
        let client = payload::sender(json.as_ref().unwrap_or(&Value::Null), self.client);
        let output = match (options, json.and_then(|json| Payload::of(&json, client))) {
            (Ok(options), Ok(Some(payload))) if self.is_to_answer(&options, &payload) => {
                respond(options, payload)
            }
            (Ok(_), Ok(payload)) => client.answer(payload.map(|payload| payload.event), "", ""),
            (Err(error), _) | (_, Err(error)) => {
                journal::record("hook", error.message());
                client.answer(None, "", &notice(&[error.message().to_owned()]))
            }
        };
        if !output.is_null() {
            // If the client has closed the pipe, there is nowhere to report that.
            let _ = writeln!(std::io::stdout(), "{output}");
        }
    }

    fn is_to_answer(&self, options: &OpenOptions, payload: &Payload) -> bool {
        if (self.plugin && crate::setup::is_registered_with_claude("hooks", payload.directory()))
            || (payload.has_no_workspace() && options.project.is_none())
        {
            return false;
        }
        // Capturing twice stores nothing twice, so only the events that inject need a claim.
        let runs_two = matches!(payload.client, HookClient::Cursor | HookClient::Copilot)
            && payload.client.injects_at(payload.event);
        let hook = self.client.map_or("unnamed", HookClient::name);
        !runs_two
            || claims::claim(
                (&payload.session, payload.event, &payload.prompt),
                hook,
                DOUBLE_EVENT_TIME,
                |other| other != hook,
            )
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
    let Payload { client, event, .. } = payload;
    options.directory = payload.directory();
    options.offline = true;
    options.surface = Some("hook".to_owned());
    options.timeout = Some(
        if matches!(event, Event::UserPromptSubmit | Event::BeforeTool)
            && payload.messages.is_empty()
        {
            0.3
        } else {
            1.0
        },
    );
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
            journal::record(client.event_name(event), &format!("{error}{suffix}"));
        }
    };
    let defer_in_worker = defer.clone();
    let context = run_with_timeout(client.time_limit(event), move || {
        let db = options.path.clone();
        handle(
            &Builder::from(options).open()?,
            db,
            &payload,
            defer_in_worker,
        )
    });
    let context = context.inspect_err(defer).unwrap_or_default();
    let unreported = (event == Event::SessionStart && client.shows_messages())
        .then(journal::take_unreported)
        .filter(|unreported| !unreported.is_empty());
    let failures = unreported.map(|unreported| notice(&unreported));
    let messages: Vec<String> = failures
        .into_iter()
        .chain(news::line(&context.remembered))
        .collect();
    client.answer(Some(event), &context.text, &messages.join("\n"))
}

/// Captures the transcript and returns what to inject. A capture error goes to `defer`, so that
/// the conversation still gets its memories.
fn handle(
    store: &MemoryStore,
    db: Option<PathBuf>,
    payload: &Payload,
    defer: impl Fn(&Error),
) -> Result<Context> {
    let (client, event, session) = (payload.client, payload.event, &payload.session);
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
            _ => journal::record(client.event_name(event), &warning.message),
        });
    };
    let capture = || {
        if payload.transcript.is_some()
            || (client != HookClient::ClaudeCode && event != Event::BeforeTool)
        {
            if (client, event) == (HookClient::Copilot, Event::Stop) {
                std::thread::sleep(COPILOT_FLUSH_TIME);
            }
            let transcript = payload.transcript.clone().unwrap_or_default();
            let moment = match event {
                Event::SessionStart | Event::UserPromptSubmit => Moment::Prompt,
                // These never say that a conversation has ended, so nothing is left for later.
                Event::Stop if matches!(client, HookClient::Cline | HookClient::Opencode) => {
                    Moment::Compaction
                }
                Event::Stop | Event::BeforeTool => Moment::Reply,
                Event::PreCompact => Moment::Compaction,
                Event::SessionEnd => Moment::End,
            };
            let mut follow = Follow::new(transcript, session, moment)
                .time(client.time_limit(event).mul_f64(0.6));
            follow.last_reply.clone_from(&payload.last_reply);
            follow.messages.clone_from(&payload.messages);
            let captured = store.follow(follow)?;
            if captured.turns > 0 {
                journal::note_capture(client.name());
            }
            record_warnings(&captured.warnings);
        }
        if event == Event::SessionStart {
            journal::retry_unfinished(db, CATCH_UP_TIME, true);
            record_warnings(&store.catch_up(CATCH_UP_TIME)?.warnings);
            store.sweep_if_due()?;
        }
        Ok(())
    };
    capture().unwrap_or_else(|error| defer(&error));
    let store = &match &payload.transcript {
        _ if !client.injects_at(event) => return Ok(Context::default()),
        Some(transcript) => store.for_conversation(transcript, session)?,
        None => store.clone(),
    };
    let inject = Inject::new(session).max_length(client.max_injected_length());
    let context = match event {
        Event::SessionStart => store.inject(inject.reset(payload.has_lost_context()))?,
        Event::BeforeTool => inject_late(store, inject)?,
        _ if payload.is_typed() => store.inject(inject.prompt(&payload.prompt))?,
        _ => Context::default(),
    };
    record_warnings(&context.warnings);
    Ok(context)
}

/// At the first tool call after a prompt, gives what the start and that prompt would have been given.
fn inject_late(store: &MemoryStore, inject: Inject) -> Result<Context> {
    let is_first =
        |occasion: &str| claims::claim((&inject.session, occasion), "", TASK_TIME, |_| true);
    let mut context = if is_first("start") {
        store.inject(inject.clone())?
    } else {
        Context::default()
    };
    let turns = match store.session(&inject.session) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        conversation => conversation?.turns,
    };
    if let Some(prompt) = turns
        .iter()
        .rfind(|turn| turn.role == memcore::Role::User)
        .filter(|turn| is_first(&turn.id))
    {
        let more = store.inject(inject.clone().prompt(&prompt.text))?;
        context.text = [context.text.trim_end(), &more.text]
            .join("\n")
            .trim()
            .to_owned();
        context.warnings.extend(more.warnings);
    }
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
