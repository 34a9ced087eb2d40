//! The engine's promises, held through its public API. One binary, so that it links once.

mod anchors;
mod backups;
mod bad_input;
mod capture;
mod concurrency;
mod conversations;
mod diffs;
mod downloads;
mod erasure;
#[cfg(unix)]
mod faults;
mod forgetting;
mod format_1;
mod hazards;
#[cfg(unix)]
mod kills;
mod models;
mod other_tools;
mod peers;
mod projects;
mod random_operations;
mod recall;
mod retros;
mod scenarios;
mod scrub;
mod settings;
#[cfg(target_os = "linux")]
mod soak;
mod support;
mod sync;
mod transcripts;
mod transfer;
mod verdicts;
mod writing;
