//! Models, their vectors, and the fragments that wait for one.

use rusqlite::Connection;

use crate::model::{ModelId, ModelRecord, ModelSpec, ProjectId, Row, Vectors};
use crate::storage::sqlite::damaged;
use crate::storage::transaction::{Reader, Writer};
use crate::support::Result;

/// A slot is a model's id above this many bits of row.
pub const ROW_BITS: u32 = 40;
const LAST_ROW: Row = (1 << ROW_BITS) - 1;

fn slot(model: ModelId, row: Row) -> i64 {
    model << ROW_BITS | row.min(LAST_ROW)
}

pub fn insert_model(sql: &Connection, spec: &ModelSpec) -> Result<ModelId> {
    sql.execute(
        "INSERT INTO models (name, width) VALUES (?, ?)",
        (
            spec.to_string(),
            spec.known_width().map(|width| width as i64),
        ),
    )?;
    Ok(sql.last_insert_rowid())
}

pub fn read_model(sql: &Connection, id: ModelId) -> Result<ModelRecord> {
    let (name, width, fingerprint): (String, Option<u16>, _) = sql.query_row(
        "SELECT name, width, fingerprint FROM models WHERE id = ?",
        [id],
        |row| row.try_into(),
    )?;
    let spec = ModelSpec::from_stored(&name).map_err(|_| damaged("its model has no valid name"))?;
    Ok(ModelRecord {
        id,
        spec,
        width: width.map(usize::from),
        fingerprint,
    })
}

impl Reader<'_> {
    /// Hands a fragment's stored vectors to `read` without copying them.
    pub fn with_vectors<T>(
        &self,
        model: ModelId,
        rows: impl IntoIterator<Item = Row>,
        mut read: impl FnMut(Row, &[u8]) -> T,
    ) -> Result<Vec<T>> {
        let mut statement = self
            .sql
            .prepare_cached("SELECT data FROM vectors WHERE slot = ?")?;
        let mut results = Vec::new();
        for row in rows {
            if let Some(found) = statement.query([slot(model, row)])?.next()? {
                results.push(read(
                    row,
                    found
                        .get_ref(0)?
                        .as_blob()
                        .map_err(|_| damaged("a vector cannot be read"))?,
                ));
            }
        }
        Ok(results)
    }

    pub fn vectors(&self, model: ModelId, row: Row) -> Result<Option<Vectors>> {
        Ok(self
            .with_vectors(model, [row], |_, data| Vectors(data.to_vec()))?
            .pop())
    }

    /// Up to `limit` rows after `after` that wait for a vector, in one project or in all.
    pub fn waiting_rows(
        &self,
        model: ModelId,
        project: Option<ProjectId>,
        after: Row,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let query = format!(
            "SELECT row FROM waiting CROSS JOIN fragments ON row = slot & {LAST_ROW}
             WHERE slot > ?1 AND slot <= ?2 AND (?3 IS NULL OR project = ?3) ORDER BY slot LIMIT ?4"
        );
        self.column(
            &query,
            (
                slot(model, after),
                slot(model, LAST_ROW),
                project,
                limit as i64,
            ),
        )
    }

    pub fn waiting_count(&self, model: ModelId, project: Option<ProjectId>) -> Result<u64> {
        let query = format!(
            "SELECT count(*) FROM waiting WHERE slot BETWEEN ?1 AND ?2
             AND (?3 IS NULL OR (SELECT project FROM fragments WHERE row = slot & {LAST_ROW}) = ?3)"
        );
        Ok(self
            .value::<u32>(&query, (slot(model, 0), slot(model, LAST_ROW), project))?
            .unwrap_or(0)
            .into())
    }
}

impl Writer<'_> {
    pub fn put_vectors(
        &mut self,
        model: ModelId,
        project: ProjectId,
        row: Row,
        vectors: &Vectors,
    ) -> Result<()> {
        self.change();
        self.execute(
            "REPLACE INTO vectors (slot, data) VALUES (?, ?)",
            (slot(model, row), &vectors.0),
        )?;
        self.execute("DELETE FROM waiting WHERE slot = ?", [slot(model, row)])?;
        self.vectors_changed(project, row)
    }

    /// Marks a row as waiting for the vector of each model but `except`.
    pub fn await_vectors(&mut self, row: Row, except: Option<ModelId>) -> Result<()> {
        for model in self
            .config
            .vector_models()
            .filter(|model| Some(model.id) != except)
        {
            self.execute(
                "INSERT OR IGNORE INTO waiting (slot) VALUES (?)",
                [slot(model.id, row)],
            )?;
        }
        Ok(())
    }

    pub(in crate::storage) fn drop_vectors(&mut self, row: Row) -> Result<()> {
        for model in self.config.vector_models() {
            self.execute("DELETE FROM vectors WHERE slot = ?", [slot(model.id, row)])?;
            self.execute("DELETE FROM waiting WHERE slot = ?", [slot(model.id, row)])?;
        }
        Ok(())
    }

    /// Records which weights a model's name stood for when it made its first vector.
    pub fn identify_model(
        &mut self,
        model: ModelId,
        width: usize,
        fingerprint: Option<&str>,
    ) -> Result<()> {
        self.execute(
            "UPDATE models SET width = ?, fingerprint = ? WHERE id = ?",
            (width as i64, fingerprint, model),
        )?;
        self.config_changed()
    }

    /// Has every fragment wait for a vector of `spec`, or with `None` calls a change off.
    pub fn begin_model_change(&mut self, spec: Option<&ModelSpec>) -> Result<()> {
        if let Some(abandoned) = self.state.next_model {
            self.drop_model(abandoned)?;
        }
        let next = spec.map(|spec| insert_model(self.sql, spec)).transpose()?;
        if let Some(next) = next.filter(|_| spec.is_some_and(ModelSpec::has_vectors)) {
            self.execute(
                "INSERT INTO waiting SELECT ? | row FROM fragments ORDER BY row",
                [slot(next, 0)],
            )?;
        }
        self.execute("UPDATE state SET next_model = ?", [next])?;
        self.config_changed()
    }

    /// Makes the next model the store's, and drops the old one's vectors.
    pub fn finish_model_change(&mut self) -> Result<()> {
        if self.state.next_model.is_some() {
            self.drop_model(self.state.model)?;
            self.execute("UPDATE state SET model = next_model, next_model = NULL", [])?;
            self.config_changed()?;
        }
        Ok(())
    }

    fn drop_model(&mut self, model: ModelId) -> Result<()> {
        self.change();
        let slots = (slot(model, 0), slot(model, LAST_ROW));
        self.execute("DELETE FROM vectors WHERE slot BETWEEN ? AND ?", slots)?;
        self.execute("DELETE FROM waiting WHERE slot BETWEEN ? AND ?", slots)?;
        self.execute("DELETE FROM sign_blocks WHERE model = ?", [model])?;
        self.execute("DELETE FROM models WHERE id = ?", [model])
            .map(drop)
    }
}
