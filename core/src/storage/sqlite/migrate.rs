//! Creates and upgrades the schema. Released steps are never edited; a new file replays them all.

use rusqlite::Connection;

use super::connection::not_a_store;
use super::stamp::{INCREMENT_STAMP, Stamp};
use crate::model::ModelSpec;
use crate::storage::sql::Sql;
use crate::storage::tables::{CHECKED_TABLES, index_all_verdicts, insert_model};
use crate::support::{Error, ErrorKind, Result};
use crate::text::analyzer;

const STEPS: [&str; 2] = [
    include_str!("migrations/001_format.sql"),
    include_str!("migrations/002_format.sql"),
];
/// The format that this build writes.
pub const FORMAT: usize = STEPS.len();
/// "memc", in the file's header.
const APPLICATION_ID: i64 = 0x6d65_6d63;

/// The file's format, 0 for an empty file. Foreign and newer files are errors.
pub fn format_of(sql: &Connection) -> Result<usize> {
    let (application, version, tables): (i64, i64, i64) = sql.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    match (application, usize::try_from(version)) {
        (0, Ok(0)) if tables == 0 => Ok(0),
        (APPLICATION_ID, Ok(format @ 1..=FORMAT)) => Ok(format),
        (APPLICATION_ID, Ok(format @ 1..)) => Err(Error::new(
            ErrorKind::NewerSchema,
            format!(
                "the store has format {format} and this memcore reads up to {FORMAT}; upgrade \
                 memcore"
            ),
        )),
        _ => Err(not_a_store()),
    }
}

/// The first table or index that differs from what the migration steps create. Objects that other
/// programs have added are harmless, and are ignored.
pub fn altered_object(sql: &Connection) -> Result<Option<String>> {
    let objects = |sql: &Connection| {
        let mut statement = sql.prepare("SELECT name, sql FROM sqlite_schema")?;
        statement
            .query_map([], |row| row.try_into())?
            .collect::<rusqlite::Result<Vec<(String, Option<String>)>>>()
    };
    let model = Connection::open_in_memory()?;
    STEPS[..format_of(sql)?]
        .iter()
        .try_for_each(|step| model.execute_batch(step))?;
    let actual = objects(sql)?;
    Ok(objects(&model)?
        .into_iter()
        .find(|object| !actual.contains(object))
        .map(|(name, _)| name))
}

/// Runs the missing steps, inside the caller's write transaction. A new store gets `model`.
pub fn upgrade(sql: &Connection, model: &ModelSpec) -> Result<()> {
    // Read again under the lock: another process may have upgraded while this one waited.
    let found = format_of(sql)?;
    if found == FORMAT {
        return Ok(());
    }
    for step in &STEPS[found..] {
        sql.execute_batch(step)?;
    }
    if found == 1 {
        index_all_verdicts(sql as &dyn Sql)?;
        add_checksums(sql)?;
    }
    if found == 0 {
        let model = insert_model(sql as &dyn Sql, model)?;
        sql.execute(
            "INSERT INTO state (id, stamp, analyzer, model) VALUES (1, ?, ?, ?)",
            (Stamp::first()?, analyzer::VERSION, model),
        )?;
    }
    // Open handles then reload their settings, and so notice the new format.
    sql.execute_batch(&format!(
        "UPDATE state SET settings_version = settings_version + 1, {INCREMENT_STAMP}; \
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
    ))?;
    Ok(())
}

/// Gives the rows of format 1 their checksums.
pub fn add_checksums(sql: &Connection) -> Result<()> {
    for (table, columns) in CHECKED_TABLES {
        sql.execute_batch(&format!(
            "UPDATE {table} SET checksum = row_checksum({columns})"
        ))?;
    }
    Ok(())
}
