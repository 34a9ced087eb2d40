//! Carries a fragment's vectors in its file, so that other machines need not embed it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::pass::Pass;
use super::version::Version;
use crate::engine::{Embedding, store_embedding};
use crate::model::{ModelRecord, Vectors};
use crate::support::{Result, limits};

/// A file keeps the vectors of this many models, for machines that use different ones.
const MAX_MODELS: usize = 3;

/// A fragment's file in the target.
#[derive(Serialize, Deserialize)]
pub struct FragmentFile {
    #[serde(flatten)]
    pub version: Version,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub vectors: Vec<SharedVectors>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedVectors {
    model: String,
    fingerprint: Option<String>,
    width: usize,
    /// A hash of the text that was embedded. Vectors of any other text are dropped.
    text: String,
    /// The stored bytes, in Base64.
    data: String,
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

impl SharedVectors {
    pub fn new(model: &ModelRecord, text: &str, data: &[u8]) -> Option<Self> {
        Some(Self {
            model: model.spec.stored_name(),
            fingerprint: model.fingerprint.clone(),
            width: model.width?,
            text: hash(text),
            data: BASE64_STANDARD.encode(data),
        })
    }

    fn embedding(&self, model: &ModelRecord, text: &str) -> Option<Embedding> {
        let vectors = Vectors(BASE64_STANDARD.decode(&self.data).ok()?);
        let fits = (1..=limits::VECTOR_WIDTH).contains(&self.width) && vectors.fit(self.width);
        (fits && self.model == model.spec.stored_name() && self.text == hash(text)).then(|| {
            Embedding {
                model: model.id,
                width: self.width,
                fingerprint: self.fingerprint.clone(),
                vectors,
            }
        })
    }
}

impl FragmentFile {
    /// The first of `vectors` for each model is kept, so the target's come first and its files stay
    /// as they are.
    pub fn new(version: Version, mut vectors: Vec<SharedVectors>) -> Self {
        let text = hash(&version.current.fragment.content);
        let mut models = std::collections::BTreeSet::new();
        vectors.retain(|each| each.text == text && models.insert(each.model.clone()));
        vectors.truncate(MAX_MODELS);
        Self { version, vectors }
    }
}

impl Pass<'_> {
    /// Gives the fragments with these ids the vectors that came with them, if they have none.
    pub(super) fn take_vectors(&self, offered: Vec<(String, Vec<SharedVectors>)>) -> Result<()> {
        let usable = |reader: &crate::storage::Reader<'_>,
                      (id, offered): &(String, Vec<SharedVectors>)| {
            let model = &reader.config.model;
            let Some(record) = reader.record_by_id(id)? else {
                return Ok(None);
            };
            let embedding = offered
                .iter()
                .find_map(|each| each.embedding(model, &record.fragment.content));
            let is_wanted = embedding.is_some() && reader.vectors(model.id, record.row)?.is_none();
            Ok::<_, crate::support::Error>(is_wanted.then_some((record, embedding)))
        };
        let wanted = self.store.database().read(|reader| {
            let mut wanted = Vec::new();
            for each in offered.iter().filter(|_| reader.state.has_waiting) {
                wanted.extend(usable(reader, each)?.map(|_| each));
            }
            Ok(wanted)
        })?;
        self.store
            .write_in_slices(&self.store.wait(), wanted, |writer, each| {
                match usable(writer, each)? {
                    Some((record, embedding)) => {
                        store_embedding(writer, &record, embedding.as_ref()).map(drop)
                    }
                    None => Ok(()),
                }
            })
    }
}
