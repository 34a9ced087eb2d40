//! Copies a whole store.

use std::path::Path;

use crate::engine::Handle;
use crate::support::{Error, Result, write_atomically};

/// Copies the whole store, with every project, to a new file. Other processes may keep writing.
pub fn backup(store: &Handle, path: impl AsRef<Path>) -> Result<()> {
    if store.database().server().is_some() {
        return store.database().copy_to(path.as_ref());
    }
    let path = store.check_output_path(path.as_ref())?;
    if path.exists() {
        return Err(Error::conflict(format!(
            "{} already exists; choose a new file, or remove it",
            path.display()
        )));
    }
    store.state.flush_use();
    write_atomically(&path, |_, partial| store.database().copy_to(partial))
}
