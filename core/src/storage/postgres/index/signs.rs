//! Keeps the vector index in step: the signs of each vector, and each project's sum and centre.

use super::prefix;
use crate::model::{ModelId, ProjectId, QueryVector, Row, Vectors};
use crate::storage::transaction::Reader;
use crate::storage::value::Columns;
use crate::support::Result;

/// Signs tell vectors apart only if they are taken from the project's own centre. It is set when the
/// project reaches each of these sizes. Below the first, a search scores every vector anyway.
const CENTRING_SIZES: [i64; 2] = [400, 8192];
/// Up to this size, the sum is made again after a vector is removed. In a larger project, taking away
/// the mean vector comes close enough.
const MAX_EXACT_SUM: i64 = 2048;
const ROWS_PER_READ: usize = 8192;

pub fn read_floats(data: &[u8]) -> impl Iterator<Item = f32> {
    data.as_chunks()
        .0
        .iter()
        .map(|bytes| f32::from_le_bytes(*bytes))
}

fn joined(numbers: &[f32]) -> String {
    numbers
        .iter()
        .map(f32::to_string)
        .collect::<Vec<_>>()
        .join(",")
}

/// A query as pgvector reads it. The stored vectors are not centred by the model's calibration, so the
/// query gets back the usual part along that centre.
pub fn vector_literal(query: &QueryVector) -> String {
    let uncentred = query
        .calibration()
        .map(|calibration| calibration.with_usual_centre(&query.unit));
    format!("[{}]", joined(uncentred.as_ref().unwrap_or(&query.unit)))
}

/// One project's vectors of one model.
pub struct SignTotals {
    project: ProjectId,
    model: ModelId,
    count: i64,
    sum: Vec<f32>,
    centred_at: i64,
    centre: Vec<f32>,
}

impl SignTotals {
    pub const COLUMNS: &str =
        "project, model, count, centred_at, array_to_string(centre, ','), sum";

    pub fn new(project: ProjectId, model: ModelId, width: usize) -> Self {
        Self {
            project,
            model,
            count: 0,
            sum: vec![0.0; width],
            centred_at: 0,
            centre: vec![0.0; width],
        }
    }

    pub fn read(row: &dyn Columns) -> Result<((ProjectId, ModelId), Self)> {
        let (project, model, count, centred_at, centre): (_, _, _, _, String) = row.tuple()?;
        let centre = centre
            .split(',')
            .map(|number| number.parse().unwrap_or(0.0))
            .collect();
        let sum = read_floats(row.blob(5)?).collect();
        Ok((
            (project, model),
            Self {
                project,
                model,
                count,
                sum,
                centred_at,
                centre,
            },
        ))
    }

    /// Takes in that the signs of `removed` vectors are gone, and stores those of `added`.
    pub fn update(
        mut self,
        reader: &Reader<'_>,
        removed: i64,
        added: &[(Row, Vec<u8>)],
    ) -> Result<()> {
        let prefix = prefix(reader);
        let kept = (self.count - removed).max(0);
        let share = kept as f32 / self.count.max(1) as f32;
        self.sum.iter_mut().for_each(|sum| *sum *= share);
        self.count = kept;
        self.add_to_sum(added);

        let is_centring_due = CENTRING_SIZES
            .iter()
            .any(|size| (self.centred_at + 1..=self.count).contains(size));
        if is_centring_due {
            // In a first batch, or in a rebuild, these are all that the index has.
            let all = if kept == 0 {
                added.to_vec()
            } else {
                self.indexed_vectors(reader, added)?
            };
            self.centre = self.sum.iter().map(|sum| sum / self.count as f32).collect();
            self.centred_at = self.count;
            let clear = format!("DELETE FROM {prefix}signs WHERE project = ? AND model = ?");
            reader.sql.run(&clear, (self.project, self.model))?;
            self.insert_signs(reader, &all)?;
        } else {
            if removed > 0 && (1..=MAX_EXACT_SUM).contains(&kept) {
                let all = self.indexed_vectors(reader, added)?;
                self.count = 0;
                self.sum.fill(0.0);
                self.add_to_sum(&all);
            }
            self.insert_signs(reader, added)?;
        }
        let sum: Vec<u8> = self
            .sum
            .iter()
            .flat_map(|number| number.to_le_bytes())
            .collect();
        reader.sql.run(
            &format!(
                "INSERT INTO {prefix}sign_totals VALUES (?, ?, ?, ?, ?, ?::real[]) ON CONFLICT (project, model)
                 DO UPDATE SET count = excluded.count, sum = excluded.sum, centred_at = excluded.centred_at,
                     centre = excluded.centre"
            ),
            (self.project, self.model, self.count, sum, self.centred_at, format!("{{{}}}", joined(&self.centre))),
        )
    }

    /// The vectors whose signs are stored, and those that are about to be.
    fn indexed_vectors(
        &self,
        reader: &Reader<'_>,
        added: &[(Row, Vec<u8>)],
    ) -> Result<Vec<(Row, Vec<u8>)>> {
        let query = format!(
            "SELECT DISTINCT row FROM {}signs WHERE project = ? AND model = ?",
            prefix(reader)
        );
        let rows: Vec<Row> = reader.sql.column(&query, (self.project, self.model))?;
        let pages = rows
            .chunks(ROWS_PER_READ)
            .map(|page| reader.vectors_of(self.model, page));
        Ok(pages
            .chain([Ok(added.to_vec())])
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    fn add_to_sum(&mut self, stored: &[(Row, Vec<u8>)]) {
        let width = self.sum.len();
        for vector in stored
            .iter()
            .flat_map(|(_, data)| Vectors::numbers(data, width))
        {
            self.sum
                .iter_mut()
                .zip(vector)
                .for_each(|(sum, number)| *sum += number);
            self.count += 1;
        }
    }

    fn insert_signs(&self, reader: &Reader<'_>, stored: &[(Row, Vec<u8>)]) -> Result<()> {
        let bits = |vector: Vec<f32>| -> String {
            let signs = vector
                .iter()
                .zip(&self.centre)
                .map(|(number, centre)| number > centre);
            signs
                .map(|is_above| if is_above { '1' } else { '0' })
                .collect()
        };
        let each = stored.iter().flat_map(|(row, data)| {
            Vectors::numbers(data, self.sum.len()).map(|vector| (*row, bits(vector)))
        });
        let (rows, bits): (Vec<Row>, Vec<String>) = each.unzip();
        if rows.is_empty() {
            return Ok(());
        }
        let statement = format!(
            "INSERT INTO {}signs SELECT ?1, ?2, row, bits::varbit FROM unnest(?3, ?4) AS added (row, bits)",
            prefix(reader)
        );
        reader
            .sql
            .run(&statement, (self.project, self.model, &rows[..], &bits[..]))
    }
}
