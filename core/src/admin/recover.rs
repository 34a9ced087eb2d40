//! Saves what is sound in a damaged store.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::storage::{Wait, open_backend, salvage};
use crate::support::{Error, Result, Warning, is_server_url, paths, write_atomically};

/// What a recovery saved, and what it could not.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recovered {
    /// The new store.
    pub path: PathBuf,
    /// How many fragments it has.
    pub fragments: u64,
    /// The ids of the fragments that were left out, as far as they can still be read.
    pub lost_fragments: Vec<String>,
    /// The ids of the turns that were left out, as far as they can still be read.
    pub lost_turns: Vec<String>,
    /// The tables that had damage, and may lack rows.
    pub damaged_tables: Vec<String>,
    /// What to look at before the new store is used.
    pub warnings: Vec<Warning>,
}

/// What the user has to do if a table was damaged.
const ADVICE: [(&str, &str); 5] = [
    (
        "settings",
        "settings may be missing, such as excluded projects and masks; check `config()` before you use the new store",
    ),
    (
        "models",
        "the model's name may be lost; see which one `check()` names, and run `set_model(NAME)` if it is wrong",
    ),
    (
        "projects",
        "a project that lost its name is now called recovered-NUMBER; see `projects()`",
    ),
    (
        "tombstones",
        "some deletions may be forgotten, so a sync or an import may bring those memories back",
    ),
    (
        "vectors",
        "vectors were lost; run `reindex()` on the new store",
    ),
];

/// Copies all that is sound from the store file at `damaged` into the new file `target`, and builds its
/// search index. The damaged store need not open, and is left as it is. Stop its writers first.
///
/// # Errors
///
/// `conflict` if `target` exists, `not_found` if `damaged` does not, `corrupt` if nothing of a store is in
/// it, and `invalid_input` if either is on a server.
pub fn recover(damaged: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<Recovered> {
    if is_server_url(damaged.as_ref()) {
        return Err(Error::invalid(
            "only a store in a file can be recovered; restore a server with PostgreSQL's own tools",
        ));
    }
    let [damaged, target] = [damaged.as_ref(), target.as_ref()].map(paths::expand_home);
    paths::check_local(&target)?;
    if !damaged.is_file() {
        return Err(Error::not_found(format!(
            "there is no store at {}; check the path",
            damaged.display()
        )));
    }
    let damaged = damaged
        .canonicalize()
        .map_err(|error| Error::io("read", &damaged, error))?;
    // SQLite would take a WAL that is left there for the new file's.
    if let Some(taken) = [target.clone(), format!("{}-wal", target.display()).into()]
        .iter()
        .find(|path| path.exists())
    {
        return Err(Error::conflict(format!(
            "{} already exists; choose a new file, or remove it",
            taken.display()
        )));
    }
    write_atomically(&target, |_, partial| {
        let mut losses = salvage(&damaged, &partial.with_file_name("damaged"), partial)?;
        let wait = Wait::default();
        let new = open_backend(partial, false, None, &wait)?;
        let fragments = new.write(&wait, |writer| {
            writer.rebuild_index()?;
            writer.mark_purge_due()?;
            writer
                .projects()?
                .iter()
                .map(|(project, _)| writer.fragment_count(*project))
                .sum()
        })?;
        new.purge(&wait)?;
        new.close();
        let mut lost = |table| Vec::from_iter(losses.ids.remove(table).unwrap_or_default());
        let (lost_fragments, lost_turns) = (lost("fragments"), lost("turns"));
        let advice = ADVICE
            .iter()
            .filter(|(table, _)| losses.tables.contains(table));
        Ok(Recovered {
            path: target.clone(),
            fragments,
            lost_fragments,
            lost_turns,
            warnings: advice
                .map(|(_, advice)| Warning::new("damaged_table", *advice))
                .collect(),
            damaged_tables: losses
                .tables
                .iter()
                .map(|table| (*table).to_owned())
                .collect(),
        })
    })
}
