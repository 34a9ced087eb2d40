//! Calibrates a model on the built-in sample.

use super::{Encoder, TextKind};
use crate::model::{Calibration, SamplePair, Script};
use crate::support::{Error, Result, Watch, write_bytes_atomically};

/// Model-written. Each line has a question, a tab, and a note that answers it in other words. No two
/// lines share a subject.
static SAMPLE: &str = include_str!("sample.tsv");

/// Measures the model, or reads what was measured for its files before.
pub fn calibrate(encoder: &dyn Encoder, watch: &Watch) -> Result<Calibration> {
    let cache = encoder
        .folder()
        .zip(encoder.fingerprint())
        .map(|(folder, fingerprint)| {
            let key = blake3::hash([SAMPLE, fingerprint].concat().as_bytes()).to_hex();
            folder.join(format!("calibration-{}.json", &key[..12]))
        });
    let cached = cache
        .as_ref()
        .and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
    if let Some(calibration) = cached {
        return Ok(calibration);
    }
    let (questions, notes): (Vec<_>, Vec<_>) = SAMPLE
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .unzip();
    let question_vectors = encoder.encode(&questions, TextKind::Query, watch)?;
    let note_vectors = encoder.encode(&notes, TextKind::Document, watch)?;
    if question_vectors
        .iter()
        .chain(&note_vectors)
        .any(|vector| vector.len() != note_vectors[0].len())
    {
        return Err(Error::model("the model's vectors differ in width"));
    }
    let pair = |((text, question), note): ((&str, _), _)| SamplePair {
        script: Script::of(text),
        question,
        note,
    };
    let sample: Vec<_> = questions
        .into_iter()
        .zip(question_vectors)
        .zip(note_vectors)
        .map(pair)
        .collect();
    let calibration = Calibration::measure(&sample);
    if let Some(file) = cache {
        // A read-only cache only costs the next process the same work.
        let _ = write_bytes_atomically(
            &file,
            &serde_json::to_vec(&calibration).map_err(Error::internal)?,
        );
    }
    Ok(calibration)
}
