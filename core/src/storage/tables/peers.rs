//! Queries on peers. A peer is a name that fragments and turns carry.

use super::fragments::{RECORD, Record, read_record};
use crate::model::{ProjectId, REFLECTION, Row};
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};

/// How many fragments and turns a peer has in one project.
pub struct PeerTally {
    pub name: String,
    pub fragments: u32,
    pub turns: u32,
    /// How many of the turns have the assistant's role.
    pub replies: u32,
    pub last_at: Timestamp,
}

/// An always-true condition that lets a query by peer use the indexes, which start with the
/// project.
const ANYWHERE: &str = "project IN (SELECT id FROM projects)";

impl Reader<'_> {
    pub fn peer_tallies(&self, project: ProjectId) -> Result<Vec<PeerTally>> {
        let query = "SELECT peer, count(*) - count(role), count(role),
                count(*) FILTER (WHERE role = 'assistant'), max(at) FROM (
                         SELECT peer, NULL AS role, created_at AS at FROM fragments \
                         WHERE project = ?1 AND peer IS NOT NULL
                         UNION ALL SELECT peer, role, at FROM turns WHERE project = ?1 \
                         AND peer IS NOT NULL
                     ) AS spoken GROUP BY peer";
        self.sql.all(query, [project], |row| {
            let (name, fragments, turns, replies, last_at) = row.tuple()?;
            Ok(PeerTally {
                name,
                fragments,
                turns,
                replies,
                last_at,
            })
        })
    }

    pub fn has_peer(&self, peer: &str) -> Result<bool> {
        let [in_fragments, in_turns] = ["fragments", "turns"]
            .map(|table| format!("EXISTS (SELECT 1 FROM {table} WHERE {ANYWHERE} AND peer = ?1)"));
        Ok(self
            .sql
            .value(&format!("SELECT {in_fragments} OR {in_turns}"), [peer])?
            .unwrap_or(false))
    }

    /// The rows of a peer's fragments in every project.
    pub fn rows_of_peer(&self, peer: &str) -> Result<Vec<Row>> {
        self.sql.column(
            &format!("SELECT row FROM fragments WHERE {ANYWHERE} AND peer = ? ORDER BY row"),
            [peer],
        )
    }

    pub fn sessions_of_peer(&self, project: ProjectId, peer: &str) -> Result<Vec<String>> {
        self.sql.column(
            "SELECT DISTINCT session FROM turns WHERE project = ? AND peer = ?",
            (project, peer),
        )
    }

    /// The rows whose content has this text, whatever its ASCII case.
    pub fn rows_containing(&self, project: ProjectId, text: &str) -> Result<Vec<Row>> {
        let has_text = self.dialect().contains("lower(content)", "?2");
        self.sql.column(
            &format!("SELECT row FROM fragments WHERE project = ?1 AND {has_text}"),
            (project, text.to_ascii_lowercase()),
        )
    }

    /// Each peer, the number of its turns since its last reflection, and the row of the latest one.
    pub fn unreflected_turns(&self, project: ProjectId) -> Result<Vec<(String, u32, Row)>> {
        let query = "SELECT turns.peer, count(*), max(row) FROM turns \
            LEFT JOIN reflected USING (project, peer)
                     WHERE project = ? AND turns.peer IS NOT NULL \
                     AND row > coalesce(last_row, 0) GROUP BY turns.peer";
        self.sql.all(query, [project], |row| row.tuple())
    }

    /// The reflections in any project whose metadata contains this text, such as a cited id.
    pub fn reflections_citing(&self, id: &str) -> Result<Vec<Record>> {
        let hint = self.dialect().index_hint("fragments_reflections");
        let cites = self.dialect().contains("metadata", "?");
        let query = format!(
            "SELECT {RECORD} FROM fragments {hint} WHERE surface = '{REFLECTION}' AND {cites}"
        );
        self.sql.all(&query, [id], read_record)
    }
}

impl Writer<'_> {
    /// Points `alias`, and every alias that pointed to it, at `peer`. `None` removes the alias.
    pub fn put_peer_alias(&mut self, alias: &str, peer: Option<&str>) -> Result<()> {
        self.sql
            .run("DELETE FROM peer_aliases WHERE alias = ?", [alias])?;
        if let Some(peer) = peer {
            self.sql.run(
                "UPDATE peer_aliases SET peer = ?2 WHERE peer = ?1",
                (alias, peer),
            )?;
            self.sql.run(
                "INSERT INTO peer_aliases (alias, peer) VALUES (?, ?)",
                (alias, peer),
            )?;
        }
        self.config_changed()
    }

    /// Reassigns one peer's turns to another. Returns how many there were.
    pub fn move_turns(&mut self, from: &str, into: &str) -> Result<u64> {
        self.forget_reflection_marks(from)?;
        self.sql.run(
            &format!("UPDATE passages SET peer = ?2 WHERE {ANYWHERE} AND peer = ?1"),
            (from, into),
        )?;
        let mut turns = self.turns_where(&format!("{ANYWHERE} AND peer = ?"), [from])?;
        for stored in &mut turns {
            stored.turn.peer = Some(into.to_owned());
            self.rewrite_turn(stored)?;
        }
        Ok(turns.len() as u64)
    }

    pub fn forget_reflection_marks(&mut self, peer: &str) -> Result<()> {
        self.sql.run("DELETE FROM reflected WHERE peer = ?", [peer])
    }

    pub fn mark_reflected(&mut self, project: ProjectId, peer: &str, last_row: Row) -> Result<()> {
        self.sql.run(
            "INSERT INTO reflected (project, peer, last_row) VALUES (?, ?, ?)
                 ON CONFLICT (project, peer) DO UPDATE SET last_row = excluded.last_row",
            (project, peer, last_row),
        )
    }
}
