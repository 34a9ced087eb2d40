//! What is particular to a SQLite file: locks, the WAL, kills, erasure and released formats.

mod backups;
mod concurrency;
mod erasure;
#[cfg(unix)]
mod faults;
mod format_1;
mod format_2;
mod hazards;
#[cfg(unix)]
mod kills;
mod leftovers;
mod recovery;
mod sample;
#[cfg(target_os = "linux")]
mod soak;
#[path = "../support/mod.rs"]
mod support;
