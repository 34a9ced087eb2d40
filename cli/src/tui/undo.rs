//! Takes back what the browser has changed.

use memcore::{Edit, Error, ErrorKind, Fragment, Import, MemoryStore, Result, Status};

use super::app::target;

/// One memory before a change, and after it unless it was deleted.
pub struct Change {
    pub before: Fragment,
    pub after: Option<Fragment>,
}

impl Change {
    /// Fails if another process has edited the memory since.
    pub fn undo(&self, store: &MemoryStore) -> Result<Fragment> {
        let before = &self.before;
        let Some(after) = &self.after else {
            let json = memcore::call::to_text(before)?;
            store.import(json.as_bytes(), &Import::new().project(&before.project))?;
            return store.peek(target(before));
        };
        let now = store.peek(target(before))?;
        if (&now.content, now.status) != (&after.content, after.status) {
            return Err(Error::new(
                ErrorKind::Conflict,
                "it has been changed elsewhere since, and stays so",
            ));
        }
        match (before.status, &before.superseded_by) {
            (status, _) if status == after.status => {}
            (Status::Superseded, Some(successor)) => {
                return store.supersede(target(before), successor);
            }
            (Status::Superseded | Status::Archived, _) => {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "only a sweep archives a memory; d deletes it",
                ));
            }
            _ => {}
        }
        let mut edit = Edit::new()
            .content(&before.content)
            .weight(before.weight)
            .pinned(before.pinned);
        edit.status = Some(before.status).filter(|status| *status != after.status);
        Ok(store.update(target(before), edit)?.fragment)
    }
}
