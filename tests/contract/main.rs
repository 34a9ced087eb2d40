//! What every storage back end must do, tested through the public API.

mod anchors;
mod bad_input;
mod calibration;
mod capture;
mod conversations;
mod deletion_reach;
mod diffs;
mod downloads;
mod embedder;
mod forgetting;
mod isolation;
mod model_folders;
mod models;
mod operation_table;
mod other_tools;
mod passages;
mod peers;
mod periods;
mod projects;
mod random_operations;
mod recall;
mod retros;
mod scenarios;
mod scrub;
mod settings;
mod stemming;
#[path = "../support/mod.rs"]
mod support;
mod sync;
mod tiny_models;
mod topics;
mod transcripts;
mod transfer;
mod verdicts;
mod writing;
