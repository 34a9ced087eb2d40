//! Copies the sound rows of a damaged file into a new store.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OpenFlags, params_from_iter};

use super::connection::{self, not_a_store, wal_path};
use super::migrate::{self, FORMAT};
use super::raw_pages::{PAGE_BYTES, for_each_raw_row};
use crate::model::ModelSpec;
use crate::storage::sql::Sql;
use crate::storage::tables::{
    CHECKED_TABLES, LAST_ROW, ROW_BITS, read_model, unreadable_fragments,
};
use crate::support::{Error, ErrorKind, Result};

/// The tables that cannot be derived from others.
const TABLES: [&str; 22] = [
    "models",
    "settings",
    "projects",
    "project_aliases",
    "peer_aliases",
    "fragments",
    "revisions",
    "id_aliases",
    "tombstones",
    "sessions",
    "turns",
    "seen_events",
    "command_runs",
    "judgements",
    "reflected",
    "retros",
    "retro_citations",
    "injections",
    "bookmarks",
    "milestones",
    "vectors",
    "calibrations",
];
/// Format 2 gave each of these one more column.
const WIDENED_TABLES: [&str; 5] = ["revisions", "sessions", "turns", "injections", "vectors"];
/// The rows of these have an id, and their shape and checksum identify them on any page.
const SEARCHED_TABLES: [&str; 2] = ["fragments", "turns"];
/// The start of every store: SQLite's name, the page size, WAL mode and SQLite's fixed values.
const HEADER: &[u8; 24] = b"SQLite format 3\0\x10\0\x02\x02\0\x40\x20\x20";

/// A larger number in the header is damage, and not the work of a newer memcore.
const MAX_PLAUSIBLE_FORMAT: i64 = 99;

/// What could not be copied.
#[derive(Default)]
pub struct Losses {
    /// The ids of the lost fragments and turns, by table, as far as they can be read.
    pub ids: BTreeMap<&'static str, BTreeSet<String>>,
    /// The tables that may have lost rows.
    pub tables: BTreeSet<&'static str>,
}

/// A table of the new store.
struct Table {
    name: &'static str,
    column_types: Vec<String>,
    /// How many columns it has in the damaged file.
    old_width: usize,
}

impl Table {
    fn describe(new: &Connection, name: &'static str, is_format_1: bool) -> Result<Self> {
        let column_types: Vec<String> =
            (new as &dyn Sql).column("SELECT type FROM pragma_table_info(?)", [name])?;
        let old_width =
            column_types.len() - usize::from(is_format_1 && WIDENED_TABLES.contains(&name));
        Ok(Self {
            name,
            column_types,
            old_width,
        })
    }

    /// Returns false if the values do not suit the table, or it has the row already.
    fn insert(&self, new: &Connection, mut values: Vec<Value>) -> Result<bool> {
        let suits = |(value, kind): (&Value, &String)| {
            matches!(
                (value, kind.as_str()),
                (Value::Null, _)
                    | (Value::Integer(_), "INTEGER" | "REAL")
                    | (Value::Real(_), "REAL")
                    | (Value::Text(_), "TEXT")
                    | (Value::Blob(_), "BLOB")
            )
        };
        if values.len() != self.old_width || !values.iter().zip(&self.column_types).all(suits) {
            return Ok(false);
        }
        values.resize(self.column_types.len(), Value::Null);
        let statement = format!(
            "INSERT OR IGNORE INTO {} VALUES ({})",
            self.name,
            vec!["?"; values.len()].join(", ")
        );
        Ok(new
            .prepare_cached(&statement)?
            .execute(params_from_iter(values))?
            > 0)
    }

    /// Returns whether every row was copied.
    fn copy(&self, old: &Connection, new: &Connection) -> Result<bool> {
        // Damage ends a scan, so the rows behind it are read from the other end.
        for order in ["", "ORDER BY 1 DESC"] {
            let mut is_whole = true;
            let reached_end = scan(
                old,
                &format!("SELECT * FROM {} NOT INDEXED {order}", self.name),
                |values| {
                    is_whole &= values.map_or(Ok(false), |values| self.insert(new, values))?;
                    Ok(())
                },
            )?;
            if reached_end {
                return Ok(is_whole && order.is_empty());
            }
        }
        Ok(false)
    }
}

/// Visits each row of a query on the damaged file, as `None` if a text in it is not UTF-8. Returns
/// whether it got to the end.
fn scan(
    old: &Connection,
    query: &str,
    mut visit: impl FnMut(Option<Vec<Value>>) -> Result<()>,
) -> Result<bool> {
    let Ok(mut statement) = old.prepare(query) else {
        return Ok(false);
    };
    let width = statement.column_count();
    let mut rows = statement.raw_query();
    loop {
        let row = match rows.next() {
            Ok(Some(row)) => row,
            end => return Ok(end.is_ok()),
        };
        let value = |index| {
            Some(match row.get_ref(index).ok()? {
                ValueRef::Null => Value::Null,
                ValueRef::Integer(number) => Value::Integer(number),
                ValueRef::Real(number) => Value::Real(number),
                ValueRef::Text(bytes) => Value::Text(str::from_utf8(bytes).ok()?.to_owned()),
                ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
            })
        };
        visit((0..width).map(value).collect())?;
    }
}

/// Copies the store and its WAL, so that reading can change nothing in the original.
fn make_working_copy(source: &Path, copy: &Path) -> std::io::Result<()> {
    let mut original = File::open(source)?;
    let copied = std::io::copy(&mut original, &mut File::create(copy)?);
    if cfg!(unix) {
        // Closing it would drop the POSIX locks that this process holds on the store.
        std::mem::forget(original);
    }
    if copied? >= PAGE_BYTES as u64 {
        File::options().write(true).open(copy)?.write_all(HEADER)?;
    }
    if wal_path(source).exists() {
        std::io::copy(
            &mut File::open(wal_path(source))?,
            &mut File::create(wal_path(copy))?,
        )?;
    }
    Ok(())
}

/// Fills the empty file `target`, and leaves its index to be rebuilt. `copy` is where to keep a working
/// copy of `source`.
pub fn salvage(source: &Path, copy: &Path, target: &Path) -> Result<Losses> {
    make_working_copy(source, copy).map_err(|error| Error::io("copy", source, error))?;
    let old = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // Each may fail on a damaged file. The first has SQLite pass over a broken schema and a missing end.
    for pragma in [
        "writable_schema = ON",
        "cell_size_check = ON",
        "trusted_schema = OFF",
        "wal_checkpoint(TRUNCATE)",
    ] {
        let _ = old.execute_batch(&format!("PRAGMA {pragma}"));
    }
    let format = old.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0));
    if format
        .as_ref()
        .is_ok_and(|format| (FORMAT as i64 + 1..=MAX_PLAUSIBLE_FORMAT).contains(format))
    {
        return Err(Error::new(
            ErrorKind::NewerSchema,
            "the store has a newer format than this memcore reads; upgrade memcore",
        ));
    }
    let is_format_1 = format == Ok(1);
    let connection = connection::Connection::open(target, false)?;
    let new = &connection.sql;
    new.execute_batch("BEGIN")?;
    migrate::upgrade(new, &ModelSpec::None)?;
    new.execute_batch("DELETE FROM models")?;

    let mut losses = Losses::default();
    let mut searched = Vec::new();
    for name in TABLES
        .into_iter()
        .filter(|name| !is_format_1 || *name != "calibrations")
    {
        let table = Table::describe(new, name, is_format_1)?;
        losses
            .tables
            .extend((!table.copy(&old, new)?).then_some(name));
        searched.extend(SEARCHED_TABLES.contains(&name).then_some(table));
    }
    let pages = File::open(copy).map_err(|error| Error::io("read", copy, error))?;
    for_each_raw_row(&pages, |row, mut values| {
        let Some(first @ Value::Null) = values.first_mut() else {
            return Ok(());
        };
        *first = Value::Integer(row);
        searched
            .iter()
            .filter(|table| table.old_width == values.len())
            .try_for_each(|table| table.insert(new, values.clone()).map(drop))
    })?;
    let has_rows = "SELECT EXISTS (SELECT 1 FROM models) OR EXISTS (SELECT 1 FROM fragments) OR EXISTS (SELECT 1 FROM turns)";
    if !new.query_row(has_rows, [], |row| row.get::<_, bool>(0))? {
        return Err(not_a_store().about(source.display()));
    }
    if is_format_1 {
        migrate::add_checksums(new)?;
    }
    let unnamed = new.execute(
        "INSERT OR IGNORE INTO projects SELECT project, 'recovered-' || project
         FROM (SELECT project FROM fragments UNION SELECT project FROM turns)",
        [],
    )?;
    losses.tables.extend((unnamed > 0).then_some("projects"));
    drop_altered_rows(new, &mut losses)?;
    name_missing_rows(&old, new, &mut losses)?;
    restore_state(&old, new, &mut losses)?;
    new.execute_batch("COMMIT")?;
    Ok(losses)
}

fn drop_altered_rows(new: &Connection, losses: &mut Losses) -> Result<()> {
    let sql: &dyn Sql = new;
    for (row, id) in unreadable_fragments(sql)? {
        sql.run("DELETE FROM fragments WHERE row = ?", [row])?;
        losses.ids.entry("fragments").or_default().insert(id);
        losses.tables.insert("fragments");
    }
    for (table, columns) in CHECKED_TABLES {
        let altered = format!("FROM {table} WHERE checksum IS NOT row_checksum({columns})");
        if table == "turns" {
            let ids: Vec<String> = sql.column(&format!("SELECT id {altered}"), ())?;
            losses.ids.entry(table).or_default().extend(ids);
        }
        losses
            .tables
            .extend((sql.count(&format!("DELETE {altered}"), ())? > 0).then_some(table));
    }
    Ok(())
}

/// The index of ids still names the rows of a page that is gone.
fn name_missing_rows(old: &Connection, new: &Connection, losses: &mut Losses) -> Result<()> {
    for table in SEARCHED_TABLES {
        let query = format!("SELECT row, id FROM {table} INDEXED BY sqlite_autoindex_{table}_1");
        let is_kept = format!("SELECT 1 FROM {table} WHERE row = ?");
        scan(old, &query, |values| {
            if let Some([Value::Integer(row), Value::Text(id)]) = values.as_deref()
                && !new.prepare_cached(&is_kept)?.exists([row])?
            {
                losses.ids.entry(table).or_default().insert(id.clone());
                losses.tables.insert(table);
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Gives the new store its model, drops what belonged to lost rows, and queues what is to be derived.
fn restore_state(old: &Connection, new: &Connection, losses: &mut Losses) -> Result<()> {
    let sql: &dyn Sql = new;
    let named = old.query_row("SELECT model FROM state", [], |row| row.get::<_, i64>(0));
    let mut candidates = Vec::from_iter(named);
    candidates.extend(sql.column::<i64>("SELECT id FROM models ORDER BY id", ())?);
    let model = match candidates
        .into_iter()
        .find_map(|id| read_model(sql, id).ok())
    {
        Some(model) => model,
        None => {
            losses.tables.insert("models");
            read_model(
                sql,
                crate::storage::tables::insert_model(sql, &ModelSpec::None)?,
            )?
        }
    };
    let id = model.id;
    new.execute_batch(&format!(
        "UPDATE state SET model = {id}, changes = (SELECT coalesce(max(changed), 0) FROM fragments);
         DELETE FROM models WHERE id <> {id};
         DELETE FROM calibrations WHERE model <> {id};
         DELETE FROM vectors WHERE slot >> {ROW_BITS} <> {id} OR slot & {LAST_ROW} NOT IN (SELECT row FROM fragments);
         DELETE FROM revisions WHERE row NOT IN (SELECT row FROM fragments);
         DELETE FROM revisions WHERE rowid NOT IN (SELECT min(rowid) FROM revisions GROUP BY row, checksum);
         DELETE FROM id_aliases WHERE row NOT IN (SELECT row FROM fragments);
         DELETE FROM injections WHERE row NOT IN (SELECT row FROM fragments);
         INSERT INTO unindexed_turns SELECT project, row FROM turns;"
    ))?;
    if model.spec.has_vectors() {
        let is_attachment = crate::storage::tables::is_attachment();
        new.execute_batch(&format!(
            "INSERT INTO waiting SELECT {id} << {ROW_BITS} | row FROM fragments WHERE NOT {is_attachment} EXCEPT SELECT slot FROM vectors"
        ))?;
    }
    Ok(())
}
