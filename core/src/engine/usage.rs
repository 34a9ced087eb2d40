//! Records use on a best-effort basis: in batches, and never waiting for the lock or the disk.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use super::handle::{Handle, StoreState};
use crate::model::{Row, Target};
use crate::storage::Use;
use crate::support::Result;
use crate::support::fork::lock;

/// Use is written at once for the first few calls of a burst, and after that about once a second.
const BURST_WRITES: f64 = 8.0;
const WRITES_PER_SECOND: f64 = 1.0;

/// The uses that have not been written to the store yet.
#[derive(Default)]
pub struct PendingUse(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    uses: HashMap<Row, Use>,
    /// A leaky bucket of recent writes: its level, and when that was measured.
    level: Option<(f64, Instant)>,
}

impl Pending {
    fn add(&mut self, row: Row, more: Use) {
        let used = self.uses.entry(row).or_insert(Use {
            count: 0,
            at: more.at,
        });
        *used = Use {
            count: used.count.saturating_add(more.count),
            at: used.at.max(more.at),
        };
    }

    /// Whether the rate limit allows a write now. If so, the write is counted.
    fn may_write(&mut self) -> bool {
        let level = self.level.map_or(0.0, |(level, since)| {
            (level - since.elapsed().as_secs_f64() * WRITES_PER_SECOND).max(0.0)
        });
        let may_write = level + 1.0 <= BURST_WRITES;
        self.level = Some((level + f64::from(u8::from(may_write)), Instant::now()));
        may_write
    }
}

/// Counts the fragments as used now, for a caller that searched with `touch` off and used only
/// some.
pub fn mark_used(
    store: &Handle,
    targets: impl IntoIterator<Item = impl Into<Target>>,
) -> Result<()> {
    let targets: Vec<Target> = targets.into_iter().map(Into::into).collect();
    store.database().write(&store.wait(), |writer| {
        let used = Use {
            count: 1,
            at: store.now(),
        };
        targets
            .iter()
            .try_for_each(|target| writer.record_use(&[store.find(writer, target)?.row], used))
    })
}

impl Handle {
    /// Counts the rows as used now, and writes the pending uses if the rate limit allows.
    pub fn note_use(&self, rows: impl IntoIterator<Item = Row>) {
        if self.database().is_read_only() {
            return;
        }
        let usage = self.state.usage.get();
        let used = Use {
            count: 1,
            at: self.now(),
        };
        let mut pending = lock(&usage.0);
        rows.into_iter().for_each(|row| pending.add(row, used));
        if !pending.uses.is_empty() && pending.may_write() {
            drop(pending);
            self.state.flush_use();
        }
    }

    /// Starts the retention of these turns again, if the lock is free.
    pub fn note_recall(&self, turns: Vec<Row>) {
        if !turns.is_empty() && !self.database().is_read_only() {
            let _ = self
                .database()
                .write_if_free(&|reader| reader.record_recall(&turns, self.now()));
        }
    }
}

impl StoreState {
    /// Writes the pending uses if the lock is free, and otherwise keeps them for later.
    pub fn flush_use(&self) {
        let usage = self.usage.get();
        let mut uses = Vec::from_iter(std::mem::take(&mut lock(&usage.0).uses));
        if uses.is_empty() {
            return;
        }
        // The hits of one call share their count and time, and so take one statement.
        uses.sort_unstable_by_key(|(row, used)| (*used, *row));
        let written = self.database.write_if_free(&|reader| {
            uses.chunk_by(|a, b| a.1 == b.1).try_for_each(|group| {
                let rows: Vec<Row> = group.iter().map(|(row, _)| *row).collect();
                reader.record_use(&rows, group[0].1)
            })
        });
        if written.is_err() {
            let mut pending = lock(&usage.0);
            for (row, used) in uses {
                pending.add(row, used);
            }
        }
    }
}
