//! What the browser keeps from one visit to the next. It holds no memory's text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use memcore::{MemoryStore, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Visit {
    /// When it began.
    pub at: Option<Timestamp>,
    /// The ids of the pairs of which both were kept.
    pub kept_pairs: BTreeSet<(String, String)>,
}

/// The visits to each store and project, in one file.
pub struct Visits(pub Option<PathBuf>);

fn key(store: &MemoryStore) -> String {
    format!(
        "{} {}",
        store.path().display(),
        store.project().unwrap_or_default()
    )
}

impl Visits {
    pub fn in_home() -> Self {
        Self(
            memcore::home_dir()
                .ok()
                .map(|home| home.join("browser.json")),
        )
    }

    fn all(&self) -> BTreeMap<String, Visit> {
        let bytes = self.0.as_ref().and_then(|file| std::fs::read(file).ok());
        serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default()
    }

    pub fn last(&self, store: &MemoryStore) -> Visit {
        self.all().remove(&key(store)).unwrap_or_default()
    }

    pub fn save(&self, store: &MemoryStore, visit: Visit) -> memcore::Result<()> {
        let mut all = self.all();
        all.insert(key(store), visit);
        let json = memcore::call::to_text(&all)?;
        self.0
            .iter()
            .try_for_each(|file| memcore::write_bytes_atomically(file, json.as_bytes()))
    }
}
