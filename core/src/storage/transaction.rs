//! One snapshot, or one write transaction. The files in `tables/` add their statements to these
//! two.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::corpus::{Corpus, Tables};
use super::search_index::IndexUpdate;
use super::sql::{Dialect, Sql};
use super::value::{Columns, FromColumn, Params, damaged};
use crate::model::{ModelId, Row};
use crate::settings::Config;
use crate::support::Result;
use crate::text::analyzer;

/// How long a bulk transaction may hold the lock before it updates the index and commits.
const BULK_SLICE: Duration = Duration::from_millis(40);
/// The same on a server, where a commit costs more, and a lock holds up one project.
const REMOTE_BULK_SLICE: Duration = Duration::from_secs(1);

/// The store's one row of counters.
#[derive(Clone, Copy)]
pub struct State {
    /// Grows with each transaction that changes a fragment, a passage or a vector. A server keeps no
    /// such counter, which every writer would queue for, and gives 0 only while it is empty.
    pub changes: i64,
    pub settings_version: i64,
    /// The version of the analyzer that built the keyword index.
    pub analyzer: i64,
    pub(super) model: ModelId,
    pub(super) next_model: Option<ModelId>,
    /// The change counter of the latest deletion whose text has not been purged yet.
    pub purge_due: Option<i64>,
    /// Whether any fragment of any project waits for a vector.
    pub has_waiting: bool,
}

impl State {
    /// What `from_row` reads. A back end may select more after these.
    pub(super) const COLUMNS: &str = "changes, settings_version, analyzer, model, next_model, \
        purge_due, EXISTS (SELECT 1 FROM waiting)";
    const REMOTE_COLUMNS: &str = "1, settings_version, analyzer, model, next_model, \
        NULL, EXISTS (SELECT 1 FROM waiting)";
    pub(super) const COLUMN_COUNT: usize = 7;

    pub(super) fn from_row(row: &dyn Columns) -> Result<Self> {
        let (changes, settings_version, analyzer, model, next_model, purge_due, has_waiting) =
            row.tuple()?;
        Ok(Self {
            changes,
            settings_version,
            analyzer,
            model,
            next_model,
            purge_due,
            has_waiting,
        })
    }

    pub(super) fn read(sql: &dyn Sql) -> Result<Self> {
        let columns = if sql.remote().is_some() {
            Self::REMOTE_COLUMNS
        } else {
            Self::COLUMNS
        };
        sql.first(&format!("SELECT {columns} FROM state"), (), Self::from_row)?
            .ok_or_else(|| damaged("its state cannot be read"))
    }
}

/// Typed forms of the statements that a back end runs.
impl dyn Sql + '_ {
    pub(super) fn run(&self, statement: &str, params: impl Params) -> Result<()> {
        params.with_values(|values| self.send(statement, values))
    }

    /// Returns how many rows were changed.
    pub(super) fn count(&self, statement: &str, params: impl Params) -> Result<usize> {
        params.with_values(|values| self.execute(statement, values))
    }

    /// Inserts one row, and returns the id that it got in `id_column`.
    pub(super) fn add(&self, statement: &str, id_column: &str, params: impl Params) -> Result<i64> {
        params.with_values(|values| self.insert(statement, id_column, values))
    }

    pub(super) fn each(
        &self,
        query: &str,
        params: impl Params,
        mut visit: impl FnMut(&dyn Columns) -> Result<()>,
    ) -> Result<()> {
        params.with_values(|values| {
            self.query(query, values, &mut |row| {
                visit(row).map(ControlFlow::Continue)
            })
        })
    }

    pub(super) fn first<T>(
        &self,
        query: &str,
        params: impl Params,
        mut read: impl FnMut(&dyn Columns) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut first = None;
        params.with_values(|values| {
            self.query(query, values, &mut |row| {
                first = Some(read(row)?);
                Ok(ControlFlow::Break(()))
            })
        })?;
        Ok(first)
    }

    pub(super) fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        mut read: impl FnMut(&dyn Columns) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(query, params, |row| read(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    /// The first column of the first row, unless there is no row or it is null.
    pub(super) fn value<T: FromColumn>(
        &self,
        query: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self
            .first(query, params, |row| row.get::<Option<T>>(0))?
            .flatten())
    }

    /// The first column of every row.
    pub(super) fn column<T: FromColumn>(&self, query: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(query, params, |row| row.get(0))
    }
}

/// Reads one snapshot of the store.
pub struct Reader<'a> {
    pub(super) sql: &'a dyn Sql,
    pub state: State,
    pub config: Arc<Config>,
    /// Whose texts, vectors and index this reader sees.
    pub(super) corpus: Corpus,
}

impl<'a> Reader<'a> {
    pub(super) fn new(sql: &'a dyn Sql, state: State, config: Arc<Config>) -> Self {
        Self {
            sql,
            state,
            config,
            corpus: Corpus::Fragments,
        }
    }

    /// The same snapshot, for the texts, vectors and index of this corpus.
    pub fn of(&self, corpus: Corpus) -> Self {
        Self {
            config: self.config.clone(),
            corpus,
            ..*self
        }
    }

    /// False for a store of format 1 that is opened read-only.
    pub fn has_format_2(&self) -> bool {
        self.config.format > 1
    }

    pub(super) fn tables(&self) -> Tables {
        self.corpus.tables()
    }

    /// Whether the role that a server knows this connection by may change the project.
    pub fn may_write(&self, project: &str) -> bool {
        self.sql
            .remote()
            .is_none_or(|remote| remote.check_access(project, true).is_ok())
    }

    pub(super) fn dialect(&self) -> &'static dyn Dialect {
        self.sql.dialect()
    }
}

/// Changes the store in one transaction. It dereferences to a `Reader` that sees those changes.
pub struct Writer<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) index: Box<dyn IndexUpdate>,
    pub(super) passage_index: Box<dyn IndexUpdate>,
    /// The fragment that was just inserted, as long as it has no vector and does not wait for one.
    pub(super) newest_row: Option<Row>,
    pub(super) only_project: Option<Arc<str>>,
    has_changed: bool,
    started: Instant,
}

impl<'a> Writer<'a> {
    pub(super) fn new(reader: Reader<'a>, new_update: impl Fn() -> Box<dyn IndexUpdate>) -> Self {
        Self {
            reader,
            index: new_update(),
            passage_index: new_update(),
            newest_row: None,
            only_project: None,
            has_changed: false,
            started: Instant::now(),
        }
    }

    /// Notes that an indexed text or a vector changes. Returns the change counter as it will be after
    /// the commit.
    pub(super) fn change(&mut self) -> i64 {
        self.has_changed = true;
        self.reader.state.changes + 1
    }

    /// The pending changes to a corpus's index, and the reader to pass to them.
    pub(super) fn index_of(&mut self, corpus: Corpus) -> (&mut dyn IndexUpdate, Reader<'a>) {
        let index = match corpus {
            Corpus::Fragments => &mut *self.index,
            Corpus::Passages => &mut *self.passage_index,
        };
        (index, self.reader.of(corpus))
    }

    /// Whether bulk work should commit now, to let other writers in.
    pub fn should_yield(&self) -> bool {
        let slice = if self.sql.remote().is_some() {
            REMOTE_BULK_SLICE
        } else {
            BULK_SLICE
        };
        self.started.elapsed() + self.index.pending_work() + self.passage_index.pending_work()
            >= slice
    }

    /// Rebuilds the search index of every project from its texts and vectors.
    pub fn rebuild_index(&mut self) -> Result<()> {
        self.change();
        self.sql
            .run("UPDATE state SET analyzer = ?", [analyzer::VERSION])?;
        super::tables::index_all_verdicts(self.sql)?;
        Corpus::ALL.into_iter().try_for_each(|corpus| {
            let (index, reader) = self.index_of(corpus);
            index.rebuild(&reader)
        })
    }

    /// Brings the search index up to date. Returns whether the change counter must advance.
    pub(super) fn finish(mut self) -> Result<bool> {
        for corpus in Corpus::ALL {
            let (index, reader) = self.index_of(corpus);
            index.apply(&reader)?;
        }
        Ok(self.has_changed)
    }
}

impl<'a> std::ops::Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}
