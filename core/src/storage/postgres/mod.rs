//! The PostgreSQL back end. docs/postgres.md describes its tables, locks and index.

mod access;
mod address;
mod backend;
mod begin;
mod connection;
mod dialect;
mod errors;
mod health;
mod index;
mod password_file;
mod pool;
mod schema;
mod statement;
mod tls;
mod transaction;
mod values;

pub(super) use self::backend::PostgresBackend;
