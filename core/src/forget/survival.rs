//! How much of a fragment's weight is left.

use std::collections::BTreeMap;

use crate::Timestamp;
use crate::settings::{ProjectSettings, catalog};
use crate::store::Vitals;

const MOST_STRETCH: f64 = 3.0;

/// One project's half-lives and speed of fading.
pub struct Fading {
    half_lives: BTreeMap<String, f64>,
    pub strength: f64,
}

impl Fading {
    pub fn new(settings: ProjectSettings<'_>) -> Self {
        Self { half_lives: settings.half_lives(), strength: settings.number(catalog::STRENGTH).unwrap_or(1.0) }
    }

    /// In days, stretched by use. A type that is no longer declared does not fade.
    pub fn half_life(&self, vitals: &Vitals) -> f64 {
        self.half_lives.get(&vitals.kind).map_or(f64::INFINITY, |days| days * stretch(vitals.use_count))
    }

    pub fn survival(&self, vitals: &Vitals, now: Timestamp) -> f64 {
        if vitals.pinned {
            return vitals.weight;
        }
        // Clocks step backwards; a time in the future must not outrank a fresh one.
        let idle_days = now.days_since(vitals.idle_since).max(0.0);
        vitals.weight * 0.5_f64.powf(self.strength * idle_days / self.half_life(vitals))
    }
}

/// Each doubling of use adds half a half-life, so the 16th use reaches the cap.
fn stretch(use_count: u32) -> f64 {
    (1.0 + f64::from(use_count.max(1)).log2() / 2.0).min(MOST_STRETCH)
}

#[cfg(test)]
#[test]
fn only_repeated_use_stretches_and_at_most_threefold() {
    assert_eq!([0, 1, 2, 4, 16, 1_000_000].map(stretch), [1.0, 1.0, 1.5, 2.0, 3.0, 3.0]);
}
