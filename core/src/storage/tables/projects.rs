//! Projects, their aliases and their counts.

use crate::model::{ProjectId, Status};
use crate::storage::corpus::Corpus;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::ToParam;
use crate::support::{Error, Result, Timestamp, quoted};

/// The tables whose rows belong to a project and to none of its fragments, each with the columns
/// that are unique within a project. A wipe empties them, and a merge moves them.
const CONTENT_TABLES: [(&str, &str); 11] = [
    ("turns", "id"),
    ("sessions", "name"),
    ("injections", "session, row"),
    ("quotations", "session, turn, start"),
    ("unannounced", "row"),
    ("command_runs", "command"),
    ("milestones", "name"),
    ("judgements", "pair"),
    ("reflected", "peer"),
    ("retros", "period"),
    ("retro_citations", "period, id"),
];

/// These tables hold no text. They survive a wipe, so that what was deleted does not come back.
const HASH_TABLES: [(&str, &str); 2] = [("seen_events", "id"), ("tombstones", "id")];

pub fn outside_project(own: &str) -> Error {
    Error::invalid(format!(
        "only the project {} can be used here, and global only read; leave the project out",
        quoted(own)
    ))
}

/// How many of a project's fragments have one type and status.
pub struct Tally {
    pub kind: String,
    pub status: Status,
    pub count: u32,
    pub pinned: u32,
    pub last_write: Timestamp,
}

impl Reader<'_> {
    pub fn project_id(&self, name: &str) -> Result<Option<ProjectId>> {
        let ask = || {
            self.sql
                .value("SELECT id FROM projects WHERE name = ?", [name])
        };
        let Some(remote) = self.sql.remote() else {
            return ask();
        };
        remote.check_access(name, false)?;
        let id = remote.known_project(name).map_or_else(ask, Ok)?;
        remote.set_known_project(name, id);
        Ok(id)
    }

    /// The existing projects among `names`, sorted by name.
    pub fn projects_named(&self, names: &[String]) -> Result<Vec<(ProjectId, String)>> {
        let mut projects = Vec::new();
        for name in names {
            projects.extend(self.project_id(name)?.map(|id| (id, name.clone())));
        }
        projects.sort_unstable_by(|a, b| a.1.cmp(&b.1));
        Ok(projects)
    }

    pub fn projects(&self) -> Result<Vec<(ProjectId, String)>> {
        self.sql
            .all("SELECT id, name FROM projects ORDER BY name", (), |row| {
                row.tuple()
            })
    }

    pub fn tallies(&self, project: ProjectId) -> Result<Vec<Tally>> {
        let query = "SELECT type, status, count(*), count(*) FILTER (WHERE pinned), max(updated_at)
             FROM fragments WHERE project = ? GROUP BY 1, 2";
        self.sql.all(query, [project], |row| {
            let (kind, status, count, pinned, last_write) = row.tuple()?;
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
            .sql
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
        self.claim_project(name)?;
        if let Some(id) = self.project_id(name)? {
            return Ok(id);
        }
        let id = self
            .sql
            .add("INSERT INTO projects (name) VALUES (?)", "id", [name])?;
        self.sql
            .remote()
            .inspect(|remote| remote.set_known_project(name, Some(id)));
        Ok(id)
    }

    /// Checks that the project may be changed, and on a server takes its lock. Row-level security alone
    /// would let an update or a delete pass without effect.
    pub fn claim_project(&self, name: &str) -> Result<()> {
        if let Some(own) = self
            .only_project
            .as_deref()
            .filter(|own| self.config.canonical(own) != name)
        {
            return Err(outside_project(own));
        }
        self.sql.remote().map_or(Ok(()), |remote| {
            remote.check_access(name, true)?;
            remote.lock_project(name)
        })
    }

    /// Points `alias`, and every alias that pointed to it, at `project`. `None` removes the alias.
    pub fn put_alias(&mut self, alias: &str, project: Option<&str>) -> Result<()> {
        self.sql
            .run("DELETE FROM project_aliases WHERE alias = ?", [alias])?;
        if let Some(project) = project {
            self.sql.run(
                "UPDATE project_aliases SET project = ?2 WHERE project = ?1",
                (alias, project),
            )?;
            self.sql.run(
                "INSERT INTO project_aliases (alias, project) VALUES (?, ?)",
                (alias, project),
            )?;
        }
        self.config_changed()
    }

    /// Moves a project's remaining data to `into`, and deletes the project. Its fragments must
    /// already have moved. Where both have a setting, that of `into` wins.
    pub fn merge_project_into(&mut self, name: &str, into: &str) -> Result<()> {
        if let Some(id) = self.project_id(name)? {
            let into = self.ensure_project(into)?;
            self.all_retro_parts(id)?
                .into_iter()
                .try_for_each(|part| self.join_retro_part(into, part).map(drop))?;
            for (table, key) in CONTENT_TABLES.iter().chain(&HASH_TABLES) {
                self.move_rows(table, key, &id, &into)?;
            }
            self.move_passages(id, into)?;
            self.drop_hunk_baseline(id)?;
            self.sql
                .run("DELETE FROM departures WHERE project = ?", [id])?;
            self.sql.run("DELETE FROM projects WHERE id = ?", [id])?;
            self.sql
                .remote()
                .inspect(|remote| remote.set_known_project(name, None));
        }
        self.move_rows("settings", "name", &name, &into)?;
        self.sql.run(
            "UPDATE bookmarks SET project = ?2 WHERE project = ?1",
            (name, into),
        )?;
        self.sql.run(
            "UPDATE project_aliases SET project = ?2 WHERE project = ?1",
            (name, into),
        )?;
        self.config_changed()
    }
}

impl Writer<'_> {
    /// Moves one project's rows of a table to another. Where both have a row with the same `key`
    /// columns, the target's row wins.
    fn move_rows(
        &self,
        table: &str,
        key: &str,
        from: &dyn ToParam,
        into: &dyn ToParam,
    ) -> Result<()> {
        let delete = format!(
            "DELETE FROM {table} WHERE project = ?1
             AND ({key}) IN (SELECT {key} FROM {table} WHERE project = ?2)"
        );
        self.sql.run(&delete, (from, into))?;
        self.sql.run(
            &format!("UPDATE {table} SET project = ?2 WHERE project = ?1"),
            (from, into),
        )
    }

    /// Removes all of a project's fragments, turns and related data. It leaves no tombstones.
    ///
    /// Returns how many fragments there were.
    pub fn remove_project_rows(&mut self, project: ProjectId) -> Result<u64> {
        self.forget_lookups();
        self.record_departures("project", project)?;
        self.drop_project_passages(project)?;
        self.drop_project_vectors(Corpus::Fragments, project)?;
        self.index.drop_project(&self.reader, project)?;
        self.drop_hunk_baseline(project)?;
        for table in ["revisions", "id_aliases", "verdict_keys"] {
            self.sql.run(
                &format!(
                    "DELETE FROM {table} WHERE row IN (SELECT row FROM fragments \
                     WHERE project = ?)"
                ),
                [project],
            )?;
        }
        for (table, _) in CONTENT_TABLES {
            self.sql
                .run(&format!("DELETE FROM {table} WHERE project = ?"), [project])?;
        }
        self.mark_purge_due()?;
        Ok(self
            .sql
            .count("DELETE FROM fragments WHERE project = ?", [project])? as u64)
    }
}
