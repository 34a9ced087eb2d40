//! Keeps a server's search index in step with its texts, inside their transaction.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::postings::{Posting, language_bits};
use super::signs::SignTotals;
use super::{check_analyzer, prefix, query_each};
use crate::model::{ModelId, ProjectId, Row};
use crate::storage::corpus::Tables;
use crate::storage::search_index::IndexUpdate;
use crate::storage::sql::Rows;
use crate::storage::tables::ROW_BITS;
use crate::storage::transaction::Reader;
use crate::storage::value::SqlValue;
use crate::support::Result;
use crate::text::analyzer::Terms;

/// How many passages share their postings' rows. More would make an add rewrite more bytes, and fewer
/// would make a search read more rows.
const PASSAGES_PER_BUCKET: i64 = 512;
const ROWS_PER_REBUILD: usize = 2048;
const INDEX_TABLES: [&str; 5] = ["postings", "entries", "term_totals", "signs", "sign_totals"];

/// A project, a term and a bucket.
type ListKey = (ProjectId, i64, i64);

/// What a transaction has done that the index does not show yet.
#[derive(Default)]
pub struct PostingUpdate {
    /// The rows to index, with their terms where those are known.
    texts: BTreeMap<Row, (ProjectId, Option<Vec<Terms>>)>,
    /// The rows that the index may already have, by terms and by signs.
    stale_terms: BTreeSet<(ProjectId, Row)>,
    stale_signs: BTreeSet<(ProjectId, Row)>,
    is_rebuilding: bool,
}

impl IndexUpdate for PostingUpdate {
    fn row_added(&mut self, project: ProjectId, row: Row, terms: Option<Vec<Terms>>) {
        self.texts.insert(row, (project, terms));
    }

    fn terms_changed(&mut self, _: &Reader<'_>, project: ProjectId, row: Row) -> Result<()> {
        self.texts.insert(row, (project, None));
        self.stale_terms.insert((project, row));
        self.stale_signs.insert((project, row));
        Ok(())
    }

    fn vectors_changed(&mut self, _: &Reader<'_>, project: ProjectId, row: Row) -> Result<()> {
        if !self.texts.contains_key(&row) {
            self.stale_signs.insert((project, row));
        }
        Ok(())
    }

    fn drop_project(&mut self, reader: &Reader<'_>, project: ProjectId) -> Result<()> {
        self.texts
            .retain(|_, (own, terms)| *own != project || terms.is_none());
        INDEX_TABLES.iter().try_for_each(|table| {
            reader.sql.run(
                &format!("DELETE FROM {}{table} WHERE project = ?", prefix(reader)),
                [project],
            )
        })
    }

    fn drop_model(&mut self, reader: &Reader<'_>, model: ModelId) -> Result<()> {
        ["signs", "sign_totals"].iter().try_for_each(|table| {
            reader.sql.run(
                &format!("DELETE FROM {}{table} WHERE model = ?", prefix(reader)),
                [model],
            )
        })
    }

    fn rebuild(&mut self, reader: &Reader<'_>) -> Result<()> {
        *self = Self {
            is_rebuilding: true,
            ..Self::default()
        };
        INDEX_TABLES.iter().try_for_each(|table| {
            reader
                .sql
                .run(&format!("DELETE FROM {}{table}", prefix(reader)), ())
        })
    }

    fn pending_work(&self) -> Duration {
        Duration::ZERO
    }

    fn apply(&mut self, reader: &Reader<'_>) -> Result<()> {
        let update = std::mem::take(self);
        if update.is_rebuilding {
            let query = format!(
                "SELECT row, project FROM {} ORDER BY project, row",
                reader.tables().texts
            );
            let all: Vec<(Row, ProjectId)> = reader.sql.all(&query, (), |row| row.tuple())?;
            for page in all.chunks(ROWS_PER_REBUILD) {
                let texts = page
                    .iter()
                    .map(|(row, project)| (*row, (*project, None)))
                    .collect();
                Self {
                    texts,
                    ..Self::default()
                }
                .write(reader)?;
            }
        } else if !update.texts.is_empty() || !update.stale_signs.is_empty() {
            check_analyzer(reader)?;
            update.write(reader)?;
        }
        Ok(())
    }
}

/// One project's part of the keyword index.
#[derive(Default)]
struct TermTotals {
    /// How many passages have ever been indexed, which gives the next one its bucket.
    numbered: i64,
    passages: i64,
    length: i64,
    languages: i64,
}

impl PostingUpdate {
    /// In one round trip, takes out the stale entries and signs, and reads the texts whose terms are
    /// not known, the vectors, and both kinds of totals.
    fn read(&self, reader: &Reader<'_>) -> Result<[Rows; 6]> {
        let Tables { texts, vectors, .. } = reader.tables();
        let prefix = prefix(reader);
        let (term_projects, term_rows): (Vec<ProjectId>, Vec<Row>) =
            self.stale_terms.iter().copied().unzip();
        let (sign_projects, sign_rows): (Vec<ProjectId>, Vec<Row>) =
            self.stale_signs.iter().copied().unzip();
        let unknown = self.texts.iter().filter(|(_, (_, terms))| terms.is_none());
        let unknown: Vec<Row> = unknown.map(|(row, _)| *row).collect();
        let embedded = Vec::from_iter(BTreeSet::from_iter(
            self.texts.keys().chain(&sign_rows).copied(),
        ));
        let projects = self
            .texts
            .values()
            .map(|(project, _)| project)
            .chain(&sign_projects);
        let projects = Vec::from_iter(BTreeSet::from_iter(projects.copied()));
        let models: Vec<ModelId> = reader
            .config
            .vector_models()
            .map(|model| model.id)
            .collect();

        let queries: [(String, &[&[i64]]); 6] = [
            (
                format!(
                    "DELETE FROM {prefix}entries USING unnest(?1, ?2) AS stale (owner, number)
                     WHERE project = owner AND row = number RETURNING project, row, bucket, passages, length, terms"
                ),
                &[&term_projects, &term_rows],
            ),
            (
                format!(
                    "DELETE FROM {prefix}signs USING unnest(?1, ?2) AS stale (owner, number)
                     WHERE project = owner AND model = ANY (?3) AND row = number RETURNING project, model"
                ),
                &[&sign_projects, &sign_rows, &models],
            ),
            (format!("SELECT row, project, content FROM {texts} WHERE row = ANY (?1)"), &[&unknown]),
            (
                format!(
                    "SELECT (SELECT project FROM {texts} WHERE row = number), model, number, data
                     FROM unnest(?1) AS number, unnest(?2) AS model,
                     LATERAL (SELECT data FROM {vectors} WHERE slot = (model << {ROW_BITS}) | number OFFSET 0) AS found"
                ),
                &[&embedded, &models],
            ),
            (
                format!("SELECT project, numbered, passages, length, languages FROM {prefix}term_totals WHERE project = ANY (?1)"),
                &[&projects],
            ),
            (
                format!("SELECT {} FROM {prefix}sign_totals WHERE project = ANY (?1) AND model = ANY (?2)", SignTotals::COLUMNS),
                &[&projects, &models],
            ),
        ];
        query_each(
            reader,
            queries.map(|(text, lists)| {
                let params = lists.iter().map(|list| SqlValue::Integers(list)).collect();
                lists
                    .iter()
                    .all(|list| !list.is_empty())
                    .then_some((text, params))
            }),
        )
    }

    /// Its changes go with the commit.
    fn write(mut self, reader: &Reader<'_>) -> Result<()> {
        let [
            old_entries,
            old_signs,
            contents,
            vectors,
            term_totals,
            sign_totals,
        ] = self.read(reader)?;
        for row in &contents {
            let (row, project, content): (Row, ProjectId, String) = row.tuple()?;
            self.texts
                .insert(row, (project, Some(reader.corpus.terms(&content))));
        }
        if !self.texts.is_empty() {
            let mut totals = BTreeMap::<ProjectId, TermTotals>::new();
            for row in &term_totals {
                let (project, numbered, passages, length, languages) = row.tuple()?;
                totals.insert(
                    project,
                    TermTotals {
                        numbered,
                        passages,
                        length,
                        languages,
                    },
                );
            }
            remove_postings(reader, &old_entries, &mut totals)?;
            self.add_postings(reader, &mut totals)?;
            let statement = format!(
                "INSERT INTO {}term_totals VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (project)
                 DO UPDATE SET numbered = ?2, passages = ?3, length = ?4, languages = ?5",
                prefix(reader)
            );
            for (project, own) in totals {
                reader.sql.run(
                    &statement,
                    (
                        project,
                        own.numbered,
                        own.passages,
                        own.length,
                        own.languages,
                    ),
                )?;
            }
        }
        update_signs(reader, &old_signs, &vectors, &sign_totals)
    }

    fn add_postings(
        &self,
        reader: &Reader<'_>,
        totals: &mut BTreeMap<ProjectId, TermTotals>,
    ) -> Result<()> {
        let prefix = prefix(reader);
        let insert_entry = format!("INSERT INTO {prefix}entries VALUES (?, ?, ?, ?, ?, ?)");
        let mut lists = BTreeMap::<ListKey, Vec<u8>>::new();
        for (row, (project, passages)) in &self.texts {
            let Some(passages) = passages else { continue };
            let own = totals.entry(*project).or_default();
            let bucket = own.numbered / PASSAGES_PER_BUCKET;
            let mut terms = BTreeSet::new();
            for (term, posting) in Posting::of_text(*row, passages) {
                posting.write(lists.entry((*project, term, bucket)).or_default());
                terms.insert(term);
            }
            let count = passages.len() as i64;
            let length: i64 = passages.iter().map(|each| i64::from(each.length)).sum();
            own.numbered += count;
            own.passages += count;
            own.length += length;
            own.languages |= language_bits(|marker| terms.contains(&marker));
            let terms: Vec<u8> = terms.iter().flat_map(|term| term.to_le_bytes()).collect();
            reader
                .sql
                .run(&insert_entry, (project, row, bucket, count, length, terms))?;
        }
        let append = format!(
            "INSERT INTO {prefix}postings AS lists SELECT * FROM unnest(?1, ?2, ?3, ?4)
             ON CONFLICT (project, term, bucket) DO UPDATE SET data = lists.data || excluded.data"
        );
        run_on_lists(reader, &append, lists)
    }
}

/// Runs a statement whose parameters are the lists' projects, terms, buckets and data.
fn run_on_lists(
    reader: &Reader<'_>,
    statement: &str,
    lists: BTreeMap<ListKey, Vec<u8>>,
) -> Result<()> {
    if lists.is_empty() {
        return Ok(());
    }
    let [projects, terms, buckets] = key_columns(lists.keys());
    let data: Vec<Vec<u8>> = lists.into_values().collect();
    reader.sql.run(
        statement,
        (
            &projects[..],
            &terms[..],
            &buckets[..],
            SqlValue::Blobs(&data),
        ),
    )
}

fn key_columns<'a>(keys: impl Iterator<Item = &'a ListKey>) -> [Vec<i64>; 3] {
    let columns: (Vec<_>, Vec<_>, Vec<_>) = keys.copied().collect();
    columns.into()
}

fn remove_postings(
    reader: &Reader<'_>,
    entries: &Rows,
    totals: &mut BTreeMap<ProjectId, TermTotals>,
) -> Result<()> {
    let mut keys = BTreeSet::<ListKey>::new();
    let mut removed = HashSet::new();
    for entry in entries {
        let (project, row, bucket, passages, length): (ProjectId, Row, i64, i64, i64) =
            entry.tuple()?;
        let own = totals.entry(project).or_default();
        own.passages -= passages;
        own.length -= length;
        removed.insert(row);
        let terms = entry.blob(5)?.as_chunks().0.iter();
        keys.extend(terms.map(|term| (project, i64::from_le_bytes(*term), bucket)));
    }
    if keys.is_empty() {
        return Ok(());
    }
    let prefix = prefix(reader);
    let take = format!(
        "DELETE FROM {prefix}postings USING unnest(?1, ?2, ?3) AS stale (owner, hash, number)
         WHERE project = owner AND term = hash AND bucket = number RETURNING project, term, bucket, data"
    );
    let [projects, terms, buckets] = key_columns(keys.iter());
    let mut lists = BTreeMap::<ListKey, Vec<u8>>::new();
    reader
        .sql
        .each(&take, (&projects[..], &terms[..], &buckets[..]), |list| {
            let key = list.tuple()?;
            let kept =
                Posting::read_all(list.blob(3)?).filter(|posting| !removed.contains(&posting.row));
            kept.for_each(|posting| posting.write(lists.entry(key).or_default()));
            Ok(())
        })?;
    run_on_lists(
        reader,
        &format!("INSERT INTO {prefix}postings SELECT * FROM unnest(?1, ?2, ?3, ?4)"),
        lists,
    )
}

fn update_signs(
    reader: &Reader<'_>,
    old_signs: &Rows,
    vectors: &Rows,
    totals: &Rows,
) -> Result<()> {
    let mut changes = BTreeMap::<(ProjectId, ModelId), (i64, Vec<_>)>::new();
    for sign in old_signs {
        changes.entry(sign.tuple()?).or_default().0 += 1;
    }
    for vector in vectors {
        let (project, model, row) = vector.tuple()?;
        changes
            .entry((project, model))
            .or_default()
            .1
            .push((row, vector.blob(3)?.to_vec()));
    }
    let totals = totals.iter().map(|row| SignTotals::read(&**row));
    let mut totals = totals.collect::<Result<HashMap<_, _>>>()?;
    for ((project, model), (removed, added)) in changes {
        let width = reader
            .config
            .vector_models()
            .find(|known| known.id == model)
            .and_then(|known| known.width);
        let own = totals
            .remove(&(project, model))
            .or(width.map(|width| SignTotals::new(project, model, width)));
        own.map(|own| own.update(reader, removed, &added))
            .transpose()?;
    }
    Ok(())
}
