//! Finds the project that an agent means.

use std::path::Path;

use memcore::{Error, ErrorKind, GLOBAL, MemoryStore, Result};

/// The store in the project that `given` stands for: a name, its last parts, a git URL or a folder's
/// absolute path. Also returns whether that is a name of which the store knows nothing.
pub fn resolve(store: &MemoryStore, given: &str, is_confined: bool) -> Result<(MemoryStore, bool)> {
    let is_place = given.contains("://")
        || given.starts_with("git@")
        || given.starts_with('~')
        || Path::new(given).is_absolute();
    if let Some(name) = is_place.then(|| memcore::project_id(given).ok()).flatten() {
        let scoped = store.scoped(&name)?;
        let root = Some(Path::new(given))
            .filter(|place| place.is_absolute())
            .and_then(memcore::checkout_of);
        return Ok((
            root.map_or(Ok(scoped.clone()), |root| scoped.with_root(root))?,
            false,
        ));
    }
    let known = if is_confined {
        Vec::new()
    } else {
        store.projects()?
    };
    let own = store.project().into_iter().chain([GLOBAL]);
    let is_exact = own.clone().any(|name| name == given)
        || known.iter().any(|project| {
            project.name == given || project.aliases.iter().any(|alias| alias == given)
        });
    if is_exact {
        return Ok((store.scoped(given)?, false));
    }
    let ending = format!("/{}", given.trim_matches('/').to_lowercase());
    let usable = known
        .iter()
        .filter(|project| !project.excluded)
        .map(|project| project.name.as_str());
    let mut fitting: Vec<&str> = own
        .chain(usable)
        .filter(|name| format!("/{}", name.replace('\\', "/").to_lowercase()).ends_with(&ending))
        .collect();
    fitting.sort_unstable();
    fitting.dedup();
    match fitting[..] {
        [] => Ok((store.scoped(given)?, true)),
        [only] => Ok((store.scoped(only)?, false)),
        _ => Err(Error::new(
            ErrorKind::InvalidInput,
            format!(
                "{given} could be {}; pass one of those",
                fitting.join(" or ")
            ),
        )),
    }
}
