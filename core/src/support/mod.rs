//! Plumbing that knows nothing of memories: errors, time, paths, limits, locks and JSON.

#[macro_use]
mod macros;

mod atomic_write;
mod clock;
mod decoding;
mod error;
mod file_lock;
pub(crate) mod fork;
#[cfg(feature = "http")]
pub(crate) mod http;
mod json;
pub mod limits;
pub(crate) mod paths;
mod random;
mod regex;
pub(crate) mod server_url;
mod simd;
mod watch;

#[cfg(feature = "models")]
pub(crate) use self::atomic_write::sync_file;
pub(crate) use self::atomic_write::write_atomically;
pub use self::atomic_write::write_bytes_atomically;
pub use self::clock::{Clock, ManualClock, SystemClock, Timestamp, When};
pub(crate) use self::decoding::text_of_file;
pub use self::decoding::{decode_code, decode_text};
pub(crate) use self::error::quoted;
pub use self::error::{Error, ErrorKind, Result, Warning};
pub(crate) use self::file_lock::FileLock;
pub use self::json::{from_json, harmless, lenient_object, to_text};
pub(crate) use self::random::random_bits;
pub(crate) use self::regex::builtin_regex;
pub use self::server_url::{is_server_url, without_password};
pub(crate) use self::simd::{ROUNDER, integer_dot, sum_pairs, with_simd};
pub(crate) use self::watch::Watch;
pub use self::watch::{Progress, Stage};
