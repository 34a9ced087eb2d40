//! What only a store on a server needs: its roles' access, upgrades by command, and health checks.

use serde::Serialize;

use super::check::HealthCheck;
use crate::engine::Handle;
use crate::settings::EVERY_PROJECT;
use crate::storage::{Reader, Server, ServerFacts};
use crate::support::{Error, Result, quoted};
use crate::text::analyzer;

/// What a database role may do in a project. Any role with a grant may also read `global`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Grant {
    /// The role's name on the server.
    pub role: String,
    /// The project. Absent for a grant of every project.
    pub project: Option<String>,
    /// Whether the role may only read.
    pub read_only: bool,
}

/// What an upgrade did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Upgraded {
    /// The format that the store has now.
    pub format: u32,
    /// False if the store was already up to date.
    pub changed: bool,
}

fn server_of(store: &Handle) -> Result<&dyn Server> {
    store.database().server().ok_or_else(|| {
        Error::invalid("a file has no roles, since whoever can read it reads all of it; open a postgres:// URL")
    })
}

fn read_grants(server: &dyn Server, reader: &Reader<'_>) -> Result<Vec<Grant>> {
    let grant = |(role, project, can_write): (String, String, bool)| Grant {
        role,
        project: Some(project).filter(|name| name != EVERY_PROJECT),
        read_only: !can_write,
    };
    Ok(server.grants(reader)?.into_iter().map(grant).collect())
}

pub fn list_grants(store: &Handle) -> Result<Vec<Grant>> {
    let server = server_of(store)?;
    store.database().read(|reader| read_grants(server, reader))
}

/// Lets a role use the handle's project, or every project. Returns all of that role's grants.
pub fn grant(
    store: &Handle,
    role: &str,
    read_only: bool,
    all_projects: bool,
) -> Result<Vec<Grant>> {
    let server = server_of(store)?;
    store.database().write(&store.wait(), |writer| {
        let project = match all_projects {
            true => EVERY_PROJECT.to_owned(),
            false => store.project_name(&writer.config, None)?,
        };
        server.grant(writer, role, &project, !read_only)?;
        Ok(read_grants(server, writer)?
            .into_iter()
            .filter(|grant| grant.role == role)
            .collect())
    })
}

/// Takes one project from a role, or all of them. Returns the grants that it still has.
pub fn revoke(store: &Handle, role: &str, project: Option<&str>) -> Result<Vec<Grant>> {
    let server = server_of(store)?;
    store.database().write(&store.wait(), |writer| {
        let project = project
            .map(|name| store.project_name(&writer.config, Some(name)))
            .transpose()?;
        let removed = server.revoke(writer, role, project.as_deref())?;
        let mut left = read_grants(server, writer)?;
        left.retain(|grant| grant.role == role);
        if removed == 0 && left.iter().any(|grant| grant.project.is_none()) {
            return Err(Error::conflict(format!(
                "the role {} has every project; revoke all of them, and grant those that it keeps",
                quoted(role)
            )));
        }
        Ok(left)
    })
}

/// Brings the store to this version's format and index. Opening does that for a file.
pub fn upgrade(store: &Handle) -> Result<Upgraded> {
    store.database().write(&store.wait(), |writer| {
        let changed = writer.state.analyzer < analyzer::VERSION;
        if changed {
            writer.rebuild_index()?;
        }
        Ok(Upgraded {
            format: writer.config.format as u32,
            changed,
        })
    })
}

pub fn check_server(server: &dyn Server) -> Result<Vec<HealthCheck>> {
    let facts = server.facts()?;
    let ServerFacts {
        version,
        pgvector,
        schema,
        role,
        ..
    } = &facts;
    let described =
        format!("PostgreSQL {version} with pgvector {pgvector}, in the schema {schema}");
    let server = if facts.is_durable {
        HealthCheck::ok("server", described)
    } else {
        let message =
            format!("{described}; fsync is off, so a loss of power can lose or damage the store");
        HealthCheck::warning("server", message, "ALTER SYSTEM SET fsync = on")
    };
    let tls = match (facts.is_encrypted, facts.is_local) {
        (true, _) => HealthCheck::ok("tls", "the connection is encrypted"),
        (false, true) => HealthCheck::ok(
            "tls",
            "the server sees a connection from its own machine, without TLS",
        ),
        (false, false) => HealthCheck::warning(
            "tls",
            "memories cross the network in plain text",
            "`check()`, with sslmode=verify-full in the URL",
        ),
    };
    let access = facts.projects.iter().map(|(project, can_write)| {
        let verb = if *can_write { "writes" } else { "reads" };
        format!(
            "{verb} {}",
            if project == EVERY_PROJECT {
                "every project"
            } else {
                project
            }
        )
    });
    let access = format!(
        "the role {role} {}",
        access.collect::<Vec<_>>().join(", and ")
    );
    Ok(vec![server, tls, HealthCheck::ok("access", access)])
}
