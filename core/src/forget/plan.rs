//! Decides what a sweep archives and deletes.

use serde::{Deserialize, Serialize};

use super::decay::DecayRate;
use crate::model::{Fragment, Status};
use crate::settings::{ProjectSettings, catalog};
use crate::storage::DecayState;
use crate::support::{Timestamp, Warning, When};

word_enum! {
    /// Why a sweep archived or deleted a fragment.
    Reason as "reason" {
        /// Its `expires_at` had passed.
        Expired = "expired",
        /// Its survival fell under `forget.threshold`.
        Faded = "faded",
        /// It was among the least recently used beyond `forget.capacity`.
        Capacity = "capacity",
        /// It had been archived for `forget.grace_days`.
        GraceEnded = "grace_ended",
    }
}

/// A request to archive and delete the fragments that are due.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sweep {
    /// Reports without changing anything.
    pub dry_run: bool,
    /// Sweeps as of this time instead of the clock's.
    pub now: Option<When>,
    /// Sweeps these projects instead of the store's current one.
    pub projects: Option<Vec<String>>,
    /// Sweeps every project.
    pub all_projects: bool,
}

impl Sweep {
    /// Creates a request to sweep the handle's project now.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { set dry_run: bool, some now: When, each projects: String, set all_projects: bool }
}

/// What a sweep did or, in a dry run, would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SweepReport {
    /// Whether this was a dry run, in which nothing was changed.
    pub dry_run: bool,
    /// The fragments that were archived. They can be restored during the grace period.
    pub archived: Vec<Swept>,
    /// The archived fragments that were deleted because their grace period had ended.
    pub deleted: Vec<Swept>,
    /// The number of turns deleted because they were past `capture.retention_days`.
    pub turns_deleted: u64,
    /// The places that still hold deleted text, named as for a deleted fragment.
    pub remaining_in: Vec<String>,
    /// What the caller should know, such as that nothing was deleted because the clock seems wrong.
    pub warnings: Vec<Warning>,
}

/// One fragment that a sweep archived or deleted.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Swept {
    /// The fragment's id.
    pub id: String,
    /// Why it was archived or deleted.
    pub reason: Reason,
    /// The reason in words, with its figures.
    pub detail: String,
    /// What was left of its weight at the time of the sweep, from 0 to 1.
    pub survival: f64,
    /// The fragment as it was before the sweep.
    pub fragment: Fragment,
}

/// The planned archiving or deletion of one fragment.
pub struct SweepAction {
    /// The fragment's state when the action was planned.
    pub decay: DecayState,
    pub reason: Reason,
    pub detail: String,
    pub survival: f64,
}

impl SweepAction {
    /// Whether the fragment has been neither used nor changed since the plan.
    pub fn still_holds(&self, current: &DecayState) -> bool {
        self.decay == *current
    }

    /// The report's entry for this action.
    pub fn about(&self, fragment: Fragment) -> Swept {
        Swept {
            id: fragment.id.clone(),
            reason: self.reason,
            detail: self.detail.clone(),
            survival: self.survival,
            fragment,
        }
    }
}

/// Plans the actions for one project's fragments, sorted by row.
pub fn plan(
    fragments: Vec<DecayState>,
    settings: ProjectSettings<'_>,
    now: Timestamp,
) -> Vec<SweepAction> {
    let decay_rate = DecayRate::new(settings);
    let threshold = settings.number(catalog::THRESHOLD).unwrap_or(0.0);
    let grace_days = settings
        .number(catalog::GRACE_DAYS)
        .unwrap_or(f64::INFINITY);
    let action = |decay: DecayState, reason, detail| SweepAction {
        survival: decay_rate.survival(&decay, now),
        decay,
        reason,
        detail,
    };
    let mut actions = Vec::new();
    let mut live = Vec::new();
    for decay in fragments {
        let survival = decay_rate.survival(&decay, now);
        if decay.status == Status::Archived {
            let days = decay.archived_at.map_or(0.0, |at| now.days_since(at));
            if days >= grace_days && !decay.is_lasting() {
                actions.push(action(
                    decay,
                    Reason::GraceEnded,
                    format!("archived {days:.0} days ago; the grace period is {grace_days} days"),
                ));
            }
        } else if let Some(expiry) = decay.expires_at.filter(|at| *at <= now) {
            actions.push(action(
                decay,
                Reason::Expired,
                format!("expired on {}", expiry.local_date()),
            ));
        } else if survival < threshold && !decay.is_lasting() && decay_rate.strength > 0.0 {
            let idle = now.days_since(decay.idle_since).max(0.0);
            let half_life = decay_rate.half_life(&decay);
            let detail = format!(
                "survival {survival:.3} is under {threshold}: idle for {idle:.0} days, with a \
                 half-life of {half_life:.0}"
            );
            actions.push(action(decay, Reason::Faded, detail));
        } else if decay.status.is_live() {
            live.push(decay);
        }
    }
    if let Some(capacity) = settings.count(catalog::CAPACITY) {
        let excess = live.len().saturating_sub(capacity);
        live.retain(|decay| !decay.is_lasting());
        live.sort_by_key(|decay| (decay.idle_since, decay.row));
        for decay in live.into_iter().take(excess) {
            let detail = format!(
                "over the capacity of {capacity}, and idle since {}",
                decay.idle_since.local_date()
            );
            actions.push(action(decay, Reason::Capacity, detail));
        }
    }
    actions.sort_by_key(|action| action.decay.row);
    actions
}
