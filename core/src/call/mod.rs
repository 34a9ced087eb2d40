//! Calls any operation by name, with its arguments as one JSON object. The bindings are built on
//! this, so they share their argument names, defaults and errors. Rust programs use [`MemoryStore`]
//! directly.

#[macro_use]
mod table;

mod operations;
mod reply;
mod request;
#[cfg(feature = "schema")]
mod schema;
mod spans;
mod streams;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::reply::Reply;
pub use self::request::Request;
#[cfg(feature = "schema")]
pub use self::schema::schema;
pub use self::spans::{Span, with_spans};
pub use self::streams::{Feed, Pages, Staged};
pub use self::table::run;
use crate::admin::OpenOptions;
use crate::api::{Builder, MemoryStore};
use crate::support::{Error, Result};
pub use crate::support::{from_json, harmless, lenient_object, to_text};

/// Opens a store from the fields of [`OpenOptions`]. `surface` names the host, and is recorded in
/// the `source` of each fragment that it adds.
pub fn open(options: Request, surface: &str) -> Result<MemoryStore> {
    builder(options, surface)?.open()
}

/// Like [`open`], for a host that has more to set, such as an embedder.
pub fn builder(options: Request, surface: &str) -> Result<Builder> {
    Ok(Builder::from(options.read::<OpenOptions>()?).surface(surface))
}

/// Runs `work` and turns a panic into an `internal` error, so that no panic unwinds into a host.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::internal("the call panicked")))
}
