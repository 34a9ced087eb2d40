//! What every storage back end must do, tested through the public API.

mod anchors;
mod bad_input;
mod capture;
mod conversations;
mod deletion_reach;
mod diffs;
mod downloads;
mod forgetting;
mod isolation;
mod models;
mod operation_table;
mod other_tools;
mod peers;
mod projects;
mod random_operations;
mod recall;
mod retros;
mod scenarios;
mod scrub;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod topics;
mod transcripts;
mod transfer;
mod verdicts;
mod writing;
