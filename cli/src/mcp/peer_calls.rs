//! The tools for peers, retrospectives and sync.

use memcore::call::from_json;
use memcore::{Ask, Level, MemoryStore, Result, Retro, SyncRequest, When};
use serde::Deserialize;
use serde_json::Value;

use super::calls::{MAX_TOKENS, NoArguments, listing, with_warnings};
use crate::render::describe_sync;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PeerArguments {
    peer: Option<String>,
    budget: Option<usize>,
}

/// The arguments of `memory_retro`. An agent may not choose an output folder or cover other
/// projects.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Period {
    period: Option<Level>,
    date: Option<When>,
}

pub fn run(store: &MemoryStore, tool: &str, arguments: Value) -> Result<String> {
    match tool {
        "peer_card" => {
            let PeerArguments { peer, budget } = from_json(arguments)?;
            let card =
                store.peer_card(peer.as_deref(), budget.map(|budget| budget.min(MAX_TOKENS)))?;
            Ok(with_warnings(
                if card.text.is_empty() {
                    "Nothing lasting is known of this peer.".to_owned()
                } else {
                    card.text
                },
                &card.warnings,
            ))
        }
        "peer_ask" => store
            .ask(from_json::<Ask>(arguments)?)
            .map(|answer| with_warnings(answer.text, &answer.warnings)),
        "peer_reflect" => {
            let reflection = store.reflect(
                from_json::<PeerArguments>(arguments)?.peer.as_deref(),
                false,
            )?;
            let found = [reflection.conclusions, reflection.contradictions].concat();
            Ok(with_warnings(
                if found.is_empty() {
                    "Nothing new.".to_owned()
                } else {
                    listing(store, &found)
                },
                &reflection.warnings,
            ))
        }
        "memory_retro" => {
            let Period { period, date } = from_json(arguments)?;
            let mut request = Retro::default();
            request.period = period;
            request.date = date;
            store
                .retro(request)
                .map(|retro| with_warnings(retro.markdown, &retro.warnings))
        }
        // `memory_sync` uses only the target that the user has set, because an agent must not
        // choose where memories go.
        _ => {
            from_json::<NoArguments>(arguments)?;
            store
                .sync(SyncRequest::default())
                .map(|synced| with_warnings(describe_sync(&synced), &synced.warnings))
        }
    }
}
