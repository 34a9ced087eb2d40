//! Store maintenance: opening, health checks, settings, models, projects, backup and scrub.

mod backup;
mod check;
mod config;
mod models;
mod open;
mod projects;
mod recover;
mod renames;
mod scrub;
mod server;
mod stats;

pub(crate) use self::backup::backup;
pub(crate) use self::check::check_store;
pub use self::check::{Health, HealthCheck};
pub(crate) use self::config::{
    apply_config_text, config_text, get_config, list_settings, set_config, unset_config,
};
pub use self::models::{ModelInfo, Reindexed};
pub(crate) use self::models::{embed_each, model_info, rebuild_index, reindex, set_model, warm_up};
pub use self::open::OpenOptions;
pub(crate) use self::open::{open_store, open_target};
pub use self::projects::ProjectInfo;
pub(crate) use self::projects::{
    exclude_project, include_project, list_projects, merge_into, unalias_project,
};
pub use self::recover::{Recovered, recover};
pub(crate) use self::scrub::scrub;
pub use self::scrub::{Scrub, Scrubbed};
pub use self::server::{Grant, Upgraded};
pub(crate) use self::server::{grant, list_grants, revoke, upgrade};
pub use self::stats::Stats;
pub(crate) use self::stats::count_store;
