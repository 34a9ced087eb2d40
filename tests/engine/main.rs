//! The engine's promises, held through its public API. One binary, so that it links once.

mod anchors;
mod bad_input;
mod capture;
mod concurrency;
mod conversations;
mod diffs;
mod downloads;
mod erasure;
mod forgetting;
mod hazards;
mod models;
mod projects;
mod random_operations;
mod recall;
mod scenarios;
mod settings;
mod support;
mod transcripts;
mod transfer;
mod verdicts;
mod writing;
