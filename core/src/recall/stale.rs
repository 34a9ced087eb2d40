//! Lists the fragments whose code has changed.

use super::list::list;
use crate::engine::Handle;
use crate::model::{Filter, Fragment, Freshness};
use crate::support::{Error, Result};

/// The project's anchored fragments, each with its `freshness`, worst first. Nothing is changed.
pub fn stale_fragments(store: &Handle) -> Result<Vec<Fragment>> {
    let config = store.current_config()?;
    if store
        .root_for(&config, &store.project_name(&config, None)?)
        .is_none()
    {
        return Err(Error::invalid(
            "there is no code to compare with; run this in the project's checkout, or give its \
             root",
        ));
    }
    let labels = store.freshness_labeler(&config).thorough();
    let mut anchored = Vec::new();
    for fragment in list(store, Filter::new())? {
        let mut fragment = fragment?;
        store.watch.check()?;
        labels.apply(&mut fragment);
        if fragment.freshness.is_some() {
            anchored.push(fragment);
        }
    }
    anchored.sort_by_key(|fragment| {
        std::cmp::Reverse(fragment.freshness.unwrap_or(Freshness::Fresh) as u8)
    });
    Ok(anchored)
}
