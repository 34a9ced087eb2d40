//! Decides what a sweep archives and deletes.

use serde::{Deserialize, Serialize};

use super::decay::DecayRate;
use crate::model::{Fragment, Status};
use crate::settings::{ProjectSettings, catalog};
use crate::storage::DecayState;
use crate::support::{Timestamp, Warning, When};

word_enum! {
    /// Why a sweep took a fragment.
    Reason as "reason" {
        Expired = "expired",
        /// Its survival fell under `forget.threshold`.
        Faded = "faded",
        /// It was among the least recently used beyond `forget.capacity`.
        Capacity = "capacity",
        /// It had been archived for `forget.grace_days`.
        GraceEnded = "grace_ended",
    }
}

/// A request to forget what is due.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sweep {
    /// Reports without changing anything.
    pub dry_run: bool,
    /// Sweeps as of this time instead of the clock's.
    pub now: Option<When>,
    pub projects: Option<Vec<String>>,
    pub all_projects: bool,
}

impl Sweep {
    pub fn new() -> Self {
        Self::default()
    }

    setters! { set dry_run: bool, some now: When, each projects: String, set all_projects: bool }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SweepReport {
    pub dry_run: bool,
    pub archived: Vec<Swept>,
    pub deleted: Vec<Swept>,
    /// Turns that were past `capture.retention_days`.
    pub turns_deleted: u64,
    /// What still holds deleted text, as for a delete.
    pub remaining_in: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// One fragment that a sweep took, as it was before.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Swept {
    pub id: String,
    pub reason: Reason,
    /// The reason in words, with its figures.
    pub detail: String,
    pub survival: f64,
    pub fragment: Fragment,
}

pub struct SweepAction {
    /// What the verdict rests on.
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

/// The verdicts on one project's fragments, in order of row.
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
            if days >= grace_days && !decay.pinned {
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
        } else if survival < threshold && !decay.pinned && decay_rate.strength > 0.0 {
            let idle = now.days_since(decay.idle_since).max(0.0);
            let half_life = decay_rate.half_life(&decay);
            let detail = format!(
                "survival {survival:.3} is under {threshold}: idle for {idle:.0} days, with a half-life of {half_life:.0}"
            );
            actions.push(action(decay, Reason::Faded, detail));
        } else if decay.status.is_live() {
            live.push(decay);
        }
    }
    if let Some(capacity) = settings.count(catalog::CAPACITY) {
        let excess = live.len().saturating_sub(capacity);
        live.retain(|decay| !decay.pinned);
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
