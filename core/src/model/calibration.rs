//! What is measured about a model so that its cosines mean the same as any other model's.
//!
//! A model's vectors share a common direction, which in some makes unrelated texts 70% alike.
//! Centring removes it, and leaves unrelated texts scattered around 0. The width of that scatter is
//! the unit of every threshold.

use serde::{Deserialize, Serialize};

use super::vector::{dot, normalise};

/// A model that sets related texts apart by fewer spreads than this cannot be calibrated.
const MIN_SEPARATION: f32 = 1.0;
/// A model reads a script if it sets related texts apart at least this well, compared with its best
/// script.
const MIN_SHARE_OF_BEST: f32 = 0.5;

/// How much less than usual a vector of the model can point along its centre.
const MAX_SHORTFALL: f32 = 0.6;

/// Groups of writing systems, which one model may know unequally well.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Script {
    Latin,
    Han,
    Hangul,
    Other,
}

impl Script {
    const ALL: [Self; 4] = [Self::Latin, Self::Han, Self::Hangul, Self::Other];

    /// The script that carries most of a text.
    pub fn of(text: &str) -> Self {
        let mut weights = [0; Self::ALL.len()];
        for c in text.chars().filter(|c| c.is_alphabetic()) {
            let (script, weight) = match c {
                ..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => (Self::Latin, 1),
                '\u{3040}'..='\u{9fff}' => (Self::Han, 3),
                '\u{ac00}'..='\u{d7af}' => (Self::Hangul, 3),
                _ => (Self::Other, 1),
            };
            weights[script as usize] += weight;
        }
        Self::ALL
            .into_iter()
            .rev()
            .max_by_key(|script| weights[*script as usize])
            .unwrap_or(Self::Latin)
    }
}

/// The vectors of a question and of the note that answers it. Different pairs are unrelated.
#[derive(Clone)]
pub struct SamplePair {
    pub script: Script,
    pub question: Vec<f32>,
    pub note: Vec<f32>,
}

/// The default value stands for a model that the sample told nothing about.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The common direction, as a unit vector.
    pub centre: Vec<f32>,
    /// The usual length of a unit vector without that direction.
    pub centred_length: f32,
    /// For each script, the root mean square of the centred cosines of unrelated texts.
    spreads: Vec<f32>,
}

impl Calibration {
    pub fn measure(sample: &[SamplePair]) -> Self {
        let gaps = Script::ALL.map(|script| Cosines::among(sample, script).gap);
        let best = gaps.into_iter().fold(0.0, f32::max);
        // A model gives all text that it cannot read much the same vector, which would skew the centre.
        let readable = sample
            .iter()
            .filter(|pair| gaps[pair.script as usize] >= MIN_SHARE_OF_BEST * best);
        let vectors: Vec<_> = readable
            .flat_map(|pair| [&pair.question, &pair.note])
            .collect();
        let width = vectors.first().map_or(0, |first| first.len());
        let mut centre: Vec<f32> = (0..width)
            .map(|at| vectors.iter().map(|vector| vector[at]).sum())
            .collect();
        normalise(&mut centre);
        let lengths = vectors
            .iter()
            .map(|vector| centred_length(dot(vector, &centre)));
        let mut calibration = Self {
            centred_length: lengths.sum::<f32>() / vectors.len() as f32,
            centre,
            spreads: Vec::new(),
        };

        let centred_pair = |pair: &SamplePair| SamplePair {
            script: pair.script,
            question: calibration.centred(&pair.question),
            note: calibration.centred(&pair.note),
        };
        let centred: Vec<_> = sample.iter().map(centred_pair).collect();
        let cosines = Script::ALL.map(|script| Cosines::among(&centred, script));
        // The other scripts have fewer pairs, so a smaller spread there would be chance.
        calibration.spreads = cosines
            .iter()
            .map(|own| own.spread.max(cosines[0].spread))
            .collect();
        let is_informative = cosines
            .iter()
            .zip(&calibration.spreads)
            .any(|(own, spread)| own.gap > MIN_SEPARATION * spread);
        if is_informative {
            calibration
        } else {
            Self::default()
        }
    }

    /// How widely the cosines of unrelated texts scatter around 0, for a query in this script.
    pub fn spread(&self, script: Script) -> Option<f32> {
        self.spreads.get(script as usize).copied()
    }

    /// Whether the model could have made this vector. A caller's own may come from anywhere, and
    /// is then compared as it is.
    pub fn suits(&self, vector: &[f32]) -> bool {
        let along_centre = dot(vector, &self.centre) / dot(vector, vector).sqrt();
        let usual = (1.0 - self.centred_length * self.centred_length).sqrt();
        vector.len() == self.centre.len() && along_centre > usual - MAX_SHORTFALL
    }

    /// The vector without its part along the centre.
    pub fn without_centre(&self, vector: &[f32]) -> Vec<f32> {
        let along = dot(vector, &self.centre);
        vector
            .iter()
            .zip(&self.centre)
            .map(|(number, centre)| number - along * centre)
            .collect()
    }

    /// The reverse of centring, for a unit vector: it gets the part along the centre that most have.
    #[cfg(feature = "postgres")]
    pub fn with_usual_centre(&self, centred: &[f32]) -> Vec<f32> {
        let along = (1.0 - self.centred_length * self.centred_length).sqrt();
        let numbers = centred.iter().zip(&self.centre);
        numbers
            .map(|(number, centre)| number * self.centred_length + along * centre)
            .collect()
    }

    fn centred(&self, vector: &[f32]) -> Vec<f32> {
        let mut centred = self.without_centre(vector);
        normalise(&mut centred);
        centred
    }
}

/// What is left of a unit vector's length without its part along the centre.
pub fn centred_length(along_centre: f32) -> f32 {
    // A vector that all but equals the centre has only rounding errors left.
    (1.0 - along_centre * along_centre).max(0.01).sqrt()
}

/// How the questions of one script compare with its notes.
struct Cosines {
    /// The mean cosine of related texts, less that of unrelated ones.
    gap: f32,
    spread: f32,
}

impl Cosines {
    fn among(sample: &[SamplePair], script: Script) -> Self {
        let pairs = || {
            sample
                .iter()
                .filter(|pair| pair.script == script)
                .enumerate()
        };
        let (mut related, mut unrelated) = (Vec::new(), Vec::new());
        for (asking, SamplePair { question, .. }) in pairs() {
            for (answering, SamplePair { note, .. }) in pairs() {
                let cosines = if asking == answering {
                    &mut related
                } else {
                    &mut unrelated
                };
                cosines.push(dot(question, note));
            }
        }
        let mean = |numbers: &[f32]| numbers.iter().sum::<f32>() / numbers.len().max(1) as f32;
        Self {
            gap: mean(&related) - mean(&unrelated),
            spread: (dot(&unrelated, &unrelated) / unrelated.len().max(1) as f32).sqrt(),
        }
    }
}
