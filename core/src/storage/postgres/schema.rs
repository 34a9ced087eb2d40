//! Finds a store's schema on a server, and makes its tables.

use std::time::Duration;

use super::errors::{Refused, is_caused_by};
use super::pool::Lease;
use super::statement::Statement;
use super::transaction::columns;
use crate::model::ModelSpec;
use crate::storage::backend::FirstModel;
use crate::support::{Error, ErrorKind, Result, quoted, random_bits};
use crate::text::analyzer;

/// The first format that a server can hold, and the one that this build writes.
pub const FORMAT: usize = 2;
pub const TABLES: &str = include_str!("schema/tables.sql");
const POLICIES: &str = include_str!("schema/policies.sql");
const DEFAULT_SCHEMA: &str = "memcore";
/// `security_invoker` views came with 15, and the Hamming distance with pgvector 0.7.
const MIN_SERVER_VERSION: i64 = 150_000;
const MIN_PGVECTOR: [u32; 2] = [0, 7];
const PATIENCE: Duration = Duration::from_secs(60);

/// Without a named schema, the store is in the default one. A role that may not create that one uses
/// its own current schema.
const SURVEY: &str = "
    WITH stores AS (
        SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relname = 'fragment_rows'
    ), chosen AS (
        SELECT coalesce(
            ?1,
            (SELECT nspname::text FROM pg_namespace WHERE nspname = ?2),
            (SELECT nspname::text FROM stores WHERE nspname = ANY (current_schemas(FALSE)) LIMIT 1),
            CASE WHEN has_database_privilege(current_database(), 'CREATE') THEN ?2 END,
            current_schema()::text,
            ?2
        ) AS name
    )
    SELECT name, EXISTS (SELECT FROM pg_namespace WHERE nspname = name),
        name IN (SELECT nspname FROM stores), current_user::text,
        (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'),
        (SELECT extversion FROM pg_extension WHERE extname = 'vector'),
        current_setting('server_version_num')::bigint, current_setting('server_encoding')
    FROM chosen";

pub struct Schema {
    pub name: String,
    /// The name as an identifier.
    pub quoted: String,
    /// This schema, and that of pgvector.
    pub search_path: String,
    pub role: String,
    pub pgvector: String,
}

struct Survey {
    name: String,
    has_schema: bool,
    has_store: bool,
    role: String,
    /// Its schema and its version.
    pgvector: Option<(String, String)>,
}

pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn lock_key(schema: &str, project: Option<&str>) -> i64 {
    let hash = blake3::hash(
        ["memcore", schema, project.unwrap_or_default()]
            .join("\0")
            .as_bytes(),
    );
    let [a, b, c, d, e, f, g, h, ..] = *hash.as_bytes();
    i64::from_le_bytes([a, b, c, d, e, f, g, h])
}

pub fn check_format(format: i64) -> Result<()> {
    if format > FORMAT as i64 {
        let message = format!(
            "the store has format {format} and this memcore reads up to {FORMAT}; upgrade memcore"
        );
        return Err(Error::new(ErrorKind::NewerSchema, message));
    }
    Ok(())
}

fn survey(lease: &Lease<'_>, named: Option<&str>) -> Result<Survey> {
    let outcomes = lease.exchange(
        vec![Statement::new(SURVEY, (named, DEFAULT_SCHEMA))?],
        PATIENCE,
    )?;
    let row = outcomes.iter().flat_map(|outcome| &outcome.rows).next();
    let row = columns(row.ok_or_else(|| Error::internal("the server did not describe itself"))?);
    let (server, encoding) = (row.get::<i64>(6)?, row.get::<String>(7)?);
    if server < MIN_SERVER_VERSION || !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
        let message = format!(
            "the server is PostgreSQL {} with the encoding {encoding}; use version {} or newer, and a \
             database with the encoding UTF8",
            server / 10_000,
            MIN_SERVER_VERSION / 10_000
        );
        return Err(Error::new(ErrorKind::Io, message));
    }
    let (name, has_schema, has_store, role) = row.tuple()?;
    let pgvector = row.get::<Option<String>>(4)?.zip(row.get(5)?);
    Ok(Survey {
        name,
        has_schema,
        has_store,
        role,
        pgvector,
    })
}

pub fn find_or_create(
    lease: &Lease<'_>,
    named: Option<String>,
    create_with: Option<FirstModel<'_>>,
) -> Result<Schema> {
    if named
        .as_ref()
        .is_some_and(|name| name.len() > 63 || name.contains(['?', '\0']))
    {
        return Err(Error::invalid(
            "the schema's name is over 63 bytes, or holds a question mark; choose another",
        ));
    }
    let found = survey(lease, named.as_deref())?;
    if found.has_store {
        return described(found);
    }
    let Some(model) = create_with else {
        return Err(Error::not_found(format!(
            "there is no store in the schema {}; check the URL, or add a memory to create one",
            quoted(&found.name)
        )));
    };
    create(lease, &found.name, &model()?).map_err(|error| {
        if !is_caused_by::<Refused>(&error) {
            return error;
        }
        let role = identifier(&found.role);
        let message = format!(
            "the role {role} may not make memcore's tables in the schema {} ({error}); have an \
             administrator run CREATE SCHEMA {DEFAULT_SCHEMA} AUTHORIZATION {role}, or name a schema of \
             its own with ?schema=NAME",
            identifier(&found.name)
        );
        Error::new(ErrorKind::Io, message)
    })
}

fn described(found: Survey) -> Result<Schema> {
    let (place, version) = found
        .pgvector
        .ok_or_else(|| no_pgvector("it is not enabled in this database"))?;
    let numbers: Vec<u32> = version
        .split('.')
        .filter_map(|part| part.parse().ok())
        .collect();
    if numbers[..] < MIN_PGVECTOR[..] {
        return Err(no_pgvector(format_args!(
            "this database has version {version}"
        )));
    }
    let quoted = identifier(&found.name);
    Ok(Schema {
        search_path: format!("{quoted}, {place}, pg_temp"),
        name: found.name,
        quoted,
        role: found.role,
        pgvector: version,
    })
}

fn no_pgvector(cause: impl std::fmt::Display) -> Error {
    let message = format!(
        "memcore needs the extension pgvector 0.7 or newer, and {cause}; install it on the server \
         (on Debian, the package postgresql-VERSION-pgvector), and have a superuser run CREATE \
         EXTENSION vector in this database"
    );
    Error::new(ErrorKind::Io, message)
}

/// Makes the tables in one transaction, unless another process has just done so.
fn create(lease: &Lease<'_>, name: &str, model: &ModelSpec) -> Result<Schema> {
    lease.is_in_transaction.set(true);
    let lock =
        |schema: &str| Statement::new("SELECT pg_advisory_xact_lock(?)", [lock_key(schema, None)]);
    lease.exchange(
        vec![
            Statement::plain("BEGIN ISOLATION LEVEL READ COMMITTED"),
            lock(name)?,
        ],
        PATIENCE,
    )?;
    let mut found = survey(lease, Some(name))?;
    if found.pgvector.is_none() {
        let enable = vec![
            lock("")?,
            Statement::plain("CREATE EXTENSION IF NOT EXISTS vector"),
        ];
        lease
            .exchange(enable, PATIENCE)
            .map_err(|error| no_pgvector(format_args!("it cannot be enabled ({error})")))?;
        found = survey(lease, Some(name))?;
    }
    let (has_schema, has_store) = (found.has_schema, found.has_store);
    let schema = described(found)?;
    if has_store {
        return Ok(schema);
    }
    let create_schema = || Statement::plain(format!("CREATE SCHEMA {}", schema.quoted));
    let mut statements = Vec::from_iter((!has_schema).then(create_schema));
    let width = model.known_width().map(|width| width as i64);
    statements.extend([
        Statement::new(
            "SELECT set_config('search_path', ?, TRUE)",
            [&schema.search_path],
        )?,
        Statement::plain(format!(
            "DO $script$ BEGIN\n{TABLES}\n{POLICIES}\nEND $script$"
        )),
        Statement::new(
            "INSERT INTO models (name, width) VALUES (?, ?)",
            (model.stored_name(), width),
        )?,
        Statement::new(
            "INSERT INTO state (store_id, format, analyzer, model) SELECT ?, ?, ?, id FROM models",
            (
                format!("{:032x}", random_bits()?),
                FORMAT as i64,
                analyzer::VERSION,
            ),
        )?,
        Statement::plain("COMMIT"),
    ]);
    lease.exchange(statements, PATIENCE)?;
    lease.is_in_transaction.set(false);
    Ok(schema)
}
