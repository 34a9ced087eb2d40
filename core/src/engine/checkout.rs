//! Chooses the working tree that a call reads, and labels fragments with their freshness.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::exclusion::{Purpose, permits};
use super::handle::Handle;
use crate::anchor;
use crate::anchor::Tree;
use crate::model::{FileRef, Filter, Fragment};
use crate::project::{DerivedName, GLOBAL, checkout_of};
use crate::settings::Config;
use crate::support::{Error, Result, Warning, paths};

/// The checkout that a store was opened in, looked up when a call first needs it.
pub struct Checkout {
    directory: Option<PathBuf>,
    /// The project that the store was opened for.
    project: Option<String>,
    /// The checkout's root, and the project derived from it.
    checkout: OnceLock<Option<(PathBuf, DerivedName)>>,
    /// The project of the checkout that contains this one, if any.
    enclosing: OnceLock<Option<String>>,
}

impl Checkout {
    pub fn new(directory: Option<&Path>, project: Option<String>) -> Self {
        Self {
            directory: std::path::absolute(directory.unwrap_or(".".as_ref())).ok(),
            project,
            checkout: OnceLock::new(),
            enclosing: OnceLock::new(),
        }
    }

    pub fn directory(&self) -> Result<PathBuf> {
        let directory = self
            .directory
            .as_ref()
            .and_then(|directory| directory.canonicalize().ok());
        directory.ok_or_else(|| {
            Error::invalid(
                "the folder that the store was opened in is gone; open it with a directory",
            )
        })
    }

    /// The checkout's root, if it holds the code of `project`. A bot that runs in its own
    /// repository must not mistake that for the one that it reviews.
    fn root_for(&self, config: &Config, project: &str) -> Option<&Path> {
        let find = || {
            let root = checkout_of(&self.directory.as_ref()?.canonicalize().ok()?)?;
            DerivedName::from_path(&root)
                .ok()
                .map(|derived| (root, derived))
        };
        let (root, derived) = self.checkout.get_or_init(find).as_ref()?;
        let is_another_repository = derived.former_name.is_some() && project.contains('/');
        let is_opened_for = self
            .project
            .as_deref()
            .is_some_and(|opened| config.canonical(opened) == project);
        (config.canonical(&derived.name) == project || (is_opened_for && !is_another_repository))
            .then_some(root)
    }
}

/// Sets the freshness of the fragments that one call returns. It opens the working tree on first
/// use.
pub struct FreshnessLabeler<'a> {
    store: &'a Handle,
    config: &'a Config,
    is_thorough: bool,
    tree: std::cell::OnceCell<Tree>,
}

impl FreshnessLabeler<'_> {
    /// Also searches other files for code that has moved.
    pub fn thorough(self) -> Self {
        Self {
            is_thorough: true,
            ..self
        }
    }

    pub fn apply(&self, fragment: &mut Fragment) {
        let is_anchored = fragment.files.iter().any(|file| file.fingerprint.is_some());
        if let Some(root) = is_anchored
            .then(|| self.store.root_for(self.config, &fragment.project))
            .flatten()
        {
            anchor::label(
                fragment,
                self.tree.get_or_init(|| Tree::new(root, self.is_thorough)),
            );
        }
    }
}

impl Handle {
    /// A handle that reads the project's code from `root`, instead of from the checkout that the
    /// store was opened in.
    pub fn with_root(&self, root: impl AsRef<Path>) -> Result<Self> {
        let root = paths::expand_home(root.as_ref());
        match root.canonicalize() {
            Ok(real) if real.is_dir() => Ok(Self {
                root: Some(real.into()),
                ..self.clone()
            }),
            _ => Err(Error::invalid(format!(
                "the root {} is not a folder; name the top of a checkout",
                root.display()
            ))),
        }
    }

    /// The folder that holds the code of `project`: the handle's explicit root, else its checkout.
    /// `global` has none.
    pub fn root_for(&self, config: &Config, project: &str) -> Option<&Path> {
        let named = self.root.as_deref().filter(|_| {
            self.project()
                .is_none_or(|own| config.canonical(own) == project)
        });
        named
            .or_else(|| self.state.checkout.root_for(config, project))
            .filter(|_| project != GLOBAL)
    }

    /// A warning that names the enclosing project, for a call that found nothing inside a submodule
    /// or a nested checkout.
    ///
    /// That project is not searched, because it may be someone else's.
    pub fn enclosing_project_hint(&self, filter: &Filter) -> Result<Option<Warning>> {
        let is_chosen = self.is_scoped
            || self.state.has_named_project
            || filter.project.is_some()
            || filter.projects.is_some()
            || filter.all_projects;
        if is_chosen || self.confinement.project.is_some() {
            return Ok(None);
        }
        let checkout = &self.state.checkout;
        let Some(enclosing) = checkout
            .enclosing
            .get_or_init(|| DerivedName::enclosing(&checkout.directory().ok()?))
        else {
            return Ok(None);
        };
        self.database().read(|reader| {
            let name = reader.config.canonical(enclosing);
            let is_other = name != self.project_name(&reader.config, None)?
                && permits(&reader.config, name, Purpose::Context);
            let Some(project) = reader.project_id(name)?.filter(|_| is_other) else {
                return Ok(None);
            };
            let message = format!(
                "this folder is a project of its own inside {name}, whose memories were not \
                 searched; name that project to search them"
            );
            Ok((reader.fragment_count(project)? > 0)
                .then(|| Warning::new("enclosing_project", message)))
        })
    }

    /// The project's working tree, set to search other files for code that has moved.
    pub fn tree_for(&self, config: &Config, project: &str) -> Option<Tree> {
        self.root_for(config, project)
            .map(|root| Tree::new(root, true))
    }

    /// A labeler of freshness for one call.
    pub fn freshness_labeler<'a>(&'a self, config: &'a Config) -> FreshnessLabeler<'a> {
        FreshnessLabeler {
            store: self,
            config,
            is_thorough: false,
            tree: std::cell::OnceCell::new(),
        }
    }

    /// The fragment with its anchors renewed to match the current code, following code that has
    /// moved.
    pub fn reanchored(&self, fragment: &Fragment, config: &Config) -> Fragment {
        let mut fragment = fragment.clone();
        if let Some(tree) = fragment
            .files
            .iter()
            .any(|file| file.fingerprint.is_some())
            .then(|| self.tree_for(config, &fragment.project))
            .flatten()
        {
            anchor::label(&mut fragment, &tree);
            for file in fragment
                .files
                .iter_mut()
                .filter(|file| file.freshness.is_some())
            {
                let place = file.moved_to.as_deref().map_or(file.clone(), Into::into);
                *file = FileRef {
                    fingerprint: anchor::fingerprint(&place, &tree),
                    freshness: None,
                    moved_to: None,
                    ..place
                };
            }
            fragment.freshness = None;
        }
        fragment
    }
}
