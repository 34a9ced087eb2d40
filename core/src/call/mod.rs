//! Every operation by name, with its arguments as one JSON object. The bindings are built on this,
//! so they share their argument names, defaults and errors. Rust programs use [`MemoryStore`] directly.

mod operations;
mod request;
mod streams;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use self::operations::{Reply, run};
pub use self::request::Request;
pub use self::streams::{Feed, Pages, Staged};
use crate::admin::OpenOptions;
use crate::api::{Builder, MemoryStore};
use crate::support::{Error, Result};
pub use crate::support::{from_json, harmless, lenient_object, to_text};

/// Opens a store from the fields of [`OpenOptions`]. `surface` names the host, for each fragment's `source`.
pub fn open(options: Request, surface: &str) -> Result<MemoryStore> {
    Builder::from(options.read::<OpenOptions>()?)
        .surface(surface)
        .open()
}

/// Turns a panic into an `internal` error, so that none reaches a host.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::internal("the call panicked")))
}
