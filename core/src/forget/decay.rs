//! How much of a fragment's weight is left.

use std::collections::BTreeMap;

use crate::settings::{ProjectSettings, catalog};
use crate::storage::DecayState;
use crate::support::Timestamp;

/// The largest factor by which use can lengthen a half-life.
const MAX_STRETCH: f64 = 3.0;

/// What becomes of a fragment that is not used again.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// Its current survival: what is left of its weight.
    pub survival: f64,
    /// The days in which its survival halves, or `None` if it does not fade.
    pub half_life_days: Option<f64>,
    /// The survival under which a sweep archives it.
    pub threshold: f64,
    /// The time from which a sweep archives it as faded or expired. This ignores `forget.capacity`.
    pub archive_at: Option<Timestamp>,
    /// The time from which a sweep deletes it, if it is archived.
    pub delete_at: Option<Timestamp>,
}

impl Outlook {
    /// Its survival this many days from now.
    pub fn survival_in(&self, days: f64) -> f64 {
        self.survival * halved(days, self.half_life_days.unwrap_or(f64::INFINITY))
    }
}

fn halved(days: f64, half_life: f64) -> f64 {
    0.5_f64.powf(days / half_life)
}

/// One project's half-lives and speed of fading.
pub struct DecayRate {
    half_lives: BTreeMap<String, f64>,
    pub strength: f64,
}

impl DecayRate {
    pub fn new(settings: ProjectSettings<'_>) -> Self {
        Self {
            half_lives: settings.half_lives(),
            strength: settings.number(catalog::STRENGTH).unwrap_or(1.0),
        }
    }

    /// The half-life in days, lengthened by use. A type that is no longer declared does not fade.
    pub fn half_life(&self, decay: &DecayState) -> f64 {
        self.half_lives
            .get(&decay.kind)
            .map_or(f64::INFINITY, |days| days * stretch(decay.use_count))
    }

    /// What is left of the fragment's weight at `now`.
    pub fn survival(&self, decay: &DecayState, now: Timestamp) -> f64 {
        if decay.is_lasting() {
            return decay.weight;
        }
        // Clocks step backwards; a time in the future must not outrank a fresh one.
        let idle_days = now.days_since(decay.idle_since).max(0.0);
        decay.weight * halved(self.strength * idle_days, self.half_life(decay))
    }

    pub fn outlook(
        &self,
        decay: &DecayState,
        settings: ProjectSettings<'_>,
        now: Timestamp,
    ) -> Outlook {
        let threshold = settings.number(catalog::THRESHOLD).unwrap_or(0.0);
        let half_life_days = Some(self.half_life(decay) / self.strength)
            .filter(|days| days.is_finite() && !decay.is_lasting());
        let halvings = (decay.weight / threshold).log2().max(0.0);
        let faded_at = half_life_days
            .filter(|_| threshold > 0.0)
            .map(|days| decay.idle_since.plus_days(days * halvings));
        let grace = settings
            .number(catalog::GRACE_DAYS)
            .filter(|_| !decay.is_lasting());
        Outlook {
            survival: self.survival(decay, now),
            half_life_days,
            threshold,
            archive_at: faded_at
                .into_iter()
                .chain(decay.expires_at)
                .min()
                .filter(|_| decay.archived_at.is_none()),
            delete_at: decay
                .archived_at
                .zip(grace)
                .map(|(at, days)| at.plus_days(days)),
        }
    }
}

/// The factor by which use lengthens a half-life. Each doubling of the use count adds 0.5, so the
/// 16th use reaches the cap.
fn stretch(use_count: u32) -> f64 {
    (1.0 + f64::from(use_count.max(1)).log2() / 2.0).min(MAX_STRETCH)
}

#[cfg(test)]
#[test]
fn only_repeated_use_stretches_and_at_most_threefold() {
    assert_eq!(
        [0, 1, 2, 4, 16, 1_000_000].map(stretch),
        [1.0, 1.0, 1.5, 2.0, 3.0, 3.0]
    );
}
