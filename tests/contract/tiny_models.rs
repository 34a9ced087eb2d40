//! Folders of the tiny models in `tests/reference`, and what sentence-transformers gives for them.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::*;

static REFERENCE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../reference/tiny_models.json")).unwrap());

pub fn texts() -> Vec<&'static str> {
    let texts = REFERENCE["texts"].as_array().unwrap();
    texts.iter().map(|text| text.as_str().unwrap()).collect()
}

pub fn vectors(list: &Value) -> Vec<Vec<f32>> {
    serde_json::from_value(list.clone()).unwrap_or_else(|_| panic!("{list} holds no vectors"))
}

pub struct TinyModel {
    name: String,
    folder: tempfile::TempDir,
}

impl TinyModel {
    pub fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("reference");
        for (file, settings) in REFERENCE[name]["settings"].as_object().unwrap() {
            write(folder.path(), file, settings.to_string());
        }
        for (file, original) in REFERENCE[name]["copies"].as_object().unwrap() {
            let bytes = std::fs::read(fixtures.join(original.as_str().unwrap())).unwrap();
            write(folder.path(), file, bytes);
        }
        Self {
            name: name.to_owned(),
            folder,
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The reference vectors of the texts, as `documents` or as `queries`.
    pub fn expected(&self, side: &str) -> Vec<Vec<f32>> {
        vectors(&REFERENCE[&self.name][side])
    }

    /// Changes one of the folder's JSON files.
    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let bytes = std::fs::read(self.path().join(file)).unwrap();
        let mut settings: Value = serde_json::from_slice(&bytes).unwrap();
        change(&mut settings);
        write(self.path(), file, settings.to_string());
    }

    /// A place for a store with this model.
    pub fn scratch(&self) -> Scratch {
        Scratch::new(self.path().to_str().unwrap())
    }

    /// A process that prepares the model beside the store, so that the user's cache stays clean.
    pub fn worker(scratch: &Scratch, job: &str, arguments: &[&str]) -> Command {
        let mut worker = scratch.worker(job, arguments);
        worker
            .env("MEMCORE_CACHE", scratch.folder.path().join("cache"))
            .env("ORT_DYLIB_PATH", installed("MEMCORE_TEST_ONNXRUNTIME"));
        worker
    }

    /// A process that embeds the reference texts.
    pub fn embedder(scratch: &Scratch) -> Command {
        Self::worker(scratch, "embed", &texts())
    }

    /// Checks what an [`embedder`](Self::embedder) printed against the reference.
    pub fn assert_matches(&self, embedded: &Value) {
        let name = &self.name;
        assert!(embedded["error"].is_null(), "{name}: {embedded}");
        let (ours, expected) = (vectors(&embedded["vectors"]), self.expected("documents"));
        assert_eq!(ours.len(), expected.len());
        for (ours, expected) in ours.iter().zip(&expected) {
            let cosine = cosine(ours, expected);
            assert!(
                ours.len() == expected.len() && cosine > 0.999,
                "{name} on {}: {cosine}",
                embedded["runtime"]
            );
        }
    }
}
