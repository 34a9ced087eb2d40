//! What a server says about itself and about the store's tables.

use super::access::{Access, table_names};
use super::schema::Schema;
use crate::storage::backend::ServerFacts;
use crate::storage::sql::Sql;
use crate::storage::transaction::Reader;
use crate::support::{Error, Result};

const OWN_TABLES: &str = "FROM unnest(?2) AS name
    LEFT JOIN pg_class ON relname = name AND relnamespace = ?1::regnamespace";

fn names() -> Vec<String> {
    table_names().map(str::to_owned).collect()
}

/// The tables that are gone, or that row-level security no longer covers.
pub fn missing_objects(reader: &Reader<'_>, schema: &Schema) -> Result<Vec<String>> {
    let query = format!(
        "SELECT 'the table ' || name || CASE WHEN oid IS NULL THEN ' is missing'
             ELSE ' has row-level security turned off' END
         {OWN_TABLES} WHERE relrowsecurity IS NOT TRUE"
    );
    reader.sql.column(&query, (&schema.quoted, &names()[..]))
}

pub fn table_bytes(reader: &Reader<'_>, schema: &Schema) -> Result<u64> {
    let query = format!("SELECT sum(pg_total_relation_size(oid))::bigint {OWN_TABLES}");
    let bytes: Option<i64> = reader.sql.value(&query, (&schema.quoted, &names()[..]))?;
    Ok(bytes.unwrap_or(0).unsigned_abs())
}

pub fn facts(sql: &dyn Sql, schema: &Schema, access: &Access) -> Result<ServerFacts> {
    let query = "SELECT current_setting('server_version'), current_setting('fsync')::boolean,
        coalesce((SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()), FALSE),
        coalesce(inet_client_addr() << '127.0.0.0/8' OR inet_client_addr() = '::1', TRUE)";
    let found = sql.first(query, (), |row| row.tuple())?;
    let (version, is_durable, is_encrypted, is_local) =
        found.ok_or_else(|| Error::internal("the server did not describe itself"))?;
    Ok(ServerFacts {
        version,
        pgvector: schema.pgvector.clone(),
        schema: schema.name.clone(),
        role: schema.role.clone(),
        projects: access.projects.clone(),
        is_durable,
        is_encrypted,
        is_local,
    })
}
