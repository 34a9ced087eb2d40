//! Moving a store, and managing one on a PostgreSQL server.

use std::path::Path;

use super::MemoryStore;
use crate::admin::{Grant, Upgraded};
use crate::support::Result;
use crate::write::{OnConflict, Report};
use crate::{admin, transfer};

impl MemoryStore {
    /// Copies the whole store to `target`, which is a file or a `postgres://` URL. A missing target
    /// is created with this store's model. Vectors are copied, and nothing is embedded.
    ///
    /// Others can keep writing meanwhile. If the call is interrupted, calling it again adds the rest.
    /// What the target already holds stays: a fragment that it has with other values is listed among
    /// the report's errors, unless `on_conflict` says otherwise.
    ///
    /// # Errors
    ///
    /// `model` if the target has another model, and `invalid_input` if it is this store.
    pub fn copy_to(
        &self,
        target: impl AsRef<Path>,
        on_conflict: Option<OnConflict>,
    ) -> Result<Report> {
        let target = admin::open_target(&self.0, target.as_ref())?;
        transfer::copy_store(&self.0, &target, on_conflict)
    }

    /// Brings a server's tables and index to this version of memcore. Opening never does that,
    /// since other hosts may run an older one. A file is upgraded when it is opened.
    pub fn upgrade(&self) -> Result<Upgraded> {
        admin::upgrade(&self.0)
    }

    /// Lets a database role use the handle's project, or with `all_projects` every project, and
    /// returns all of that role's grants. Row-level security keeps it from the other projects.
    ///
    /// # Errors
    ///
    /// - `not_found`: the server has no such role.
    /// - `invalid_input`: the store is a file, or nothing can limit the role, as with a superuser.
    /// - `io`: this connection's role does not own the store.
    pub fn grant(&self, role: &str, read_only: bool, all_projects: bool) -> Result<Vec<Grant>> {
        admin::grant(&self.0, role, read_only, all_projects)
    }

    /// Takes a project from a database role, or with `None` all of them, and returns the grants that
    /// it still has.
    ///
    /// # Errors
    ///
    /// As for [`grant`](Self::grant), and `conflict` if the role has the project only through a grant
    /// of every project.
    pub fn revoke(&self, role: &str, project: Option<&str>) -> Result<Vec<Grant>> {
        admin::revoke(&self.0, role, project)
    }

    /// Lists the grants of every role or, for a role that does not own the store, its own.
    ///
    /// # Errors
    ///
    /// `invalid_input` if the store is a file.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        admin::list_grants(&self.0)
    }
}
