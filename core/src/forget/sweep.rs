//! Carries out a sweep.

use super::cascade::{Cause, delete_fragments, expire_sessions};
use super::decay::{DecayRate, Outlook};
use super::plan::{Reason, Sweep, SweepAction, SweepReport, plan};
use super::remains::purge;
use crate::engine::Handle;
use crate::model::{Filter, Fragment, ProjectId, Status};
use crate::settings::catalog;
use crate::storage::{Criteria, DecayState, Milestone, Reader, Record};
use crate::support::{Result, Timestamp, Warning};
use crate::text::dates::{Tense, resolve};

/// The most fragments that `sweep_if_due` archives or deletes.
const MAX_UNATTENDED: u32 = 200;
/// After a longer gap since its last run, `sweep_if_due` deletes nothing.
const LONG_GAP_DAYS: f64 = 14.0;
/// If a project seems to have been idle this long, the clock is probably wrong.
const UNLIKELY_IDLE_DAYS: f64 = 730.0;
const TURNS_PER_STEP: u32 = 500;
/// How long the feed of changes knows of a deletion, from the first sweep after it.
const DEPARTURE_DAYS: f64 = 30.0;
/// Runs before a project's turns up to a cutoff time are deleted, so that what is built from them
/// can be saved.
pub type BeforeExpiry = fn(&Handle, (ProjectId, &str), Timestamp) -> Result<()>;

/// Archives what has expired, faded or is over capacity, and deletes what has been archived for the
/// grace period.
pub fn sweep(store: &Handle, request: Sweep, before_expiry: BeforeExpiry) -> Result<SweepReport> {
    sweep_within(store, request, u32::MAX, true, before_expiry)
}

/// Sweeps the handle's project, unless that was done in the last day. It is for hosts that run
/// unattended.
pub fn sweep_if_due(store: &Handle, before_expiry: BeforeExpiry) -> Result<Option<SweepReport>> {
    let now = store.now();
    let due = |reader: &Reader<'_>| {
        let Some(project) = store.scope(reader, &Filter::new(), false)?.ids().pop() else {
            return Ok(None);
        };
        let gap = reader
            .milestone(project, Milestone::Sweep)?
            .map(|(last, _)| now.days_since(last));
        Ok(gap
            .is_none_or(|gap| !(0.0..1.0).contains(&gap))
            .then_some((project, gap)))
    };
    if store.database().read(due)?.is_none() {
        return Ok(None);
    }
    // Record the sweep before running it, so that only one of several hosts sweeps.
    let claimed = store.database().write(&store.wait(), |writer| {
        due(writer)?
            .map(|(project, gap)| {
                writer
                    .put_milestone(project, Milestone::Sweep, now, None)
                    .map(|()| gap)
            })
            .transpose()
    })?;
    let is_steady = |gap: Option<f64>| gap.is_some_and(|gap| (1.0..=LONG_GAP_DAYS).contains(&gap));
    claimed
        .map(|gap| {
            sweep_within(
                store,
                Sweep::new(),
                MAX_UNATTENDED,
                is_steady(gap),
                before_expiry,
            )
        })
        .transpose()
}

/// How a fragment will fade if it is not used again.
pub fn decay_outlook(store: &Handle, fragment: &Fragment) -> Result<Outlook> {
    let config = store.current_config()?;
    let settings = config.of(&fragment.project);
    Ok(DecayRate::new(settings).outlook(&DecayState::of(0, fragment), settings, store.now()))
}

/// Sweeps at most `max_actions` fragments. Without `may_delete` it only archives.
fn sweep_within(
    store: &Handle,
    request: Sweep,
    max_actions: u32,
    may_delete: bool,
    before_expiry: BeforeExpiry,
) -> Result<SweepReport> {
    let _span = tracing::debug_span!("sweep").entered();
    let Sweep {
        dry_run,
        now,
        projects,
        all_projects,
    } = request;
    let is_by_clock = now.is_none();
    let now =
        resolve("now", now.as_ref(), Tense::Future, store.now())?.unwrap_or_else(|| store.now());
    let filter = Filter {
        projects,
        all_projects,
        ..Filter::default()
    }
    .any_status();
    let mut report = SweepReport {
        dry_run,
        ..SweepReport::default()
    };
    let mut list = |action: &SweepAction, record: Record| {
        let taken = if action.reason == Reason::GraceEnded {
            &mut report.deleted
        } else {
            &mut report.archived
        };
        taken.push(action.about(record.fragment));
    };
    store.state.flush_use();
    let mut retentions = Vec::new();
    let mut expiring = Vec::new();
    let mut turns = 0;
    let mut warnings = Vec::new();
    let actions = store.database().read(|reader| {
        let criteria = Criteria::with_status(Status::ALL);
        let mut actions = Vec::new();
        for (project, name) in store.scope(reader, &filter, false)?.projects {
            let mut fragments = Vec::new();
            reader.for_each_decay_state(project, &criteria, now, |decay| fragments.push(decay))?;
            let last_write = reader
                .tallies(project)?
                .into_iter()
                .map(|tally| tally.last_write)
                .max();
            let latest = fragments
                .iter()
                .map(|decay| decay.idle_since)
                .chain(last_write)
                .chain(reader.last_turn_time(project)?)
                .max();
            let idle_days = latest
                .map(|at| now.days_since(at))
                .filter(|days| is_by_clock && *days > UNLIKELY_IDLE_DAYS);
            warnings.extend(idle_days.map(|days| {
                let advice = "if the clock is right, run `sweep(now=now)`";
                Warning::new(
                    "clock_doubted",
                    format!(
                        "{name} seems to have been idle for {days:.0} days, so nothing was \
                         deleted; {advice}"
                    ),
                )
            }));
            let may_delete = may_delete && idle_days.is_none();
            let planned = plan(fragments, reader.config.of(&name), now).into_iter();
            actions
                .extend(planned.filter(|action| may_delete || action.reason != Reason::GraceEnded));
            if let Some(days) = reader
                .config
                .of(&name)
                .number(catalog::RETENTION_DAYS)
                .filter(|_| may_delete)
            {
                let expired = reader.expired_turn_count(project, now.plus_days(-days))?;
                let steps = expired
                    .div_ceil(TURNS_PER_STEP.into())
                    .min(max_actions.into());
                retentions
                    .extend((0..steps).map(|_| (project, name.clone(), now.plus_days(-days))));
                expiring
                    .extend((expired > 0).then(|| (project, name.clone(), now.plus_days(-days))));
                turns += expired;
            }
        }
        actions.truncate(max_actions as usize);
        if dry_run {
            let rows: Vec<_> = actions.iter().map(|action| action.decay.row).collect();
            for (action, record) in actions.iter().zip(reader.known_records(&rows)) {
                list(action, record?);
            }
        }
        Ok(actions)
    })?;
    if dry_run {
        return Ok(SweepReport {
            turns_deleted: turns,
            warnings,
            ..report
        });
    }
    store.database().check_writable()?;
    store.write_in_slices(&store.wait(), &actions, |writer, action| {
        let Some(record) = still_due(writer, action)? else {
            return Ok(());
        };
        if action.reason == Reason::GraceEnded {
            delete_fragments(writer, std::slice::from_ref(&record), Cause::Swept, now)?;
        } else {
            let mut archived = Record {
                archived_from: Some(record.fragment.status),
                ..record.clone()
            };
            // A clock that is behind must not use up the grace period.
            archived.fragment.status = Status::Archived;
            archived.fragment.archived_at = Some(now.max(record.fragment.idle_since));
            writer.replace(&record, &archived)?;
        }
        list(action, record);
        Ok(())
    })?;
    expiring
        .into_iter()
        .try_for_each(|(project, name, cutoff)| before_expiry(store, (project, &name), cutoff))?;
    store.write_in_slices(
        &store.wait(),
        retentions,
        |writer, (project, name, cutoff)| {
            report.turns_deleted += writer.expire_turns(project, cutoff, TURNS_PER_STEP)?;
            expire_sessions(writer, (project, &name), cutoff)
        },
    )?;

    let projects = store
        .database()
        .read(|reader| Ok(store.scope(reader, &filter, false)?.ids()))?;
    store.write_in_slices(&store.wait(), projects, |writer, project| {
        writer.expire_departures(project, now.plus_days(-DEPARTURE_DAYS), store.now())
    })?;
    if !report.deleted.is_empty() || report.turns_deleted > 0 {
        report.remaining_in = purge(store)?;
    }
    Ok(SweepReport { warnings, ..report })
}

/// The record, unless another process has used, changed or deleted it since the plan.
fn still_due(reader: &Reader<'_>, action: &SweepAction) -> Result<Option<Record>> {
    Ok(reader
        .record(action.decay.row)?
        .filter(|record| action.still_holds(&DecayState::of(record.row, &record.fragment))))
}
