//! Builds context for a prompt, on request.

use serde::Deserialize;

use crate::capture::{Asker, recall_for};
use crate::engine::{Handle, Purpose};
use crate::model::Filter;
use crate::recall::{Budget, Context, Quotation, Search, Strictness, by_survival};
use crate::settings::catalog;
use crate::support::{Result, limits};
use crate::text::tokens::estimate_tokens;
use crate::{capture, peers, recall};

/// A request for context to put in a prompt. A `&str` converts to one with that query.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContextRequest {
    /// What the context should be relevant to. Without a query or a vector, the fragments with the
    /// highest survival are taken, and no model is loaded.
    pub query: Option<String>,
    /// The query's embedding, used instead of embedding `query`. Its length must match the store's
    /// vectors.
    pub vector: Option<Vec<f32>>,
    /// The maximum size in tokens. By default the setting `recall.budget`, which is 2,000.
    pub budget: Option<usize>,
    /// `false` keeps what a query finds from counting as used.
    pub touch: Option<bool>,
    /// Whether to start with the card of the filter's peer, or of the default user. The card takes
    /// up to half of the budget.
    pub card: bool,
    /// Whether to add quotations from earlier conversations that match the query, below the
    /// fragments.
    pub conversations: bool,
    /// Which fragments to consider. By default those of the project and of `global`.
    #[cfg_attr(feature = "schema", schemars(extend("x-flatten" = true)))]
    pub filter: Filter,
}

impl ContextRequest {
    /// A request with no query and the default budget.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        some query: String, some vector: Vec<f32>, number budget: usize, some touch: bool,
        set card: bool, set conversations: bool, set filter: Filter,
    }
}

impl From<&str> for ContextRequest {
    fn from(query: &str) -> Self {
        Self::new().query(query)
    }
}

/// The fewest tokens that an item of context takes, which bounds how many hits a budget can hold.
const MIN_ITEM_TOKENS: usize = 30;

/// Builds context within a token budget: pinned fragments, then the most relevant ones.
pub fn build_context(store: &Handle, request: impl Into<ContextRequest>) -> Result<Context> {
    let _span = tracing::debug_span!("context").entered();
    let ContextRequest {
        query,
        vector,
        budget,
        touch,
        card,
        conversations,
        filter,
    } = request.into();
    limits::at_least_one("budget", budget)?;
    let mut search = Search {
        query: query.unwrap_or_default(),
        vector,
        filter,
        with_conversations: conversations,
        ..Search::default()
    };
    let has_query = !search.query.trim().is_empty() || search.vector.is_some();
    let mut warnings = Vec::new();
    let embedding = recall::embed_query(store, &search, &mut warnings)?;
    if conversations && has_query {
        capture::index_some_turns(store, &search.filter);
    }
    store.state.flush_use();
    let (context, used) = store.database().read(|reader| {
        let config = &reader.config;
        let now = store.now();
        let mut scope = store.scope_for(reader, &search.filter, true, Purpose::Context)?;
        if let Some(refusal) = scope.refusal.take() {
            warnings.push(refusal);
            return Ok(Default::default());
        }
        let settings = config.of(&scope.main);
        let budget = budget
            .or(settings.count(catalog::RECALL_BUDGET))
            .unwrap_or(0);
        let named = search
            .filter
            .for_peer
            .as_ref()
            .or(search.filter.peer.as_ref());
        scope.viewer = store.named_viewer(reader, &scope.main, named.map(String::as_str))?;
        if search.filter.peer.is_some() {
            search.filter.peer = scope.viewer.clone().into_peer();
        }
        let (card, on_card) = match card {
            true => peers::pack_card(
                store,
                reader,
                &scope,
                &scope.viewer.clone().required()?,
                budget / 2,
            )?,
            false => Default::default(),
        };
        let budget = budget.saturating_sub(if card.text.is_empty() {
            0
        } else {
            estimate_tokens(&card.text) + 1
        });
        search.filter.hides_candidates = !settings.flag(catalog::INJECT_CANDIDATES);
        search.limit = Some(budget / MIN_ITEM_TOKENS + 20);

        let baseline = Filter {
            pinned: search.filter.pinned.or(has_query.then_some(true)),
            ..search.filter.clone()
        };
        let wants_baseline = !has_query || baseline.pinned == Some(true);
        let mut rows = if wants_baseline {
            by_survival(
                reader,
                &scope,
                &scope.criteria(config, &baseline, now)?,
                now,
            )?
        } else {
            Vec::new()
        };

        let hits = if has_query {
            recall::rank_search(
                store,
                reader,
                &scope,
                &search,
                &embedding,
                Strictness::Injection,
                &mut warnings,
            )?
        } else {
            Vec::new()
        };
        rows.extend(
            hits.iter()
                .filter(|ranked| !ranked.hit.fragment.pinned)
                .map(|ranked| ranked.row),
        );
        rows.retain(|row| !on_card.contains(row));
        let (mut context, mut taken) = recall::pack_context(
            store,
            reader,
            &rows,
            &hits,
            Budget {
                tokens: budget,
                length: usize::MAX,
            },
        )?;
        if conversations && has_query {
            let fragments: Vec<_> = taken.iter().copied().zip(&context.fragments).collect();
            let asker = Asker {
                session: None,
                given: &[],
                fragments: &fragments,
            };
            let quotations =
                recall_for(store, reader, &scope, &search, &embedding, &asker)?.quotations;
            context.quote(
                quotations,
                Budget {
                    tokens: budget,
                    length: usize::MAX,
                },
            );
        }
        context.text = format!("{}\n{}", card.text, context.text).trim().to_owned();
        context.fragments.splice(..0, card.fragments);
        taken.extend(on_card);
        taken.retain(|row| hits.iter().any(|ranked| ranked.row == *row));
        Ok((context, taken))
    })?;
    if context.text.is_empty() {
        warnings.extend(store.enclosing_project_hint(&search.filter)?);
    }
    if touch != Some(false) {
        store.note_use(used);
        store.note_recall(
            context
                .quotations
                .iter()
                .flat_map(Quotation::turn_rows)
                .collect(),
        );
    }
    Ok(Context {
        warnings,
        ..context
    })
}
