//! Decides what excluding a project prevents. No other module decides this.
//!
//! It stops capture (imported conversations included), context, and the syncing of text. It also
//! stops every call on a `for_agent` handle, which the MCP server uses, except for finding what to
//! forget and deleting it.
//!
//! Any other handle, a person's or a bot's, can still add, search, list, edit, export and import
//! fragments. Callers state their [`Purpose`]; `Handle::scope` does so for an agent's handle.

use crate::project::DerivedName;
use crate::settings::{Config, EVERY_PROJECT, catalog};
use crate::support::Warning;

/// What a call uses a project for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To store its conversations. The setting `capture.mode` can stop this too.
    Capture,
    /// To put its text into a prompt, an answer or a retrospective, or to show it to an LLM.
    Context,
    /// To file its conversations or another tool's records under a different project's name.
    Refile,
    /// To send its text to a sync target, or take text from one.
    Sync,
    /// To let an agent read or write it through a tool.
    AgentTool,
    /// To search it for what to forget, delete from it, or pass a deletion on. Nothing stops this.
    Deletion,
}

/// Whether the project is excluded. Excluding `github.com/acme` or `/srv/clients` also excludes
/// every name below it.
pub fn is_excluded(config: &Config, project: &str) -> bool {
    let covers = |excluded: &String| {
        let rest = project.strip_prefix(config.canonical(excluded).trim_end_matches(['/', '\\']));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
    };
    config
        .of(EVERY_PROJECT)
        .texts(catalog::EXCLUDE)
        .iter()
        .any(covers)
}

/// Whether the project may be used for this purpose.
pub fn permits(config: &Config, project: &str, purpose: Purpose) -> bool {
    refusal(config, project, purpose).is_none()
}

/// Why the project may not be used for this purpose, if it may not.
pub fn refusal(config: &Config, project: &str, purpose: Purpose) -> Option<Warning> {
    const REMEDY: &str = "run `include_project()` to end that";
    if is_excluded(config, project) {
        let message = match purpose {
            Purpose::Capture | Purpose::Refile => {
                format!("{project} is excluded, so nothing of it was captured; {REMEDY}")
            }
            Purpose::Context => {
                format!("this project is excluded, so it gets no context; {REMEDY}")
            }
            Purpose::Sync => {
                format!("{project} is excluded, so only its deletions are synced; {REMEDY}")
            }
            Purpose::AgentTool => {
                "the user has excluded this project from memory; go on without it".to_owned()
            }
            Purpose::Deletion => return None,
        };
        return Some(Warning::new("project_excluded", message));
    }
    let is_capture_off =
        purpose == Purpose::Capture && config.of(project).is(catalog::CAPTURE_MODE, "off");
    is_capture_off.then(|| {
        Warning::new(
            "capture_off",
            format!(
                "nothing of {project} was captured; run `set_config(capture.mode, auto)` to \
                 change that"
            ),
        )
    })
}

/// The name of a folder's project. If one of its earlier names is excluded, that name is used
/// instead, so that the exclusion holds.
pub fn derived_name(config: &Config, derived: DerivedName) -> String {
    let is_own_excluded = is_excluded(config, config.canonical(&derived.name));
    let excluded = derived
        .earlier_names()
        .find(|name| !is_own_excluded && is_excluded(config, config.canonical(name)));
    excluded.unwrap_or(&derived.name).clone()
}
