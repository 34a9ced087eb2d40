//! The progress of capture and maintenance.

use std::collections::BTreeSet;

use crate::model::ProjectId;
use crate::storage::transaction::{Reader, Writer};
use crate::storage::value::{Columns, Json};
use crate::support::{Result, Timestamp};

/// How much of a transcript has been read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bookmark {
    pub path: String,
    /// The project that the conversation started in.
    pub project: String,
    pub session: String,
    pub offset: u64,
    /// The checksum of the bytes just before the offset, which reveals a replaced file.
    pub checksum: u32,
}

word_enum! {
    /// An event whose latest occurrence is recorded for each project.
    Milestone as "milestone" {
        Capture = "capture",
        ExtractionFailure = "extraction_failure",
        Sweep = "sweep",
        /// Its note is the folder in which a conversation ran.
        Checkout = "checkout",
        /// The first sync of the whole store.
        Sync = "sync",
    }
}

/// The `project` of a milestone that applies to the whole store. Projects are numbered from 1.
pub const WHOLE_STORE: ProjectId = 0;
const COLUMNS: &str = r#"project, session, "offset", checksum"#;
const PUT_MILESTONE: &str = "INSERT INTO milestones (project, name, at, note) VALUES (?, ?, ?, ?)
                 ON CONFLICT (project, name) DO UPDATE SET at = excluded.at, note = excluded.note";

fn read_bookmark(row: &dyn Columns) -> Result<Bookmark> {
    let (path, project, session, offset, checksum): (_, _, _, i64, _) = row.tuple()?;
    Ok(Bookmark {
        path,
        project,
        session,
        offset: offset.unsigned_abs(),
        checksum,
    })
}

impl Reader<'_> {
    /// A name that only makes sense on this host, as it is stored.
    fn on_this_host(&self, name: &str) -> String {
        format!(
            "{}{name}",
            self.sql.remote().map_or("", |remote| remote.host())
        )
    }

    fn milestone_name(&self, milestone: Milestone) -> String {
        match milestone {
            Milestone::Checkout => self.on_this_host(milestone.as_str()),
            _ => milestone.to_string(),
        }
    }

    pub fn bookmark(&self, path: &str) -> Result<Option<Bookmark>> {
        let query = format!("SELECT ?1, {COLUMNS} FROM bookmarks WHERE path = ?2");
        self.sql
            .first(&query, (path, self.on_this_host(path)), read_bookmark)
    }

    /// The bookmarks of this host's transcripts.
    pub fn bookmarks(&self) -> Result<Vec<Bookmark>> {
        let query = format!(
            "SELECT substr(path, length(?1) + 1), {COLUMNS} FROM bookmarks
             WHERE substr(path, 1, length(?1)) = ?1"
        );
        self.sql.all(&query, [self.on_this_host("")], read_bookmark)
    }

    /// When the milestone was last reached, and its note.
    pub fn milestone(
        &self,
        project: ProjectId,
        milestone: Milestone,
    ) -> Result<Option<(Timestamp, Option<String>)>> {
        self.sql.first(
            "SELECT at, note FROM milestones WHERE project = ? AND name = ?",
            (project, self.milestone_name(milestone)),
            |row| row.tuple(),
        )
    }
}

impl Writer<'_> {
    pub fn put_bookmark(&mut self, bookmark: &Bookmark) -> Result<()> {
        let Bookmark {
            path,
            project,
            session,
            offset,
            checksum,
        } = bookmark;
        let statement = "INSERT INTO bookmarks (path, project, session, \"offset\", checksum) \
            VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT (path) DO UPDATE SET project = excluded.project, \
                 session = excluded.session, \"offset\" = excluded.\"offset\", \
                 checksum = excluded.checksum";
        self.sql.run(
            statement,
            (
                self.on_this_host(path),
                project,
                session,
                *offset as i64,
                checksum,
            ),
        )
    }

    pub fn drop_bookmark(&mut self, path: &str) -> Result<()> {
        self.sql.run(
            "DELETE FROM bookmarks WHERE path = ?",
            [self.on_this_host(path)],
        )
    }

    pub fn put_milestone(
        &mut self,
        project: ProjectId,
        milestone: Milestone,
        at: Timestamp,
        note: Option<&str>,
    ) -> Result<()> {
        self.sql.run(
            PUT_MILESTONE,
            (project, self.milestone_name(milestone), at, note),
        )
    }

    /// Records which fragments a file of notes gave. Returns those that its previous import gave.
    pub fn swap_imported_ids(
        &mut self,
        project: ProjectId,
        file: &str,
        ids: &BTreeSet<&str>,
        now: Timestamp,
    ) -> Result<Vec<String>> {
        let name = format!(
            "import/{}",
            &blake3::hash(self.on_this_host(file).as_bytes()).to_hex()[..32]
        );
        let earlier: Option<Json<Vec<String>>> = self.sql.value(
            "SELECT note FROM milestones WHERE project = ? AND name = ?",
            (project, &name),
        )?;
        self.sql
            .run(PUT_MILESTONE, (project, name, now, Json(ids)))?;
        Ok(earlier.map(|ids| ids.0).unwrap_or_default())
    }

    pub fn drop_milestone(&mut self, project: ProjectId, milestone: Milestone) -> Result<()> {
        self.sql.run(
            "DELETE FROM milestones WHERE project = ? AND name = ?",
            (project, self.milestone_name(milestone)),
        )
    }

    /// Counts a run of the command with this hash, and returns how many there have been.
    pub fn count_run(&mut self, project: ProjectId, command: &str) -> Result<u32> {
        let statement = "INSERT INTO command_runs (project, command, runs) VALUES (?, ?, 1)
                         ON CONFLICT (project, command) \
                         DO UPDATE SET runs = command_runs.runs + 1 RETURNING runs";
        Ok(self.sql.value(statement, (project, command))?.unwrap_or(1))
    }
}

impl Writer<'_> {
    /// Erases the recorded causes of extraction failures, which may quote any text.
    pub fn clear_failure_notes(&mut self) -> Result<()> {
        self.sql.run(
            "UPDATE milestones SET note = NULL WHERE name = ?",
            [Milestone::ExtractionFailure],
        )?;
        self.mark_purge_due()
    }
}
