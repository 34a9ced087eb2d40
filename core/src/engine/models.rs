//! Loads and calibrates the store's models, once for each process.

use std::sync::atomic::AtomicI64;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::handle::Handle;
use crate::embed;
use crate::embed::{Encoder, Model};
use crate::model::presets::Preset;
use crate::model::{Calibration, ModelId, ModelRecord, ModelSpec};
use crate::storage::Wait;
use crate::support::fork::lock;
use crate::support::{Error, ErrorKind, Result};

/// After a failed load, calls go on without the model for this long instead of each trying the
/// network.
const RETRY_AFTER: Duration = Duration::from_secs(60);

/// The latest attempt to load each model of one kind.
struct Attempts<K, T>(Mutex<Vec<(K, Instant, Result<T>)>>);

impl<K, T> Default for Attempts<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, T: Clone> Attempts<K, T> {
    fn get(&self, key: K, force_retry: bool, load: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_usable = |(known, at, loaded): &&(K, Instant, Result<T>)| {
            *known == key && (loaded.is_ok() || (!force_retry && at.elapsed() < RETRY_AFTER))
        };
        if let Some((.., loaded)) = lock(&self.0).iter().find(is_usable) {
            return loaded.clone();
        }
        let loaded = match load() {
            Err(error) if error.kind() == ErrorKind::Busy => return Err(error),
            loaded => loaded.map_err(|error| Error::model(error.message())),
        };
        let mut attempts = lock(&self.0);
        attempts.retain(|(known, ..)| *known != key);
        attempts.push((key, Instant::now(), loaded.clone()));
        loaded
    }

    fn has(&self, key: &K) -> bool {
        lock(&self.0)
            .iter()
            .any(|(known, _, loaded)| known == key && loaded.is_ok())
    }
}

/// What this process has loaded for one store.
#[derive(Default)]
pub struct LoadedModels {
    encoders: Attempts<ModelId, Arc<dyn Encoder>>,
    calibrations: Attempts<ModelId, Arc<Calibration>>,
    rerankers: Attempts<&'static str, Arc<Model>>,
    /// The last waiting row that the model refused. Catching up goes on from there.
    pub refused_row: AtomicI64,
}

impl Handle {
    /// Whether this handle can turn text into vectors of that model.
    pub fn can_embed(&self, model: &ModelRecord) -> bool {
        model.spec.embeds()
            || (model.spec.has_vectors() && self.state.environment.embedder.is_some())
    }

    /// Returns the model, loading it if needed. `force_retry` tries again even after a recent
    /// failure.
    pub fn load_model(&self, record: &ModelRecord, force_retry: bool) -> Result<Arc<dyn Encoder>> {
        let ModelRecord {
            id,
            spec,
            fingerprint,
            ..
        } = record;
        let load = || {
            embed::load(
                spec,
                fingerprint.as_deref(),
                &self.state.environment,
                &self.watch,
            )
        };
        let encoder = self
            .state
            .models
            .get()
            .encoders
            .get(*id, force_retry, load)?;
        if fingerprint
            .as_deref()
            .zip(encoder.fingerprint())
            .is_some_and(|(known, own)| known != own)
        {
            return Err(Error::model(format!(
                "the files of {spec} are not those that made the stored vectors; run `set_model({spec})`"
            )));
        }
        Ok(encoder)
    }

    pub fn has_loaded(&self, record: &ModelRecord) -> bool {
        self.state.models.get().encoders.has(&record.id)
    }

    pub fn load_reranker(&self, preset: &'static Preset) -> Result<Arc<Model>> {
        let load = || {
            Model::load(
                &ModelSpec::Preset(preset),
                &self.state.environment,
                &self.watch,
            )
        };
        self.state
            .models
            .get()
            .rerankers
            .get(preset.name, false, load)
    }

    /// The model's calibration. The first process that needs it measures it, and stores it for the
    /// calls that have only stored vectors to go by.
    pub(super) fn calibration(&self, record: &ModelRecord) -> Result<Option<Arc<Calibration>>> {
        if record.calibration.is_some() {
            return Ok(record.calibration.clone());
        }
        let measure =
            || embed::calibrate(&*self.load_model(record, false)?, &self.watch).map(Arc::new);
        let calibration = match self
            .state
            .models
            .get()
            .calibrations
            .get(record.id, false, measure)
        {
            // An embedder may refuse texts that are not its caller's, and still serve for those.
            Err(error) if error.kind() == ErrorKind::Model && !record.spec.embeds() => {
                return Ok(None);
            }
            measured => measured?,
        };
        if !self.database().is_read_only() {
            // If the lock is taken, a later call stores it.
            let _ = self.database().write(&Wait::default(), |writer| {
                writer.put_calibration(record.id, &calibration)
            });
        }
        Ok(Some(calibration))
    }
}
