//! The passages of turns, and the turns that wait to be cut into passages.
//!
//! A passage repeats words of its turn and of the request that the turn answers. So every statement
//! that changes or removes a turn first calls `reindex_turn` or `unindex_turn`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::checksum::checksum_for;
use super::turns::StoredTurn;
use super::vectors::slot;
use crate::model::{ProjectId, Role, Row, Vectors};
use crate::storage::corpus::Corpus;
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};
use crate::text::analyzer::Terms;

/// A passage to store.
pub struct NewPassage {
    /// Where it starts in its turn, in bytes.
    pub start: usize,
    /// What is indexed: words of the request, if any, and then the passage.
    pub content: String,
    /// How many bytes of `content` come before the passage.
    pub lead: usize,
    /// Whether it may go into a prompt unasked.
    pub is_quotable: bool,
    pub terms: Vec<Terms>,
}

/// A passage, with what is known of its turn.
#[derive(Clone)]
pub struct StoredPassage {
    pub row: Row,
    pub project: ProjectId,
    pub turn_row: Row,
    pub turn: String,
    /// The row and id of the user's turn that opened the exchange. For a user's passage, its own.
    pub request: Option<(Row, String)>,
    pub start: usize,
    pub session: String,
    pub role: Role,
    pub speaker: Option<String>,
    /// The peer whom the exchange is private to.
    pub owner: Option<String>,
    pub at: Timestamp,
    pub is_quotable: bool,
    /// The words of the request that were indexed with it.
    pub lead: String,
    pub text: String,
}

/// Which passages a search covers.
#[derive(Clone, Default)]
pub struct PassageFilter {
    /// Leaves out what is private to other peers.
    pub viewer: Option<String>,
    /// Leaves out what was said in this session after this time.
    pub except: Option<(String, Timestamp)>,
    pub times: Option<RangeInclusive<Timestamp>>,
}

impl Reader<'_> {
    /// The passages at these rows, in their order.
    pub fn passages(&self, rows: &[Row]) -> Result<Vec<StoredPassage>> {
        let list = self.dialect().list("?");
        let query = format!(
            "SELECT passages.row, passages.project, turn, own.id, request, start, own.session,
                 own.role, own.peer, passages.peer, own.at, is_quotable, lead, content,
                 (SELECT id FROM turns WHERE turns.row = request), passages.checksum
             FROM {list} CROSS JOIN passages CROSS JOIN turns AS own
             WHERE passages.row = list.value AND own.row = turn"
        );
        let mut passages = self.sql.all(&query, [rows], |found| {
            self.verify_row("a passage of a turn", found, &[2, 5, 13], 15)?;
            let content: String = found.get(13)?;
            let (lead, text) = content
                .split_at_checked(found.get::<u32>(12)? as usize)
                .unwrap_or(("", &content));
            Ok(StoredPassage {
                row: found.get(0)?,
                project: found.get(1)?,
                turn_row: found.get(2)?,
                turn: found.get(3)?,
                request: found.get::<Option<Row>>(4)?.zip(found.get(14)?),
                start: found.get::<u32>(5)? as usize,
                session: found.get(6)?,
                role: found.get(7)?,
                speaker: found.get(8)?,
                owner: found.get(9)?,
                at: found.get(10)?,
                is_quotable: found.get(11)?,
                lead: lead.to_owned(),
                text: text.to_owned(),
            })
        })?;
        passages.sort_by_key(|passage| rows.iter().position(|row| *row == passage.row));
        Ok(passages)
    }

    /// The vectors of these turns' passages, by the text that was embedded.
    pub fn passage_vectors_by_text(
        &self,
        project: ProjectId,
        turns: &[String],
    ) -> Result<HashMap<String, Vectors>> {
        if !self.has_format_2() {
            return Ok(HashMap::new());
        }
        let list = self.dialect().list("?1");
        let query = format!("SELECT content, data, slot, passage_vectors.checksum
             FROM {list} CROSS JOIN turns CROSS JOIN passages CROSS JOIN passage_vectors
             WHERE turns.project = ?2 AND id = list.value AND turn = turns.row AND slot = ?3 | passages.row");
        let params = (turns, project, slot(self.config.model.id, 0));
        let found = self.sql.all(&query, params, |row| {
            self.verify_row("a vector", row, &[2, 1], 3)?;
            Ok((row.get(0)?, Vectors(row.blob(1)?.to_vec())))
        })?;
        Ok(found.into_iter().collect())
    }

    /// The rows of the passages from a period, newest first.
    pub fn passages_between(
        &self,
        project: ProjectId,
        times: &RangeInclusive<Timestamp>,
        limit: u32,
    ) -> Result<Vec<Row>> {
        self.sql.column(
            "SELECT row FROM passages WHERE project = ? AND at BETWEEN ? AND ?
             ORDER BY at DESC LIMIT ?",
            (project, times.start(), times.end(), limit),
        )
    }

    /// The turns that have not been cut into passages, last stored first.
    pub fn unindexed_turns(&self, project: ProjectId, limit: u32) -> Result<Vec<StoredTurn>> {
        self.turns_where(
            "row IN (SELECT turn FROM unindexed_turns WHERE project = ? ORDER BY turn DESC LIMIT ?)
             ORDER BY row",
            (project, limit),
        )
    }

    pub fn has_unindexed_turns(&self, project: ProjectId) -> Result<bool> {
        let query = "SELECT turn FROM unindexed_turns WHERE project = ? LIMIT 1";
        Ok(self.sql.value::<Row>(query, [project])?.is_some())
    }
}

impl Writer<'_> {
    /// Stores a turn's passages, and takes the turn off the queue. Does nothing if the turn or its
    /// request has changed since they were read, or if another process came first.
    pub fn put_passages(
        &mut self,
        project: ProjectId,
        stored: &StoredTurn,
        request: Option<&StoredTurn>,
        passages: Vec<NewPassage>,
    ) -> Result<bool> {
        for known in request.into_iter().chain([stored]) {
            let current = self.turn(project, &known.turn.id)?;
            if current.is_none_or(|now| (&now.turn, now.state) != (&known.turn, known.state)) {
                return Ok(false);
            }
        }
        let dequeue = "DELETE FROM unindexed_turns WHERE project = ? AND turn = ?";
        if self.sql.count(dequeue, (project, stored.row))? == 0 {
            return Ok(false);
        }
        let owner = request.and_then(|request| request.turn.peer.as_ref());
        for passage in passages {
            let checksum = checksum_for((stored.row, passage.start as i64, &passage.content))?;
            let changed = self.change();
            let row = self.sql.add(
                "INSERT INTO passages (project, changed, turn, request, start, at, is_quotable, lead,
                     session, peer, content, checksum)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "row",
                (
                    project, changed, stored.row, request.map(|request| request.row),
                    passage.start as i64, stored.turn.at, passage.is_quotable, passage.lead as i64,
                    &stored.turn.session, owner, &passage.content, checksum,
                ),
            )?;
            self.passage_index
                .row_added(project, row, Some(passage.terms));
            self.queue_for_embedding(Corpus::Passages, row, None)?;
        }
        Ok(true)
    }

    pub(super) fn queue_for_indexing(&mut self, turn: Row) -> Result<()> {
        let statement = "INSERT INTO unindexed_turns SELECT project, row FROM turns WHERE row = ?
             ON CONFLICT DO NOTHING";
        self.sql.run(statement, [turn])
    }

    /// Removes the passages of a turn and of the replies to it, with their terms and vectors. Returns
    /// the turns that had any.
    fn drop_passages_of(&mut self, turn: Row) -> Result<Vec<Row>> {
        let dropped: Vec<(Row, ProjectId, Row)> = self.sql.all(
            "SELECT row, project, turn FROM passages WHERE turn = ?1 OR request = ?1",
            [turn],
            |found| found.tuple(),
        )?;
        for (row, project, _) in &dropped {
            self.change();
            self.drop_vectors(Corpus::Passages, *row)?;
            self.sql.run("DELETE FROM passages WHERE row = ?", [row])?;
            let (index, reader) = self.index_of(Corpus::Passages);
            index.terms_changed(&reader, *project, *row)?;
        }
        Ok(dropped.into_iter().map(|(.., turn)| turn).collect())
    }

    /// Has a turn that is about to change, and the replies to it, indexed again.
    pub(super) fn reindex_turn(&mut self, turn: Row) -> Result<()> {
        let turns = self.drop_passages_of(turn)?;
        turns
            .into_iter()
            .chain([turn])
            .try_for_each(|turn| self.queue_for_indexing(turn))
    }

    /// Keeps a turn that is about to be removed out of the index, and the replies to it too. Without
    /// their request, nothing says whom they are private to.
    pub(super) fn unindex_turn(&mut self, turn: Row) -> Result<()> {
        self.drop_passages_of(turn)?;
        let dequeue = "WITH own AS (SELECT project, session, role FROM turns WHERE row = ?1),
                 last AS (SELECT CASE own.role WHEN 'user' THEN coalesce((
                     SELECT row - 1 FROM turns WHERE project = own.project AND session = own.session
                         AND row > ?1 AND role = 'user' ORDER BY row LIMIT 1
                 ), ?2) ELSE ?1 END AS row FROM own)
             DELETE FROM unindexed_turns WHERE project = (SELECT project FROM own) AND turn IN (
                 SELECT row FROM turns WHERE project = (SELECT project FROM own)
                     AND session = (SELECT session FROM own)
                     AND row BETWEEN ?1 AND (SELECT row FROM last)
             )";
        self.sql.run(dequeue, (turn, Row::MAX))
    }

    /// Removes all of a project's passages, with their terms and vectors.
    pub(super) fn drop_project_passages(&mut self, project: ProjectId) -> Result<()> {
        self.change();
        self.drop_project_vectors(Corpus::Passages, project)?;
        let (index, reader) = self.index_of(Corpus::Passages);
        index.drop_project(&reader, project)?;
        for table in ["passages", "unindexed_turns"] {
            self.sql
                .run(&format!("DELETE FROM {table} WHERE project = ?"), [project])?;
        }
        Ok(())
    }

    /// Has the turns that have moved from one project to another indexed there.
    pub(super) fn move_passages(&mut self, from: ProjectId, into: ProjectId) -> Result<()> {
        let statement = "INSERT INTO unindexed_turns SELECT project, row FROM turns
             WHERE project = ?2 AND row IN (
                 SELECT turn FROM passages WHERE project = ?1
                 UNION SELECT turn FROM unindexed_turns WHERE project = ?1
             ) ON CONFLICT DO NOTHING";
        self.sql.run(statement, (from, into))?;
        self.drop_project_passages(from)
    }
}
