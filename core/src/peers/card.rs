//! A peer's card: their stable facts and preferences.

use crate::engine::{Handle, Scope, needed_peer};
use crate::model::{CONTRADICTION, DERIVED, Filter, REFLECTION, Row};
use crate::recall::{Budget, Context, by_survival};
use crate::settings::catalog;
use crate::storage::Reader;
use crate::support::{Result, limits};
use crate::text::defused;
use crate::{engine, recall};

const MAX_ON_CARD: usize = 40;

/// These are about the work, or pass soon.
const NOT_ON_CARD: [&str; 5] = [
    "todo",
    "session_summary",
    "tool_probability",
    "code",
    "review",
];

/// A peer's stable facts and preferences, within a token budget. Without a name, it is the default user's.
pub fn peer_card(store: &Handle, peer: Option<&str>, budget: Option<usize>) -> Result<Context> {
    limits::at_least_one("budget", budget)?;
    store.state.flush_use();
    store.database().read(|reader| {
        let mut scope = store.scope(reader, &Filter::new(), true)?;
        if reader.config.is_excluded(&scope.main) {
            return Ok(Context {
                warnings: vec![engine::excluded()],
                ..Context::default()
            });
        }
        scope
            .projects
            .retain(|(_, name)| !reader.config.is_excluded(name));
        let budget = budget
            .or(reader.config.of(&scope.main).count(catalog::RECALL_BUDGET))
            .unwrap_or(0);
        Ok(pack_card(
            store,
            reader,
            &scope,
            &needed_peer(reader, &scope.main, peer)?,
            budget,
        )?
        .0)
    })
}

pub fn pack_card(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    peer: &str,
    budget: usize,
) -> Result<(Context, Vec<Row>)> {
    let heading = format!("What is known of {}.", defused(peer));
    let labels = store.labels(&reader.config);
    let room = Budget {
        tokens: budget,
        length: usize::MAX,
    };
    recall::pack(
        reader,
        &heading,
        &stable_rows(store, reader, scope, peer)?,
        room,
        &|fragment| labels.apply(fragment),
    )
}

/// By survival.
pub fn stable_rows(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    peer: &str,
) -> Result<Vec<Row>> {
    let filter = Filter {
        hides_candidates: true,
        ..Filter::new().peer(peer)
    };
    let now = store.now();
    let mut rows = Vec::new();
    for (_, row) in by_survival(
        reader,
        scope,
        &scope.criteria(&reader.config, &filter, now)?,
        now,
    )? {
        let fragment = reader.known_record(row)?.fragment;
        let is_stable = !NOT_ON_CARD.contains(&fragment.kind.as_str())
            && fragment.expires_at.is_none()
            && fragment.source.surface != DERIVED;
        let is_doubt = fragment.source.surface == REFLECTION
            && fragment.tags.iter().any(|tag| tag == CONTRADICTION);
        rows.extend((fragment.pinned || (is_stable && !is_doubt)).then_some(row));
        if rows.len() >= MAX_ON_CARD {
            break;
        }
    }
    Ok(rows)
}
