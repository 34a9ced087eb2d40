//! Carries out a sweep.

use super::MemoryStore;
use crate::forget::{Verdict, plan};
use crate::store::{Criteria, Reader, Record, Vitals};
use crate::text::dates::{Sense, resolve};
use crate::{Filter, Reason, Result, Status, Sweep, SweepReport};

impl MemoryStore {
    /// Archives what has expired, faded or is over capacity, and deletes what has been archived for the grace period.
    ///
    /// The library never sweeps by itself. [`restore`](Self::restore) undoes an archiving.
    pub fn sweep(&self, request: Sweep) -> Result<SweepReport> {
        let Sweep { dry_run, now, projects, all_projects } = request;
        let now = resolve("now", now.as_ref(), Sense::Future, self.now())?.unwrap_or_else(|| self.now());
        let filter = Filter { projects, all_projects, ..Filter::default() }.any_status();
        let mut report = SweepReport { dry_run, ..SweepReport::default() };
        let mut list = |verdict: &Verdict, record: Record| {
            let taken = if verdict.reason == Reason::GraceEnded { &mut report.deleted } else { &mut report.archived };
            taken.push(verdict.about(record.fragment));
        };
        self.shared.flush_use();
        let verdicts = self.database().read(|reader| {
            let (criteria, mut verdicts) = (Criteria::new(&filter, now)?, Vec::new());
            for (project, name) in self.scope(reader, &filter, false)?.projects {
                let mut fragments = Vec::new();
                reader.for_each_vitals(project, &criteria, now, |vitals| fragments.push(vitals))?;
                verdicts.extend(plan(fragments, reader.config.of(&name), now));
            }
            for verdict in verdicts.iter().filter(|_| dry_run) {
                list(verdict, reader.known_record(verdict.vitals.row)?);
            }
            Ok(verdicts)
        })?;
        if dry_run {
            return Ok(report);
        }
        self.database().check_writable()?;
        self.write_in_slices(&self.wait(), &verdicts, |writer, verdict| {
            let Some(record) = still_due(writer, verdict)? else { return Ok(()) };
            if verdict.reason == Reason::GraceEnded {
                writer.delete(&record, self.now())?;
            } else {
                let mut archived = Record { archived_from: Some(record.fragment.status), ..record.clone() };
                (archived.fragment.status, archived.fragment.archived_at) = (Status::Archived, Some(now));
                writer.replace(&record, &archived)?;
            }
            list(verdict, record);
            Ok(())
        })?;
        if !report.deleted.is_empty() {
            report.remaining_in = self.purged(0, Vec::new())?.remaining_in;
        }
        Ok(report)
    }
}

/// The record, unless another process has used, changed or deleted it since the plan.
fn still_due(reader: &Reader<'_>, verdict: &Verdict) -> Result<Option<Record>> {
    Ok(reader
        .record(verdict.vitals.row)?
        .filter(|record| verdict.still_holds(&Vitals::of(record.row, &record.fragment))))
}
