//! A peer's card: their stable facts and preferences.

use crate::engine::{Handle, Purpose, Scope};
use crate::model::{CONTRADICTION, DERIVED, FOUND, Filter, REFLECTION, Row};
use crate::recall;
use crate::recall::{Budget, Context, by_survival};
use crate::settings::catalog;
use crate::storage::{Reader, Record};
use crate::support::{Result, limits};
use crate::text::defused;

const MAX_ON_CARD: usize = 40;

/// Fragment types that describe the work rather than the person, or are short-lived.
const NOT_ON_CARD: [&str; 5] = [
    "todo",
    "session_summary",
    "tool_probability",
    "code",
    "review",
];

/// A peer's stable facts and preferences, within a token budget. Without a name, it is the default
/// user's.
pub fn peer_card(store: &Handle, peer: Option<&str>, budget: Option<usize>) -> Result<Context> {
    limits::at_least_one("budget", budget)?;
    store.state.flush_use();
    store.database().read(|reader| {
        let mut scope = store.scope_for(reader, &Filter::new(), true, Purpose::Context)?;
        if let Some(refusal) = scope.refusal.take() {
            return Ok(Context {
                warnings: vec![refusal],
                ..Context::default()
            });
        }
        let budget = budget
            .or(reader.config.of(&scope.main).count(catalog::RECALL_BUDGET))
            .unwrap_or(0);
        Ok(pack_card(
            store,
            reader,
            &scope,
            &store.named_viewer(reader, &scope.main, peer)?.required()?,
            budget,
        )?
        .0)
    })
}

/// Formats a peer's card within `budget` tokens. Also returns the rows that were taken.
pub fn pack_card(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    peer: &str,
    budget: usize,
) -> Result<(Context, Vec<Row>)> {
    let heading = format!("What is known of {}.", defused(peer));
    let rows: Vec<Row> = stable_records(store, reader, scope, peer)?
        .iter()
        .map(|record| record.row)
        .collect();
    let labels = store.freshness_labeler(&reader.config);
    let limit = Budget {
        tokens: budget,
        length: usize::MAX,
    };
    recall::pack(reader, &heading, &rows, &[], limit, &|fragment| {
        labels.apply(fragment)
    })
}

/// The fragments that belong on a peer's card, highest survival first.
pub fn stable_records(
    store: &Handle,
    reader: &Reader<'_>,
    scope: &Scope,
    peer: &str,
) -> Result<Vec<Record>> {
    let filter = Filter {
        hides_candidates: true,
        ..Filter::new().peer(peer)
    };
    let now = store.now();
    let mut records = Vec::new();
    let rows = by_survival(
        reader,
        scope,
        &scope.criteria(&reader.config, &filter, now)?,
        now,
    )?;
    for record in reader.known_records(&rows) {
        let record = record?;
        let fragment = &record.fragment;
        let is_stable = !NOT_ON_CARD.contains(&fragment.kind.as_str())
            && fragment.expires_at.is_none()
            && ![DERIVED, FOUND].contains(&fragment.source.surface.as_str());
        let is_contradiction = fragment.source.surface == REFLECTION
            && fragment.tags.iter().any(|tag| tag == CONTRADICTION);
        if fragment.pinned || (is_stable && !is_contradiction) {
            records.push(record);
        }
        if records.len() >= MAX_ON_CARD {
            break;
        }
    }
    Ok(records)
}
