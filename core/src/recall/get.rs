//! Reads one fragment or its history.

use std::collections::HashSet;

use crate::engine::Handle;
use crate::model::{Fragment, Target};
use crate::storage::Record;
use crate::support::Result;

/// One fragment of any status, or `not_found`. This counts as use.
pub fn get(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    let record = store
        .database()
        .read(|reader| store.find(reader, &target.into()))?;
    store.note_use([record.row]);
    Ok(record.fragment)
}

/// As `get`, without counting as use.
pub fn peek(store: &Handle, target: impl Into<Target>) -> Result<Fragment> {
    store.state.flush_use();
    store
        .database()
        .read(|reader| Ok(store.find(reader, &target.into())?.fragment))
}

/// The fragment as it is now, then its earlier revisions, then the fragments that it superseded
/// with theirs.
pub fn read_history(store: &Handle, target: impl Into<Target>) -> Result<Vec<Fragment>> {
    store.state.flush_use();
    store.database().read(|reader| {
        let mut queue = vec![store.find(reader, &target.into())?];
        let mut seen = HashSet::new();
        let mut history = Vec::new();
        while let Some(Record {
            row,
            project,
            fragment,
            ..
        }) = queue.pop()
        {
            if seen.insert(row) {
                queue.extend(reader.records_superseded_by(project, &fragment.id)?);
                history.push(fragment);
                history.extend(
                    reader
                        .revisions(row)?
                        .into_iter()
                        .rev()
                        .map(|revision| revision.fragment),
                );
            }
        }
        Ok(history)
    })
}
