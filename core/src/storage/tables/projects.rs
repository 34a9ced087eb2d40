//! Projects, their aliases and their counts.

use super::PROJECT_TABLES;
use crate::model::{ProjectId, Status};
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Result, Timestamp};

/// How many of a project's fragments have one type and status.
pub struct Tally {
    pub kind: String,
    pub status: Status,
    pub count: u32,
    pub pinned: u32,
    pub last_write: Timestamp,
}

impl Reader<'_> {
    /// By its own name, not an alias.
    pub fn project_id(&self, name: &str) -> Result<Option<ProjectId>> {
        self.value("SELECT id FROM projects WHERE name = ?", [name])
    }

    pub fn projects(&self) -> Result<Vec<(ProjectId, String)>> {
        self.all("SELECT id, name FROM projects ORDER BY name", [], |row| {
            row.try_into()
        })
    }

    pub fn tallies(&self, project: ProjectId) -> Result<Vec<Tally>> {
        let query = "SELECT type, status, count(*), sum(pinned), max(updated_at) FROM fragments WHERE project = ? GROUP BY 1, 2";
        self.all(query, [project], |row| {
            let (kind, status, count, pinned, last_write) = row.try_into()?;
            Ok(Tally {
                kind,
                status,
                count,
                pinned,
                last_write,
            })
        })
    }

    pub fn fragment_count(&self, project: ProjectId) -> Result<u64> {
        Ok(self
            .value::<u32>(
                "SELECT count(*) FROM fragments WHERE project = ?",
                [project],
            )?
            .unwrap_or(0)
            .into())
    }
}

impl Writer<'_> {
    pub fn ensure_project(&mut self, name: &str) -> Result<ProjectId> {
        if let Some(id) = self.project_id(name)? {
            return Ok(id);
        }
        self.execute("INSERT INTO projects (name) VALUES (?)", [name])?;
        Ok(self.sql.last_insert_rowid())
    }

    /// Makes `alias`, and all that led to it, lead to `project`. With `None` it is a name of its own again.
    pub fn put_alias(&mut self, alias: &str, project: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM project_aliases WHERE alias = ?", [alias])?;
        if let Some(project) = project {
            self.execute(
                "UPDATE project_aliases SET project = ?2 WHERE project = ?1",
                (alias, project),
            )?;
            self.execute(
                "INSERT INTO project_aliases (alias, project) VALUES (?, ?)",
                (alias, project),
            )?;
        }
        self.config_changed()
    }

    /// Hands what is left of a project whose fragments have moved to `into`, whose own settings win.
    pub fn dissolve_project(&mut self, name: &str, into: &str) -> Result<()> {
        if let Some(id) = self.project_id(name)? {
            let into = self.ensure_project(into)?;
            self.all_retro_parts(id)?
                .into_iter()
                .try_for_each(|part| self.join_retro_part(into, part).map(drop))?;
            for table in PROJECT_TABLES.iter().chain(&["seen_events", "tombstones"]) {
                self.execute(
                    &format!("UPDATE OR IGNORE {table} SET project = ?2 WHERE project = ?1"),
                    (id, into),
                )?;
                self.execute(&format!("DELETE FROM {table} WHERE project = ?"), [id])?;
            }
            self.execute("DELETE FROM projects WHERE id = ?", [id])?;
        }
        self.execute(
            "UPDATE OR IGNORE settings SET project = ?2 WHERE project = ?1",
            (name, into),
        )?;
        self.execute("DELETE FROM settings WHERE project = ?", [name])?;
        self.execute(
            "UPDATE bookmarks SET project = ?2 WHERE project = ?1",
            (name, into),
        )?;
        self.execute(
            "UPDATE project_aliases SET project = ?2 WHERE project = ?1",
            (name, into),
        )?;
        self.config_changed()
    }
}
