//! The crate's error type, and warnings for calls that succeeded with a caveat.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an error, which tells the caller what to do next. Each kind has the same code in
/// every language.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is wrong; nothing was changed.
    InvalidInput,
    /// No such fragment, project, file or store.
    NotFound,
    /// The write disagrees with what is stored; nothing was changed.
    Conflict,
    /// Another writer held the lock past the timeout, or the call was interrupted.
    Busy,
    /// The file is damaged or is not a store. It is left as it is.
    Corrupt,
    /// A newer memcore wrote the file. It is left as it is.
    NewerSchema,
    /// The embedding model is missing, broken or not the store's.
    Model,
    /// A file system operation failed.
    Io,
    /// A bug in memcore.
    Internal,
}

impl ErrorKind {
    /// The stable code, such as `"busy"`.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidInput => "invalid_input",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::Busy => "busy",
            Self::Corrupt => "corrupt",
            Self::NewerSchema => "newer_schema",
            Self::Model => "model",
            Self::Io => "io",
            Self::Internal => "internal",
        }
    }
}

/// A failure, with a message that says what to do. Messages never quote a memory's content.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_interrupted: bool,
    source: Option<SharedCause>,
}

/// The cause of an error, which its clones share. It dereferences, so that `source()` gives the
/// cause itself.
#[derive(Debug, Clone)]
struct SharedCause(std::sync::Arc<dyn std::error::Error + Send + Sync>);

impl std::ops::Deref for SharedCause {
    type Target = dyn std::error::Error + Send + Sync;
    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Error {
    /// Creates an error, for a host that reports its own failures as memcore errors.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            is_interrupted: false,
            source: None,
        }
    }

    /// The category of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The kind's stable code.
    pub fn code(&self) -> &'static str {
        self.kind.code()
    }

    /// What went wrong and what to do about it. The wording may change between versions, so match
    /// on [`kind`](Self::kind) instead.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether the host stopped the call, through
    /// [`with_interrupt`](crate::MemoryStore::with_interrupt).
    ///
    /// Its kind is then [`Busy`](ErrorKind::Busy), as for a lock timeout, but the call should not
    /// be retried automatically.
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted
    }

    pub(crate) fn interrupted() -> Self {
        Self {
            is_interrupted: true,
            ..Self::new(
                ErrorKind::Busy,
                "the call was interrupted; what it had committed is kept",
            )
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn model(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Model, message)
    }

    pub(crate) fn internal(detail: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Internal,
            format!("{detail}; this is a bug in memcore, please report it"),
        )
    }

    pub(crate) fn io(action: &str, path: &Path, error: std::io::Error) -> Self {
        Self::new(
            ErrorKind::Io,
            format!("cannot {action} {}: {error}", path.display()),
        )
        .caused_by(error)
    }

    pub(crate) fn caused_by(
        mut self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.source = Some(SharedCause(std::sync::Arc::new(source)));
        self
    }

    /// Puts what was being read, such as a field's name, in front of the message.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Whether the error concerns only one item, so that a bulk load can report it and continue.
    pub(crate) fn is_about_one_item(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::InvalidInput | ErrorKind::NotFound | ErrorKind::Conflict
        )
    }
}

/// Something the caller should know about a call that succeeded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for the cause, such as `model_unavailable`.
    pub code: String,
    /// The cause in words, and what to do about it.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A caller's value, quoted and cut short enough for a message.
pub(crate) fn quoted(value: &str) -> String {
    match value.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}…\"", value[..end].escape_debug()),
        None => format!("\"{}\"", value.escape_debug()),
    }
}
