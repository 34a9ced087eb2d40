//! Which projects a role may use. The server enforces it with the policies in `schema/policies.sql`.
//! The same list is read here, so that a refusal is an error and not an empty result.

use super::schema::{Schema, TABLES, identifier};
use crate::settings::EVERY_PROJECT;
use crate::storage::sql::Sql;
use crate::storage::transaction::{Reader, Writer};
use crate::support::{Error, ErrorKind, Result, quoted};

/// The tables that concern the whole store, with what a role that is not the owner may do to them.
const SHARED_TABLES: [(&str, &str); 7] = [
    ("state", "SELECT, UPDATE (settings_version)"),
    ("models", "SELECT, UPDATE (width, fingerprint)"),
    ("calibrations", "SELECT, INSERT, UPDATE"),
    ("projects", "SELECT, INSERT"),
    ("project_aliases", "SELECT"),
    ("peer_aliases", "SELECT"),
    ("grants", "SELECT"),
];
const VIEWS: &str = "memories, own_grants, own_projects, visible_settings";
const SEQUENCES: &str =
    "fragment_rows, projects_id_seq, revisions_rowid_seq, turns_row_seq, passages_row_seq";

#[derive(Default)]
pub struct Access {
    role: String,
    /// Each project, and whether the role may write to it.
    pub projects: Vec<(String, bool)>,
}

impl Access {
    pub fn read(sql: &dyn Sql) -> Result<Self> {
        let query = "SELECT current_user::text, project, bool_or(can_write) FROM own_grants GROUP BY project";
        let mut access = Self::default();
        sql.each(query, (), |row| {
            let (role, project, can_write) = row.tuple()?;
            access.role = role;
            access.projects.push((project, can_write));
            Ok(())
        })?;
        Ok(access)
    }

    pub fn check(&self, project: &str, writes: bool) -> Result<()> {
        let covers = |(name, can_write): &(String, bool)| {
            (name == project || name == EVERY_PROJECT) && (*can_write || !writes)
        };
        if self.projects.iter().any(covers) {
            return Ok(());
        }
        let cause = if writes {
            "it may not write there"
        } else {
            "it may not read there"
        };
        Err(refusal(&self.role, Some(project), cause))
    }
}

pub fn refusal(role: &str, project: Option<&str>, cause: &str) -> Error {
    let place = match project {
        Some(EVERY_PROJECT) => " in the store as a whole".to_owned(),
        Some(name) => format!(" in the project {}", quoted(name)),
        None => String::new(),
    };
    let message = format!(
        "the server refuses the role {}{place}: {cause}; the store's owner can do it, or may allow it with \
         `grant(ROLE)`",
        quoted(role)
    );
    Error::new(ErrorKind::Io, message)
}

pub fn table_names() -> impl Iterator<Item = &'static str> {
    TABLES
        .lines()
        .filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next())
}

/// The role as an identifier, if it exists and this connection may grant to it.
fn grantee(reader: &Reader<'_>, schema: &Schema, role: &str) -> Result<String> {
    let query = "SELECT row_security_active('grants'::regclass),
            rolsuper OR rolbypassrls OR pg_has_role(pg_roles.oid, relowner, 'USAGE')
        FROM pg_class LEFT JOIN pg_roles ON rolname = ? WHERE pg_class.oid = 'grants'::regclass";
    let found: Option<(bool, Option<bool>)> = reader.sql.first(query, [role], |row| row.tuple())?;
    match found {
        Some((false, Some(false))) if !role.contains('?') => Ok(identifier(role)),
        Some((false, Some(true))) => Err(Error::invalid(format!(
            "the role {} owns the store or bypasses row-level security, so nothing can limit it; name another",
            quoted(role)
        ))),
        Some((false, _)) => Err(Error::not_found(format!(
            "the server has no role {}; make it with CREATE ROLE … LOGIN PASSWORD …",
            quoted(role)
        ))),
        _ => Err(refusal(&schema.role, None, "it does not own the store")),
    }
}

pub fn grant(
    writer: &mut Writer<'_>,
    schema: &Schema,
    role: &str,
    project: &str,
    can_write: bool,
) -> Result<()> {
    let role = grantee(writer, schema, role)?;
    let sql = writer.sql;
    sql.run(
        &format!("GRANT USAGE ON SCHEMA {} TO {role}", schema.quoted),
        (),
    )?;
    for table in table_names() {
        let shared = SHARED_TABLES.iter().find(|(name, _)| *name == table);
        let privileges = shared.map_or("SELECT, INSERT, UPDATE, DELETE", |(_, privileges)| {
            privileges
        });
        sql.run(&format!("GRANT {privileges} ON {table} TO {role}"), ())?;
    }
    sql.run(&format!("GRANT SELECT ON {VIEWS} TO {role}"), ())?;
    sql.run(
        &format!("GRANT USAGE ON SEQUENCE {SEQUENCES} TO {role}"),
        (),
    )?;
    sql.run(
        "INSERT INTO grants (role, project, can_write) VALUES (?::regrole, ?, ?)
         ON CONFLICT (role, project) DO UPDATE SET can_write = excluded.can_write",
        (&role, project, can_write),
    )?;
    writer.config_changed()
}

/// Takes away one project, or all. Returns how many grants there were.
pub fn revoke(
    writer: &mut Writer<'_>,
    schema: &Schema,
    role: &str,
    project: Option<&str>,
) -> Result<u64> {
    let role = grantee(writer, schema, role)?;
    let sql = writer.sql;
    let removed = sql.count(
        "DELETE FROM grants WHERE role = ?1::regrole AND project = coalesce(?2, project)",
        (&role, project),
    )?;
    // Without its privileges, the role can be dropped.
    if sql
        .value::<bool>("SELECT TRUE FROM grants WHERE role = ?::regrole", [&role])?
        .is_none()
    {
        let tables = table_names().collect::<Vec<_>>().join(", ");
        sql.run(&format!("REVOKE ALL ON {tables}, {VIEWS} FROM {role}"), ())?;
        sql.run(
            &format!("REVOKE ALL ON SEQUENCE {SEQUENCES} FROM {role}"),
            (),
        )?;
        sql.run(
            &format!("REVOKE USAGE ON SCHEMA {} FROM {role}", schema.quoted),
            (),
        )?;
    }
    writer.config_changed()?;
    Ok(removed as u64)
}

/// Each role, project and whether it may write, as far as this connection may see them.
pub fn all_grants(reader: &Reader<'_>) -> Result<Vec<(String, String, bool)>> {
    let query = "SELECT rolname, project, can_write FROM grants JOIN pg_roles ON oid = role::oid ORDER BY 1, 2";
    reader.sql.all(query, (), |row| row.tuple())
}
