//! Finds one fragment or session from the id, key or name that a caller gave.

use super::handle::Handle;
use crate::model::{Filter, ProjectId, Target};
use crate::privacy;
use crate::storage::{Reader, Record};
use crate::support::{Error, Result, quoted};

/// The shortest partial id or session name. A shorter one would too easily match by accident.
pub const MIN_ID_PART_LEN: usize = 4;

/// Finds a fragment by its whole id, or by a unique prefix or suffix of it.
pub fn find_by_id(reader: &Reader<'_>, projects: &[ProjectId], typed: &str) -> Result<Record> {
    let id = typed.trim().to_ascii_uppercase();
    if id.len() < MIN_ID_PART_LEN {
        return Err(Error::invalid(format!(
            "the id {} is too short; give at least {MIN_ID_PART_LEN} characters of its start or \
             end",
            quoted(typed)
        )));
    }
    let mut found = Vec::new();
    if id.len() == ulid::ULID_LEN {
        found.extend(
            reader
                .record_by_id(&id)?
                .filter(|record| projects.contains(&record.project)),
        );
    } else if id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        for project in projects {
            for row in reader.rows_by_id_part(*project, &id)? {
                found.push(reader.known_record(row)?);
            }
        }
    }
    only_one(
        found,
        &format!("the id {}", quoted(typed)),
        "give more of it; the end of an id differs most",
    )
}

pub fn find_by_key(reader: &Reader<'_>, projects: &[ProjectId], key: &str) -> Result<Record> {
    let found = projects
        .iter()
        .filter_map(|project| reader.record_by_key(*project, key).transpose())
        .collect::<Result<_>>()?;
    only_one(
        found,
        &format!("the key {}", quoted(key)),
        "name one project",
    )
}

fn only_one(mut found: Vec<Record>, name: &str, advice: &str) -> Result<Record> {
    match found.pop() {
        Some(record) if found.is_empty() => Ok(record),
        Some(_) => Err(Error::invalid(format!(
            "{name} fits several fragments; {advice}"
        ))),
        None => Err(Error::not_found(format!(
            "no fragment in this project has {name}; check it, or name the project that holds it"
        ))),
    }
}

impl Handle {
    pub fn find(&self, reader: &Reader<'_>, target: &Target) -> Result<Record> {
        let projects = self.scope(reader, &target.scope()?, false)?.ids();
        let find = |projects: &[ProjectId]| match &target.id {
            Some(id) => find_by_id(reader, projects, id),
            None => find_by_key(reader, projects, target.key.as_deref().unwrap_or_default()),
        };
        match find(&projects)? {
            record if self.confined_viewer(&reader.config).sees(&record.fragment) => Ok(record),
            // The same error as for what does not exist.
            _ => find(&[]),
        }
    }

    /// Finds a session of the handle's project, by its name or a unique prefix of it.
    pub fn find_session(&self, reader: &Reader<'_>, typed: &str) -> Result<(ProjectId, String)> {
        privacy::check_identifier("session", typed)?;
        let project = self.scope(reader, &Filter::new(), false)?.ids().pop();
        let mut names: Vec<String> = project
            .map_or(Ok(Vec::new()), |project| reader.sessions(project, typed))?
            .into_iter()
            .map(|tally| tally.name)
            .collect();
        if names.iter().any(|name| name == typed) || typed.chars().count() < MIN_ID_PART_LEN {
            names.retain(|name| name == typed);
        }
        match project.zip(names.pop()) {
            Some(found) if names.is_empty() => Ok(found),
            Some(_) => Err(Error::invalid(format!(
                "several sessions start with {}; give more of the name",
                quoted(typed)
            ))),
            None => Err(Error::not_found(format!(
                "this project has no session {}; `sessions()` shows them",
                quoted(typed)
            ))),
        }
    }
}
