//! Turns the driver's errors into memcore's. They never quote a row or the password.

use std::error::Error as _;

use tokio_postgres::error::SqlState;

use crate::support::{Error, ErrorKind};

const PASSWORD_ADVICE: &str = "give it in PGPASSWORD, or in a password file that only you can read";

/// The cause of an error after which another connection may do better.
#[derive(Debug, thiserror::Error)]
#[error("the connection is lost")]
pub struct Disconnected;

/// The cause of an error for which the role lacks a privilege.
#[derive(Debug, thiserror::Error)]
#[error("the server refused")]
pub struct Refused;

pub fn is_caused_by<Cause: std::error::Error + 'static>(error: &Error) -> bool {
    error.source().is_some_and(|source| source.is::<Cause>())
}

pub fn disconnected(cause: impl std::fmt::Display) -> Error {
    let message =
        format!("the server cannot be reached ({cause}); check that it is running, and try again");
    Error::new(ErrorKind::Io, message).caused_by(Disconnected)
}

pub fn from_driver(error: &tokio_postgres::Error) -> Error {
    let io = |message: String| Error::new(ErrorKind::Io, message);
    let Some(reported) = error.as_db_error() else {
        let cause = error
            .source()
            .map_or(error.to_string(), |source| format!("{error}: {source}"));
        return if cause.contains("certificate") || cause.contains("does not support TLS") {
            io(format!(
                "{cause}; check sslmode, sslrootcert and the host's name"
            ))
        } else if cause.contains("password missing") {
            io(format!("the server asks for a password; {PASSWORD_ADVICE}"))
        } else {
            disconnected(cause)
        };
    };
    let (code, message) = (reported.code(), reported.message());
    match (code.code().get(..2).unwrap_or_default(), code) {
        (_, &SqlState::LOCK_NOT_AVAILABLE) | ("40", _) => Error::new(
            ErrorKind::Busy,
            "another writer holds the project's lock; try again, or raise `timeout`",
        ),
        (_, &SqlState::INSUFFICIENT_PRIVILEGE) => io(message.to_owned()).caused_by(Refused),
        (_, &SqlState::PROGRAM_LIMIT_EXCEEDED) => Error::invalid(format!(
            "a name is too long for the server ({message}); shorten it"
        )),
        _ if message.contains("authentication failed") => {
            io(format!("{message}; {PASSWORD_ADVICE}"))
        }
        (_, &SqlState::TOO_MANY_CONNECTIONS | &SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT)
        | ("08", _) => disconnected(message),
        _ if code.code().starts_with("57P") => disconnected(message),
        _ => io(format!(
            "the server says: {message} (SQLSTATE {})",
            code.code()
        )),
    }
}
