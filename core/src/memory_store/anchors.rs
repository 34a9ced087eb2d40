//! Which working tree a call reads, and the report on stale fragments.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::MemoryStore;
use crate::anchor::{self, Tree};
use crate::project::Derived;
use crate::settings::Config;
use crate::{Error, Filter, Fragment, Freshness, GLOBAL, Result, checkout_of, paths};

/// The checkout that a store was opened in, looked up when a call first needs it.
pub(super) struct Surroundings {
    directory: Option<PathBuf>,
    /// The project that the store was opened for.
    project: Option<String>,
    /// Its root, and the project that it stands for.
    checkout: OnceLock<Option<(PathBuf, Derived)>>,
}

impl Surroundings {
    pub fn new(directory: Option<&Path>, project: Option<String>) -> Self {
        Self {
            directory: std::path::absolute(directory.unwrap_or(".".as_ref())).ok(),
            project,
            checkout: OnceLock::new(),
        }
    }

    pub fn directory(&self) -> Result<PathBuf> {
        let directory = self.directory.as_ref().and_then(|directory| directory.canonicalize().ok());
        directory
            .ok_or_else(|| Error::invalid("the folder that the store was opened in is gone; open it with a directory"))
    }

    /// A bot that runs in its own repository must not take that for the one that it reviews.
    fn root_for(&self, config: &Config, project: &str) -> Option<&Path> {
        let find = || {
            let root = checkout_of(&self.directory.as_ref()?.canonicalize().ok()?)?;
            Derived::from_path(&root).ok().map(|derived| (root, derived))
        };
        let (root, derived) = self.checkout.get_or_init(find).as_ref()?;
        let is_another_repository = derived.former_name.is_some() && project.contains('/');
        let is_opened_for = self.project.as_deref().is_some_and(|opened| config.canonical(opened) == project);
        (config.canonical(&derived.name) == project || (is_opened_for && !is_another_repository)).then_some(root)
    }
}

/// Labels the fragments of one call.
pub(super) struct Labels<'a> {
    store: &'a MemoryStore,
    config: &'a Config,
    is_thorough: bool,
    tree: std::cell::OnceCell<Tree>,
}

impl Labels<'_> {
    pub fn apply(&self, fragment: &mut Fragment) {
        let is_anchored = fragment.files.iter().any(|file| file.fingerprint.is_some());
        if let Some(root) = is_anchored.then(|| self.store.root_for(self.config, &fragment.project)).flatten() {
            anchor::label(fragment, self.tree.get_or_init(|| Tree::new(root, self.is_thorough)));
        }
    }
}

impl MemoryStore {
    /// A handle that reads the code which fragments are about from this folder, and not from the checkout that it was opened in.
    pub fn with_root(&self, root: impl AsRef<Path>) -> Result<Self> {
        let root = paths::expand_home(root.as_ref());
        match root.canonicalize() {
            Ok(real) if real.is_dir() => Ok(Self { root: Some(real.into()), ..self.clone() }),
            _ => {
                Err(Error::invalid(format!("the root {} is not a folder; name the top of a checkout", root.display())))
            }
        }
    }

    /// The project's anchored fragments, each with its `freshness`, worst first. Nothing is changed.
    ///
    /// To vouch for one again, [`confirm`](Self::confirm) it or edit it.
    pub fn stale(&self) -> Result<Vec<Fragment>> {
        let config = self.current_config()?;
        if self.root_for(&config, &self.project_name(&config, None)?).is_none() {
            return Err(Error::invalid(
                "there is no code to compare with; run this in the project's checkout, or give its root",
            ));
        }
        let (labels, mut anchored) = (Labels { is_thorough: true, ..self.labels(&config) }, Vec::new());
        for fragment in self.list(Filter::new())? {
            let mut fragment = fragment?;
            self.watch.check()?;
            labels.apply(&mut fragment);
            anchored.extend(fragment.freshness.is_some().then_some(fragment));
        }
        anchored.sort_by_key(|fragment| std::cmp::Reverse(fragment.freshness.unwrap_or(Freshness::Fresh) as u8));
        Ok(anchored)
    }

    pub(super) fn root_for(&self, config: &Config, project: &str) -> Option<&Path> {
        let named = self.root.as_deref().filter(|_| self.project().is_none_or(|own| config.canonical(own) == project));
        named.or_else(|| self.shared.surroundings.root_for(config, project)).filter(|_| project != GLOBAL)
    }

    pub(super) fn tree_for(&self, config: &Config, project: &str) -> Option<Tree> {
        self.root_for(config, project).map(|root| Tree::new(root, true))
    }

    pub(super) fn labels<'a>(&'a self, config: &'a Config) -> Labels<'a> {
        Labels { store: self, config, is_thorough: false, tree: std::cell::OnceCell::new() }
    }

    /// The fragment with its anchors set to the code as it is now, following the code that has moved.
    pub(super) fn reanchored(&self, fragment: &Fragment, config: &Config) -> Fragment {
        let mut fragment = fragment.clone();
        if let Some(tree) = fragment
            .files
            .iter()
            .any(|file| file.fingerprint.is_some())
            .then(|| self.tree_for(config, &fragment.project))
            .flatten()
        {
            anchor::label(&mut fragment, &tree);
            for file in fragment.files.iter_mut().filter(|file| file.freshness.is_some()) {
                let place = file.moved_to.as_deref().map_or(file.clone(), Into::into);
                *file = crate::FileRef {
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
