//! Helpers that the `contract`, `sqlite` and `power` tests share.

// Each of the binaries uses only some of them.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use memcore::{
    Builder, Filter, Fragment, Ingest, Ingested, List, ManualClock, MemoryStore, Message,
    NewFragment, Order, Search, Status,
};
use serde_json::Value;

mod location;
pub use location::{is_on_server, store_of};
#[path = "../worker/vectors.rs"]
mod vectors;
pub use vectors::vector_of;

/// A folder for one store, with a clock that the test moves.
pub struct Scratch {
    pub folder: tempfile::TempDir,
    pub clock: Arc<ManualClock>,
    model: String,
    is_on_server: bool,
}

impl Scratch {
    pub fn new(model: &str) -> Self {
        let clock = Arc::new(ManualClock::new("2026-06-15T12:00:00Z".parse().unwrap()));
        Self {
            folder: tempfile::tempdir().unwrap(),
            clock,
            model: model.to_owned(),
            is_on_server: is_on_server(),
        }
    }

    /// For a test of what only a file does, whichever store the other tests use.
    pub fn in_file(model: &str) -> Self {
        Self {
            is_on_server: false,
            ..Self::new(model)
        }
    }

    pub fn path(&self) -> PathBuf {
        if self.is_on_server {
            store_of(self.folder.path())
        } else {
            self.folder.path().join("memories.db")
        }
    }

    pub fn builder(&self) -> Builder {
        // Not the working directory, whose commits would be the project's.
        MemoryStore::builder()
            .path(self.path())
            .directory(self.folder.path())
            .project("test")
            .clock(self.clock.clone())
    }

    pub fn open(&self) -> MemoryStore {
        if self.model == "any" {
            self.builder()
        } else {
            self.builder().model(&self.model)
        }
        .open()
        .unwrap()
    }

    /// For a store whose model is to change.
    pub fn take_any_model(&mut self) {
        self.model = "any".to_owned();
    }

    /// Plain SQLite, as any other program would open the file.
    pub fn sql(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path()).unwrap()
    }

    /// What psql prints for a query in the store's schema.
    fn psql(&self, query: &str) -> String {
        let output = Command::new(installed("MEMCORE_TEST_PSQL"))
            .args([&location::server_url(), "-XAt", "-c", query])
            .env(
                "PGOPTIONS",
                format!(
                    "-c search_path=\"{}\",public",
                    location::schema_of(self.folder.path())
                ),
            )
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn count(&self, query: &str) -> i64 {
        if self.is_on_server {
            return self.psql(query).trim().parse().unwrap();
        }
        self.sql().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// The bytes in the first row that a query gives, as `holds_bytes` would find them.
    pub fn blob(&self, query: &str) -> Vec<u8> {
        if self.is_on_server {
            return self.psql(query).trim().into();
        }
        self.sql().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// A number that is 0 in a new store, and moves with each change to a fragment.
    pub fn changes(&self) -> i64 {
        self.count(if self.is_on_server {
            "SELECT coalesce(sum(xmin::text::bigint), 0) FROM fragments"
        } else {
            "SELECT changes FROM state"
        })
    }

    pub fn assert_intact(&self) {
        if self.is_on_server {
            let unindexed = "SELECT count(*) FROM fragments FULL JOIN entries USING (project, row) WHERE id IS NULL OR terms IS NULL";
            return assert_eq!(self.count(unindexed), 0);
        }
        assert_eq!(
            self.sql()
                .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0))
                .unwrap(),
            "ok"
        );
    }

    pub fn worker(&self, job: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memcore-test-worker"));
        command
            .arg(job)
            .arg(self.path())
            .arg(&self.model)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command
    }

    pub fn in_other_process(&self, job: &str, arguments: &[&str]) -> Value {
        race([self.worker(job, arguments)]).remove(0)
    }

    /// Whether any file in the folder holds these bytes.
    pub fn holds_bytes(&self, bytes: &[u8]) -> bool {
        self.bytes()
            .windows(bytes.len())
            .any(|window| window == bytes)
    }

    /// Whether any file in the folder holds the word, in any letter case.
    pub fn holds(&self, word: &str) -> bool {
        self.bytes()
            .windows(word.len())
            .any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// The files in the folder and, on a server, the live rows of every table.
    pub fn bytes(&self) -> Vec<u8> {
        let rows = "SELECT query_to_xml(format('SELECT whole::text FROM %I AS whole', tablename), FALSE, TRUE, '')
            FROM pg_tables WHERE schemaname = current_schema()";
        let rows = if self.is_on_server {
            self.psql(rows)
        } else {
            String::new()
        };
        files_in(self.folder.path())
            .iter()
            .flat_map(|file| std::fs::read(file).unwrap())
            .chain(rows.into_bytes())
            .collect()
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_in(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

pub fn fresh(model: &str) -> (Scratch, MemoryStore) {
    let scratch = Scratch::new(model);
    let store = scratch.open();
    (scratch, store)
}

pub fn fresh_file(model: &str) -> (Scratch, MemoryStore) {
    let scratch = Scratch::in_file(model);
    let store = scratch.open();
    (scratch, store)
}

/// What a deletion says of the deleted text.
pub trait Remains {
    fn reported(&self) -> (bool, &[String]);

    /// The places that hold it, besides the server, which a store on one must always name.
    fn places(&self) -> Vec<String> {
        let (purged, places) = self.reported();
        assert_eq!(purged, places.is_empty());
        let mut places = places.to_vec();
        assert_eq!(
            places.pop_if(|last| last == "server").is_some(),
            is_on_server()
        );
        places
    }

    fn is_gone(&self) -> bool {
        self.places().is_empty()
    }
}

macro_rules! remains {
    ($($report:ty),*) => {$(
        impl Remains for $report {
            fn reported(&self) -> (bool, &[String]) {
                (self.purged, &self.remaining_in)
            }
        }
    )*};
}

remains!(
    memcore::Deleted,
    memcore::ErasedPeer,
    memcore::DeletedSession,
    memcore::Scrubbed
);

/// Starts all workers at one moment, and returns what each printed.
pub fn race(workers: impl IntoIterator<Item = Command>) -> Vec<Value> {
    let mut children: Vec<Child> = workers
        .into_iter()
        .map(|mut worker| worker.spawn().unwrap())
        .collect();
    children
        .iter_mut()
        .for_each(|child| drop(child.stdin.take()));
    children.into_iter().map(finish).collect()
}

pub fn finish(child: Child) -> Value {
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "a worker ended with {}",
        output.status
    );
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

pub fn add(store: &MemoryStore, fragment: impl Into<NewFragment>) -> String {
    store.add(fragment).unwrap().id.unwrap()
}

pub fn found(store: &MemoryStore, search: impl Into<Search>) -> Vec<String> {
    store
        .search(search)
        .unwrap()
        .hits
        .into_iter()
        .map(|hit| hit.fragment.content)
        .collect()
}

pub fn listed(store: &MemoryStore, filter: Filter) -> Vec<String> {
    store
        .list(filter)
        .unwrap()
        .map(|fragment| fragment.unwrap().content)
        .collect()
}

pub fn everything(store: &MemoryStore) -> Vec<Fragment> {
    store
        .list(Filter::new().all_projects(true).any_status())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

pub fn code<T: std::fmt::Debug>(result: memcore::Result<T>) -> &'static str {
    result.unwrap_err().code()
}

pub fn random_vector(rng: &mut fastrand::Rng, width: usize) -> Vec<f32> {
    (0..width)
        .map(|_| rng.f32() + rng.f32() + rng.f32() - 1.5)
        .collect()
}

pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

/// What `scripts/test` installs. Without it a test fails, and never skips.
pub fn installed(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run the tests with scripts/test"))
}

pub const NONE: [&str; 0] = [];

pub fn say(store: &MemoryStore, session: &str, text: &str) -> Ingested {
    store
        .ingest(Ingest::new([Message::user(text)]).session(session))
        .unwrap()
}

/// The active fragments in the user's own words, oldest first.
pub fn statements(store: &MemoryStore) -> Vec<String> {
    let all = store
        .list(
            List::new()
                .order(Order::Oldest)
                .filter(Filter::new().status([Status::Active])),
        )
        .unwrap()
        .map(Result::unwrap);
    all.filter(|fragment| fragment.source.surface == "capture")
        .map(|fragment| fragment.content)
        .collect()
}

pub fn turns(store: &MemoryStore, session: &str) -> Vec<String> {
    store
        .session(session)
        .unwrap()
        .turns
        .into_iter()
        .map(|turn| turn.text)
        .collect()
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ];
    let output = Command::new("git")
        .current_dir(folder)
        .args(identity)
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn repository(scratch: &Scratch, name: &str) -> PathBuf {
    let folder = scratch.folder.path().join(name);
    std::fs::create_dir_all(folder.join("src")).unwrap();
    git(&folder, &["init"]);
    git(&folder, &["commit", "--allow-empty", "-m", "start"]);
    // A server takes no project name from a path.
    if scratch.is_on_server {
        git(
            &folder,
            &[
                "remote",
                "add",
                "origin",
                &format!("https://example.com/acme/{name}"),
            ],
        );
    }
    folder.canonicalize().unwrap()
}

pub fn open_in(scratch: &Scratch, folder: &Path) -> MemoryStore {
    MemoryStore::builder()
        .path(scratch.path())
        .model(&scratch.model)
        .directory(folder)
        .open()
        .unwrap()
}

pub fn write(folder: &Path, name: &str, text: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), text).unwrap();
}

/// The first in CI, and the second with `MEMCORE_TEST_LONG=1`.
pub fn quick_or_long<T>(quick: T, long: T) -> T {
    if std::env::var_os("MEMCORE_TEST_LONG").is_some() {
        long
    } else {
        quick
    }
}

/// From `MEMCORE_TEST_SEED`, else the same on every run.
pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        std::env::var("MEMCORE_TEST_SEED").map_or(1, |seed| seed.parse().unwrap()),
    )
}

pub fn exported(store: &MemoryStore, request: memcore::Export) -> String {
    let mut bytes = Vec::new();
    store.export_to(&mut bytes, &request).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Ingests turns that alternate between the user and the agent, and lets a day pass.
pub fn talk(scratch: &Scratch, store: &MemoryStore, session: &str, texts: &[&str]) -> Ingested {
    let speakers = [Message::user, Message::assistant].into_iter().cycle();
    let messages = speakers
        .zip(texts.iter().copied())
        .map(|(speaker, text)| speaker(text));
    let report = store
        .ingest(Ingest::new(messages).session(session))
        .unwrap();
    scratch.clock.advance_days(1.0);
    report
}

/// The texts of the passages that a search of conversations finds.
pub fn recalled(
    store: &MemoryStore,
    search: impl Into<memcore::ConversationSearch>,
) -> Vec<String> {
    let hits = store.search_conversations(search).unwrap().hits;
    hits.into_iter().map(|hit| hit.text).collect()
}

/// A diff that adds a file with these lines.
pub fn new_file(path: &str, code: &str) -> String {
    let lines: String = code.lines().map(|line| format!("+{line}\n")).collect();
    format!(
        "--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}",
        code.lines().count()
    )
}

/// The texts of the memories for a diff's first file.
pub fn brought_up(store: &MemoryStore, diff: &str) -> Vec<String> {
    let memories = store.for_diff(diff, None).unwrap().files.remove(0).memories;
    memories
        .into_iter()
        .map(|related| related.fragment.content)
        .collect()
}

/// What a session is given for a prompt.
pub fn injected(store: &MemoryStore, session: &str, prompt: &str) -> String {
    store
        .inject(memcore::Inject::new(session).prompt(prompt))
        .unwrap()
        .text
}
