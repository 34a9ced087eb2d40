//! The stored parts of retrospectives: each day's lines, and an LLM's overview of a period.

use serde::{Deserialize, Serialize};

use super::tombstones::TombstoneKind;
use crate::model::{Line, ProjectId, merge_lines};
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::Json;
use crate::support::Result;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RetroPart {
    /// A day, such as `2026-06-01`, or `overview/` and a period's name.
    pub period: String,
    /// A digest of the inputs that the part was built from. Empty if the part needs rebuilding.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub digest: String,
    pub lines: Vec<Line>,
}

impl Reader<'_> {
    /// The parts whose periods lie from `first` to `last`, in order.
    pub fn retro_parts(
        &self,
        project: ProjectId,
        first: &str,
        last: &str,
    ) -> Result<Vec<RetroPart>> {
        let query = "SELECT period, digest, lines FROM retros WHERE project = ? \
            AND period BETWEEN ? AND ? ORDER BY period";
        self.sql.all(query, (project, first, last), |row| {
            row.tuple().map(|(period, digest, Json(lines))| RetroPart {
                period,
                digest,
                lines,
            })
        })
    }

    pub fn all_retro_parts(&self, project: ProjectId) -> Result<Vec<RetroPart>> {
        self.retro_parts(project, "", "~")
    }

    pub fn retro_part(&self, project: ProjectId, period: &str) -> Result<Option<RetroPart>> {
        Ok(self.retro_parts(project, period, period)?.pop())
    }

    pub fn has_retros(&self, project: ProjectId) -> Result<bool> {
        Ok(self
            .sql
            .value::<bool>("SELECT 1 FROM retros WHERE project = ? LIMIT 1", [project])?
            .is_some())
    }
}

impl Writer<'_> {
    pub fn put_retro_part(&mut self, project: ProjectId, part: &RetroPart) -> Result<()> {
        let RetroPart {
            period,
            digest,
            lines,
        } = part;
        self.sql.run(
            "INSERT INTO retros (project, period, digest, lines) VALUES (?, ?, ?, ?)
                 ON CONFLICT (project, period) \
                 DO UPDATE SET digest = excluded.digest, lines = excluded.lines",
            (project, period, digest, Json(lines)),
        )?;
        self.sql.run(
            "DELETE FROM retro_citations WHERE project = ? AND period = ?",
            (project, period),
        )?;
        let statement = "INSERT INTO retro_citations (project, period, id) VALUES (?, ?, ?) \
            ON CONFLICT DO NOTHING";
        lines
            .iter()
            .flat_map(|line| &line.citations)
            .try_for_each(|id| self.sql.run(statement, (project, period, id)))
    }

    /// Adds the lines that the stored part lacks, except those that cite something deleted. Returns
    /// whether the stored part changed.
    pub fn join_retro_part(&mut self, project: ProjectId, other: RetroPart) -> Result<bool> {
        let stored = self
            .retro_part(project, &other.period)?
            .unwrap_or_default()
            .lines;
        let mut lines = Vec::new();
        for line in other.lines {
            let tombstones = line
                .citations
                .iter()
                .map(|id| self.tombstone(id))
                .collect::<Result<Vec<_>>>()?;
            let cites_deleted = tombstones
                .iter()
                .flatten()
                .any(|tombstone| tombstone.kind == TombstoneKind::Deleted);
            if !cites_deleted {
                lines.push(line);
            }
        }
        let lines = merge_lines(stored.clone(), lines);
        let has_changed = lines != stored;
        if has_changed {
            self.put_retro_part(
                project,
                &RetroPart {
                    period: other.period,
                    digest: String::new(),
                    lines,
                },
            )?;
        }
        Ok(has_changed)
    }

    /// Replaces each line that cites `id`, or drops it if `rewrite` gives `None`.
    pub fn rewrite_retro_lines_citing(
        &mut self,
        id: &str,
        rewrite: impl Fn(&Line) -> Option<Line>,
    ) -> Result<()> {
        let query = "SELECT project, period FROM retro_citations WHERE id = ?";
        for (project, period) in self
            .sql
            .all(query, [id], |row| row.tuple::<(ProjectId, String)>())?
        {
            let stored = self.retro_part(project, &period)?.unwrap_or_default().lines;
            let rewritten = |line: Line| {
                if line.citations.iter().any(|cited| cited == id) {
                    rewrite(&line)
                } else {
                    Some(line)
                }
            };
            let lines = stored.into_iter().filter_map(rewritten).collect();
            self.put_retro_part(
                project,
                &RetroPart {
                    period,
                    digest: String::new(),
                    lines,
                },
            )?;
            self.mark_purge_due()?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// The ids that the retrospectives of every other project cite.
    pub fn ids_cited_outside(&self, project: ProjectId) -> Result<Vec<String>> {
        self.sql.column(
            "SELECT DISTINCT id FROM retro_citations WHERE project <> ?",
            [project],
        )
    }
}
