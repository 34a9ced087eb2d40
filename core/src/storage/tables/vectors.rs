//! Models, their vectors, and the texts that wait for one.

use std::sync::Arc;

use super::attachments::is_attachment;
use super::checksum::checksum_for;
use crate::model::{Calibration, ModelId, ModelRecord, ModelSpec, ProjectId, Row, Vectors};
use crate::settings::Config;
use crate::storage::corpus::{Corpus, Tables};
use crate::storage::sql::Sql;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::damaged;
use crate::support::{Error, Result};

/// A slot, the key of `vectors` and `waiting`, is `model << ROW_BITS | row`.
pub const ROW_BITS: u32 = 40;
pub const LAST_ROW: Row = (1 << ROW_BITS) - 1;

pub fn slot(model: ModelId, row: Row) -> i64 {
    model << ROW_BITS | row.min(LAST_ROW)
}

pub fn insert_model(sql: &dyn Sql, spec: &ModelSpec) -> Result<ModelId> {
    sql.add(
        "INSERT INTO models (name, width) VALUES (?, ?)",
        "id",
        (
            spec.stored_name(),
            spec.known_width().map(|width| width as i64),
        ),
    )
}

pub fn read_model(sql: &dyn Sql, id: ModelId) -> Result<ModelRecord> {
    let (name, width, fingerprint): (String, Option<u16>, _) = sql
        .first(
            "SELECT name, width, fingerprint FROM models WHERE id = ?",
            [id],
            |row| row.tuple(),
        )?
        .ok_or_else(|| damaged("its model is missing"))?;
    let spec = ModelSpec::from_stored(&name).map_err(|_| damaged("its model has no valid name"))?;
    Ok(ModelRecord {
        id,
        spec,
        width: width.map(usize::from),
        fingerprint,
        calibration: None,
    })
}

/// Adds the models' calibrations, which a store of format 1 lacks.
pub fn load_calibrations(sql: &dyn Sql, config: &mut Config) -> Result<()> {
    let stored: Vec<(ModelId, String)> =
        sql.all("SELECT model, data FROM calibrations", (), |row| {
            row.tuple()
        })?;
    for model in [&mut config.model]
        .into_iter()
        .chain(&mut config.next_model)
    {
        // One that cannot be read is measured again.
        let data = stored.iter().find(|(id, _)| *id == model.id);
        model.calibration = data
            .and_then(|(_, data)| serde_json::from_str(data).ok())
            .map(Arc::new);
    }
    Ok(())
}

impl Reader<'_> {
    /// Calls `visit` with the stored vectors of each row that has any, without copying them.
    pub fn visit_vectors(
        &self,
        model: ModelId,
        rows: &[Row],
        mut visit: impl FnMut(Row, &[u8]),
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let slots: Vec<i64> = rows.iter().map(|row| slot(model, *row)).collect();
        let list = self.dialect().list("?");
        let Tables { vectors, .. } = self.tables();
        let checksum = self.checksum_column(vectors);
        let query = format!(
            "SELECT slot, data, {checksum} FROM {list} CROSS JOIN {vectors} WHERE slot = list.value"
        );
        self.sql.each(&query, [slots.as_slice()], |found| {
            self.verify_row("a vector", found, &[0, 1], 2)?;
            visit(found.get::<i64>(0)? & LAST_ROW, found.blob(1)?);
            Ok(())
        })
    }

    /// Copies of the stored vectors of each row that has some, in ascending order of row.
    pub fn vectors_of(&self, model: ModelId, rows: &[Row]) -> Result<Vec<(Row, Vec<u8>)>> {
        let mut vectors = Vec::with_capacity(rows.len());
        self.visit_vectors(model, rows, |row, data| vectors.push((row, data.to_vec())))?;
        vectors.sort_by_key(|(row, _)| *row);
        Ok(vectors)
    }

    pub fn vectors(&self, model: ModelId, row: Row) -> Result<Option<Vectors>> {
        Ok(self
            .vectors_of(model, &[row])?
            .pop()
            .map(|(_, data)| Vectors(data)))
    }

    /// The project of the text at this row, if it still has this content.
    pub fn project_of_text(&self, row: Row, content: &str) -> Result<Option<ProjectId>> {
        let Tables { texts, .. } = self.tables();
        let query = format!("SELECT project FROM {texts} WHERE row = ? AND content = ?");
        self.sql.value(&query, (row, content))
    }

    pub fn has_vectors(&self, model: ModelId) -> Result<bool> {
        let query = "SELECT slot FROM vectors WHERE slot BETWEEN ? AND ? LIMIT 1";
        Ok(self
            .sql
            .value::<i64>(query, (slot(model, 0), slot(model, LAST_ROW)))?
            .is_some())
    }

    /// Up to `limit` rows after `after` that wait for a vector, in one project or in all.
    pub fn waiting_rows(
        &self,
        model: ModelId,
        project: Option<ProjectId>,
        after: Row,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let Tables { texts, waiting, .. } = self.tables();
        let query = format!(
            "SELECT row FROM {waiting} CROSS JOIN {texts}
             WHERE row = slot & {LAST_ROW} AND slot > ?1 AND slot <= ?2 AND (?3 IS NULL \
             OR project = ?3) ORDER BY slot LIMIT ?4"
        );
        self.sql.column(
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
        let Tables { texts, waiting, .. } = self.tables();
        let query = format!(
            "SELECT count(*) FROM {waiting} WHERE slot BETWEEN ?1 AND ?2
             AND (?3 IS NULL OR (SELECT project FROM {texts} \
             WHERE row = slot & {LAST_ROW}) = ?3)"
        );
        Ok(self
            .sql
            .value::<u32>(&query, (slot(model, 0), slot(model, LAST_ROW), project))?
            .unwrap_or(0)
            .into())
    }
}

impl Writer<'_> {
    pub fn put_vectors(
        &mut self,
        corpus: Corpus,
        model: ModelId,
        (project, row): (ProjectId, Row),
        data: &Vectors,
    ) -> Result<()> {
        let Tables {
            vectors, waiting, ..
        } = corpus.tables();
        self.change();
        let insert = format!("INSERT INTO {vectors} (slot, data, checksum) VALUES (?, ?, ?)");
        let values = (
            slot(model, row),
            &data.0,
            checksum_for((slot(model, row), &data.0))?,
        );
        // A server joins plain inserts into one statement.
        if self.newest_row.take() == Some(row) && corpus == Corpus::Fragments {
            self.sql.run(&insert, values)?;
        } else {
            let upsert = format!(
                "{insert} ON CONFLICT (slot) DO UPDATE SET data = excluded.data, checksum = excluded.checksum"
            );
            self.sql.run(&upsert, values)?;
            self.sql.run(
                &format!("DELETE FROM {waiting} WHERE slot = ?"),
                [slot(model, row)],
            )?;
        }
        let (index, reader) = self.index_of(corpus);
        index.vectors_changed(&reader, project, row)
    }

    /// Queues a row for embedding by every model other than `except`.
    pub(super) fn queue_for_embedding(
        &mut self,
        corpus: Corpus,
        row: Row,
        except: Option<ModelId>,
    ) -> Result<()> {
        self.newest_row = None;
        let Tables { waiting, .. } = corpus.tables();
        for model in self
            .config
            .vector_models()
            .filter(|model| Some(model.id) != except)
        {
            self.sql.run(
                &format!("INSERT INTO {waiting} (slot) VALUES (?) ON CONFLICT DO NOTHING"),
                [slot(model.id, row)],
            )?;
        }
        Ok(())
    }

    pub(in crate::storage) fn drop_vectors(&mut self, corpus: Corpus, row: Row) -> Result<()> {
        for model in self.config.vector_models() {
            for table in [corpus.tables().vectors, corpus.tables().waiting] {
                self.sql.run(
                    &format!("DELETE FROM {table} WHERE slot = ?"),
                    [slot(model.id, row)],
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn drop_project_vectors(
        &mut self,
        corpus: Corpus,
        project: ProjectId,
    ) -> Result<()> {
        let Tables {
            texts,
            vectors,
            waiting,
            ..
        } = corpus.tables();
        let slots = format!(
            "SELECT (models.id << {ROW_BITS}) | row FROM models, {texts} WHERE project = ?"
        );
        for table in [vectors, waiting] {
            self.sql.run(
                &format!("DELETE FROM {table} WHERE slot IN ({slots})"),
                [project],
            )?;
        }
        Ok(())
    }

    /// Records a model's vector width and the fingerprint of the weights that made its first
    /// vector.
    pub fn identify_model(
        &mut self,
        model: ModelId,
        width: usize,
        fingerprint: Option<&str>,
    ) -> Result<()> {
        self.sql.run(
            "UPDATE models SET width = ?, fingerprint = ? WHERE id = ?",
            (width as i64, fingerprint, model),
        )?;
        self.config_changed()
    }

    /// Stores a model's calibration, unless it has one or has been dropped.
    pub fn put_calibration(&mut self, model: ModelId, calibration: &Calibration) -> Result<()> {
        if !self
            .config
            .vector_models()
            .any(|known| known.id == model && known.calibration.is_none())
        {
            return Ok(());
        }
        self.sql.run(
            "INSERT INTO calibrations (model, data) VALUES (?, ?)
                 ON CONFLICT (model) DO UPDATE SET data = excluded.data",
            (
                model,
                serde_json::to_string(calibration).map_err(Error::internal)?,
            ),
        )?;
        self.config_changed()
    }

    /// Queues every text for embedding by `spec`. `None` cancels a model change.
    pub fn begin_model_change(&mut self, spec: Option<&ModelSpec>) -> Result<()> {
        if let Some(abandoned) = self.state.next_model {
            self.drop_model(abandoned)?;
        }
        let next = spec.map(|spec| insert_model(self.sql, spec)).transpose()?;
        if let Some(next) = next.filter(|_| spec.is_some_and(ModelSpec::has_vectors)) {
            for corpus in Corpus::ALL {
                let Tables { texts, waiting, .. } = corpus.tables();
                let wanted = match corpus {
                    Corpus::Fragments => format!("WHERE NOT {}", is_attachment()),
                    Corpus::Passages => String::new(),
                };
                self.sql.run(
                    &format!(
                        "INSERT INTO {waiting} SELECT ? | row FROM {texts} {wanted} ORDER BY row"
                    ),
                    [slot(next, 0)],
                )?;
            }
        }
        self.sql.run("UPDATE state SET next_model = ?", [next])?;
        self.config_changed()
    }

    /// Makes the next model the current one, and drops the previous model's vectors.
    pub fn finish_model_change(&mut self) -> Result<()> {
        if self.state.next_model.is_some() {
            self.drop_model(self.state.model)?;
            self.sql
                .run("UPDATE state SET model = next_model, next_model = NULL", ())?;
            self.config_changed()?;
        }
        Ok(())
    }

    fn drop_model(&mut self, model: ModelId) -> Result<()> {
        self.change();
        let slots = (slot(model, 0), slot(model, LAST_ROW));
        for corpus in Corpus::ALL {
            for table in [corpus.tables().vectors, corpus.tables().waiting] {
                self.sql.run(
                    &format!("DELETE FROM {table} WHERE slot BETWEEN ? AND ?"),
                    slots,
                )?;
            }
            let (index, reader) = self.index_of(corpus);
            index.drop_model(&reader, model)?;
        }
        self.sql
            .run("DELETE FROM calibrations WHERE model = ?", [model])?;
        self.sql.run("DELETE FROM models WHERE id = ?", [model])
    }
}
