//! What went wrong in hooks, and what they left unfinished. It is kept beside the store, since the store may be the trouble.
//!
//! Each entry is a file named for its content, so that hooks which overlap need no lock and a repeated failure takes no
//! more room. No entry holds any of a conversation's text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use memcore::{Builder, ErrorKind, Follow, Moment, OpenOptions, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FAILURES: &str = "hook-failures";
const UNFINISHED: &str = "hook-unfinished";
const MAX_FAILURES: usize = 20;
const DAYS_KEPT: f64 = 7.0;

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub at: Timestamp,
    pub event: String,
    pub message: String,
    is_told: bool,
}

fn save(folder: &str, identity: impl Hash, entry: &impl Serialize) -> memcore::Result<()> {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    let path = memcore::home_dir()?
        .join(folder)
        .join(format!("{:016x}.json", hasher.finish()));
    memcore::write_bytes_atomically(&path, memcore::call::to_text(entry)?.as_bytes())
}

fn entries<T: DeserializeOwned>(folder: &str) -> Vec<(PathBuf, T)> {
    let files = memcore::home_dir()
        .ok()
        .and_then(|home| home.join(folder).read_dir().ok())
        .into_iter()
        .flatten()
        .flatten();
    files
        .filter_map(|file| {
            Some((
                file.path(),
                serde_json::from_slice(&std::fs::read(file.path()).ok()?).ok()?,
            ))
        })
        .collect()
}

/// Failures that could not even be written down, for this process to tell.
static UNSAVED: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());

pub fn record(event: &str, message: &str) {
    let message = &crate::advice::with_commands(message);
    let _ = writeln!(
        std::io::stderr(),
        "memcore: {}",
        crate::render::one_line(message)
    );
    let failure = Failure {
        at: SystemTime::now().into(),
        event: event.to_owned(),
        message: message.to_owned(),
        is_told: false,
    };
    if save(FAILURES, message, &failure).is_err() {
        UNSAVED
            .lock()
            .into_iter()
            .for_each(|mut unsaved| unsaved.push(message.to_owned()));
    }
    recent_failures();
}

/// Latest first. Older ones are removed.
pub fn recent_failures() -> Vec<Failure> {
    let mut failures = entries::<Failure>(FAILURES);
    let now = Timestamp::from(SystemTime::now());
    failures.sort_by_key(|(_, failure)| std::cmp::Reverse(failure.at));
    let mut recent = Vec::new();
    for (path, failure) in failures {
        if recent.len() < MAX_FAILURES
            && (!failure.is_told || now.days_since(failure.at) < DAYS_KEPT)
        {
            recent.push(failure);
        } else {
            let _ = std::fs::remove_file(path);
        }
    }
    recent
}

/// The failures that the user has not heard of, who is taken to hear of them now.
pub fn take_untold() -> Vec<String> {
    let mut untold = UNSAVED
        .lock()
        .map(|unsaved| unsaved.clone())
        .unwrap_or_default();
    for failure in recent_failures()
        .into_iter()
        .filter(|failure| !failure.is_told)
    {
        untold.push(if failure.event == "hook" {
            failure.message.clone()
        } else {
            format!(
                "at {}, {} failed: {}",
                failure.at.local_minute(),
                failure.event,
                failure.message
            )
        });
        let _ = save(
            FAILURES,
            failure.message.clone().as_str(),
            &Failure {
                is_told: true,
                ..failure
            },
        );
    }
    untold
}

pub fn clear_failures() {
    entries::<Failure>(FAILURES)
        .into_iter()
        .for_each(|(path, _)| drop(std::fs::remove_file(path)));
}

/// A transcript that a hook could not take in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unfinished {
    options: OpenOptions,
    transcript: PathBuf,
    session: String,
}

impl Unfinished {
    /// The store and the project are settled now, since a later hook has another folder and environment.
    pub fn new(options: &OpenOptions, transcript: PathBuf, session: &str) -> Self {
        let mut options = options.clone();
        let derived = || {
            memcore::project_id(
                options
                    .directory
                    .as_deref()
                    .unwrap_or(".".as_ref())
                    .to_str()?,
            )
            .ok()
        };
        options.project = options
            .project
            .clone()
            .or(std::env::var("MEMCORE_PROJECT")
                .ok()
                .filter(|name| !name.is_empty()))
            .or_else(derived);
        options.path = options
            .path
            .or(memcore::default_store_path().ok())
            .and_then(|path| std::path::absolute(path).ok());
        Self {
            options,
            transcript,
            session: session.to_owned(),
        }
    }

    pub fn save(&self) -> bool {
        self.options.project.is_some()
            && save(UNFINISHED, (&self.options.path, &self.transcript), self).is_ok()
    }
}

pub fn unfinished_count() -> usize {
    entries::<Unfinished>(UNFINISHED).len()
}

/// Takes in what earlier hooks could not, for about `time`. What fails again stays for the next try.
pub fn finish_unfinished(time: Duration, is_hook: bool) {
    let start = Instant::now();
    for (
        path,
        Unfinished {
            mut options,
            transcript,
            session,
        },
    ) in entries(UNFINISHED)
    {
        let Some(left) = time.checked_sub(start.elapsed()) else {
            break;
        };
        options.timeout = is_hook.then_some(0.3);
        match Builder::from(options).open().and_then(|store| {
            store.follow(Follow::new(transcript, session, Moment::End).time(left))
        }) {
            Err(error) if error.kind() == ErrorKind::Busy => break,
            Err(error) if error.kind() != ErrorKind::InvalidInput => {}
            _ => drop(std::fs::remove_file(path)),
        }
    }
}
