//! `sync`: exchanges memories with a folder or a git remote.

use super::Invocation;
use crate::console::{Outcome, invalid};
use crate::render::{count, describe_sync};

#[derive(clap::Args)]
pub struct Sync {
    /// A folder, or a git remote: a URL or a bare repository [default: the setting sync.target]
    target: Option<String>,
    /// Also push and pull the turns of conversations
    #[arg(long)]
    turns: bool,
    /// Take what the target has, and write nothing to it
    #[arg(long)]
    pull_only: bool,
    /// Allow a remote that anyone can read
    #[arg(long)]
    allow_public: bool,
    /// Sync every project that is not excluded; this is the default unless a project is named
    #[arg(long)]
    all_projects: bool,
}

impl Sync {
    pub fn run(self, call: &Invocation<'_>) -> Outcome {
        let store = call.create()?;
        let mut request = memcore::SyncRequest::default()
            .turns(self.turns)
            .pull_only(self.pull_only)
            .allow_public(self.allow_public);
        request.target = self.target;
        request.projects = store
            .project()
            .filter(|_| call.has_named_project() && !self.all_projects)
            .map(|project| vec![project.to_owned()]);
        let synced = store.sync(request)?;
        call.console.warn_all(&synced.warnings);
        if synced.new_target
            && synced
                .warnings
                .iter()
                .all(|warning| warning.code != "new_target")
        {
            call.console
                .note("Nothing had been synced there, so a new target was made.");
        }
        call.console.show(&synced, describe_sync)?;
        match synced.failed {
            0 => Ok(()),
            failed => Err(invalid(format!(
                "{} could not be taken in, and the rest is synced; correct or remove them",
                count(failed, "file")
            ))),
        }
    }
}
