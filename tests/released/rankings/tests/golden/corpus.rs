//! One language's notes and requests, and the store that holds them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use memcore::{Clock, ManualClock, MemoryStore, Mode, NewFragment, Outcome, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::vectors;

/// A Wednesday, two days after the last note.
const SEARCHED_AT: &str = "2026-06-17T12:00:00Z";
/// Deleted once the notes are stored, so that those about its files are stale.
const DELETED_CODE: &str = "src/legacy";

#[derive(Clone, Copy)]
pub enum Model {
    External,
    None,
}

impl Model {
    pub fn label(self) -> &'static str {
        match self {
            Self::External => "external",
            Self::None => "none",
        }
    }

    pub fn modes(self) -> &'static [Mode] {
        match self {
            Self::External => &[Mode::Keyword, Mode::Vector, Mode::Hybrid],
            Self::None => &[Mode::Hybrid],
        }
    }

    pub fn vector(self, text: &str) -> Option<Vec<f32>> {
        matches!(self, Self::External).then(|| vectors::embed(text))
    }

    fn name(self) -> String {
        match self {
            Self::External => format!("external:{}", vectors::WIDTH),
            Self::None => "none".to_owned(),
        }
    }
}

#[derive(Deserialize)]
pub struct Corpus {
    notes: Vec<Note>,
    pub searches: Vec<Value>,
    pub contexts: Vec<Value>,
}

#[derive(Deserialize)]
struct Note {
    /// The clock's time when it is added, from which it fades.
    at: Timestamp,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

impl Corpus {
    pub fn read(language: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("corpus/{language}.json"));
        serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
    }

    /// A new store in `folder` with every note, and with its clock at the time of the searches.
    pub fn load(&self, folder: &Path, model: Model) -> MemoryStore {
        let checkout = folder.join("checkout");
        fs::create_dir(&checkout).unwrap();
        let clock = Arc::new(ManualClock::new(self.notes[0].at));
        let move_clock = |to: Timestamp| clock.advance_days(to.days_since(clock.now()));
        let store = MemoryStore::builder()
            .path(crate::location::store_of(folder))
            .project("golden")
            .root(&checkout)
            .model(model.name())
            .clock(clock.clone())
            .open()
            .unwrap();

        for note in &self.notes {
            let fields = Value::Object(note.fields.clone());
            let mut fragment: NewFragment = serde_json::from_value(fields).unwrap();
            fragment.vector = model.vector(&fragment.content);
            for file in &fragment.files {
                write_code(&checkout, &file.path);
            }
            move_clock(note.at);
            assert_eq!(store.add(fragment).unwrap().outcome, Outcome::Created);
        }
        fs::remove_dir_all(checkout.join(DELETED_CODE)).unwrap();
        move_clock(SEARCHED_AT.parse().unwrap());
        store
    }
}

/// Each file has lines of its own, so that a deleted one is not taken to have moved.
fn write_code(checkout: &Path, path: &str) {
    let name = path.replace(['/', '.'], "_");
    let lines: Vec<_> = (1..=8).map(|n| format!("fn {name}_{n}() {{}}")).collect();
    let file = checkout.join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, lines.join("\n")).unwrap();
}
