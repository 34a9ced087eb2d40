//! A journal of hook failures and unfinished captures. It is kept outside the store, because the
//! store may be the cause of the failure.
//!
//! Each entry is a file named by a hash of its identity, so concurrent hooks need no lock and a
//! repeated failure takes no extra space. No entry holds any conversation text.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use memcore::{Builder, ErrorKind, Follow, Moment, OpenOptions, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FAILURES: &str = "hook-failures";
const UNFINISHED: &str = "hook-unfinished";
const CAPTURES: &str = "hook-captures";
const MAX_FAILURES: usize = 20;
const DAYS_KEPT: f64 = 7.0;

#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub at: Timestamp,
    pub event: String,
    pub message: String,
    /// Whether the user has been shown this failure.
    is_told: bool,
}

/// Writes an entry, replacing any earlier one with the same `identity`.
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

/// Failures that could not be saved to the journal. This process reports them itself.
static UNSAVED: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());

/// Prints a failure to stderr and adds it to the journal.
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
    // Called for its side effect of pruning the journal.
    recent_failures();
}

/// The recent failures, latest first. Deletes older ones from the journal.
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

/// Returns the failures that the user has not been shown, and marks them as shown.
pub fn take_unreported() -> Vec<String> {
    let mut unreported = UNSAVED
        .lock()
        .map(|unsaved| unsaved.clone())
        .unwrap_or_default();
    for failure in recent_failures()
        .into_iter()
        .filter(|failure| !failure.is_told)
    {
        unreported.push(if failure.event == "hook" {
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
    unreported
}

pub fn clear_failures() {
    entries::<Failure>(FAILURES)
        .into_iter()
        .for_each(|(path, _)| drop(std::fs::remove_file(path)));
}

/// A transcript that a hook could not capture.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unfinished {
    options: OpenOptions,
    transcript: PathBuf,
    session: String,
}

impl Unfinished {
    /// Resolves the store and the project immediately, because the hook that retries may have a
    /// different folder and environment.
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
        let path = options.path.clone().or(memcore::default_store_path().ok());
        let is_on_server = path.as_deref().is_some_and(memcore::is_server_url);
        let named = std::env::var("MEMCORE_PROJECT")
            .ok()
            .filter(|name| !name.is_empty());
        // Naming a folder's path would make a server take it.
        options.project = options
            .project
            .clone()
            .or(named)
            .or_else(|| derived().filter(|_| !is_on_server));
        options.path = match path {
            Some(url) if is_on_server => Some(memcore::without_password(&url)),
            file => file.and_then(|path| std::path::absolute(path).ok()),
        };
        Self {
            options,
            transcript,
            session: session.to_owned(),
        }
    }

    /// Adds this transcript to the journal. Returns whether that succeeded.
    pub fn save(&self) -> bool {
        let is_on_server = self
            .options
            .path
            .as_deref()
            .is_some_and(memcore::is_server_url);
        (self.options.project.is_some() || is_on_server && self.options.directory.is_some())
            && save(UNFINISHED, (&self.options.path, &self.transcript), self).is_ok()
    }
}

pub fn unfinished_count() -> usize {
    entries::<Unfinished>(UNFINISHED).len()
}

/// Retries the unfinished captures for about `time`. One that fails again stays in the journal,
/// unless its input is invalid. The journal holds no password, so that comes from `db`, the store that
/// this process was given.
pub fn retry_unfinished(db: Option<PathBuf>, time: Duration, is_hook: bool) {
    let db = db.or(memcore::default_store_path().ok());
    let start = Instant::now();
    for (path, unfinished) in entries::<Unfinished>(UNFINISHED) {
        let Unfinished {
            mut options,
            transcript,
            session,
        } = unfinished;
        let Some(left) = time.checked_sub(start.elapsed()) else {
            break;
        };
        if db.as_deref().map(memcore::without_password) == options.path {
            options.path.clone_from(&db);
        }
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

/// Notes that a client's hook has just stored a turn.
pub fn note_capture(client: &str) {
    // Only `doctor` reads it, so a failure costs nothing else.
    let _ = save(
        CAPTURES,
        client,
        &(client, Timestamp::from(SystemTime::now())),
    );
}

pub fn last_capture(client: &str) -> Option<Timestamp> {
    let all = entries::<(String, Timestamp)>(CAPTURES).into_iter();
    all.filter(|(_, (name, _))| name == client)
        .map(|(_, (_, at))| at)
        .max()
}
