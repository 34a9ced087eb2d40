//! Runs the MCP tools: passes each one's arguments to the library, and formats the result as a few
//! lines that cite ids and dates.

use memcore::call::from_json;
use memcore::{
    ContextRequest, ConversationSearch, Edit, Error, ErrorKind, Filter, Fragment, List,
    MemoryStore, NewFragment, Result, Search, TurnSearch, Warning, citation, defused,
};
use serde::Deserialize;
use serde_json::Value;

use crate::render::cut;

/// The most hits in one result. This and the next two limits keep a result under the 25,000 tokens
/// that Claude Code accepts.
pub const MAX_HITS: usize = 30;
const DEFAULT_LISTED: usize = 15;
const MAX_EACH_SIDE: usize = 10;
/// The display width at which a listed memory is truncated.
pub const LISTED_COLUMNS: usize = 810;
/// The largest budget that a call may ask for.
pub const MAX_TOKENS: usize = 20_000;

pub fn run(store: &MemoryStore, tool: &str, mut arguments: Value) -> Result<String> {
    let store = &store.for_agent();
    let mut take = |name: &str| {
        arguments
            .as_object_mut()
            .and_then(|fields| fields.shift_remove(name))
            .unwrap_or_default()
    };
    let capped = |limit: Option<usize>| limit.map(|limit| limit.min(MAX_HITS));
    match tool {
        _ if tool.starts_with("review_") => super::review_calls::run(store, tool, arguments),
        "peer_card" | "peer_ask" | "peer_reflect" | "memory_retro" | "memory_sync" => {
            super::peer_calls::run(store, tool, arguments)
        }
        "memory_store" => remember(store, from_json(arguments)?),
        "memory_search" => {
            let mut search = Search::new(required_text(take("query"), "query")?);
            search.limit = capped(from_json(take("limit"))?);
            search.filter = from_json(arguments)?;
            let found = store.search(search)?;
            let fragments: Vec<_> = found.hits.iter().map(crate::render::shown).collect();
            Ok(with_warnings(listing(store, &fragments), &found.warnings))
        }
        "memory_list" => {
            let limit = capped(from_json(take("limit"))?).unwrap_or(DEFAULT_LISTED);
            let filter: Filter = from_json(arguments)?;
            let fragments = store
                .list(List::from(filter.clone()).limit(limit))?
                .collect::<Result<Vec<_>>>()?;
            let more = store.count(&filter)?.saturating_sub(fragments.len() as u64);
            Ok(listing(store, &fragments)
                + &if more > 0 {
                    format!("\n{more} more are older.")
                } else {
                    String::new()
                })
        }
        "conversation_read" => {
            let id = required_text(take("turn"), "turn")?;
            let each_side = from_json::<Option<usize>>(take("each_side"))?
                .unwrap_or(2)
                .min(MAX_EACH_SIDE);
            from_json::<NoArguments>(arguments)?;
            let turns = store.turns_around(id.trim(), each_side)?;
            let line = |turn: &memcore::Turn| {
                format!(
                    "- [turn {}, {}, {}] {}",
                    turn.id,
                    turn.role,
                    turn.at.local_date(),
                    defused(&cut(turn.text.clone(), MAX_TOKENS / turns.len()))
                )
            };
            Ok(turns.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        "memory_get" => {
            let id = required_text(take("id"), "id")?;
            from_json::<NoArguments>(arguments)?;
            describe(store, &store.get(&id)?)
        }
        "memory_update" => {
            let edited = store.update(
                &required_text(take("id"), "id")?,
                from_json::<Edit>(arguments)?,
            )?;
            Ok(with_warnings(
                format!(
                    "Now at revision {}:\n{}",
                    edited.revision,
                    list_item(store, &edited)
                ),
                &edited.warnings,
            ))
        }
        "memory_forget" => forget(store, from_json(arguments)?),
        "memory_context" => {
            let mut request = ContextRequest::new();
            request.query = from_json(take("query"))?;
            request.budget =
                from_json::<Option<usize>>(take("budget"))?.map(|budget| budget.min(MAX_TOKENS));
            request.filter.for_peer = from_json(take("for_peer"))?;
            request.card = from_json::<Option<bool>>(take("card"))?.unwrap_or(false);
            from_json::<NoArguments>(arguments)?;
            let context = store.context(request)?;
            let text = match context.omitted {
                0 if context.text.is_empty() => listing(store, &[]),
                more if context.text.is_empty() => format!("{more} did not fit the budget."),
                _ => context.text,
            };
            Ok(with_warnings(text, &context.warnings))
        }
        "conversation_search" => {
            let mut search = ConversationSearch::new(required_text(take("query"), "query")?);
            search.limit = capped(from_json(take("limit"))?);
            from_json::<NoArguments>(arguments)?;
            let found = store.search_conversations(search)?;
            let text = match found
                .hits
                .iter()
                .map(|hit| format!("{} [turn {}]\n", hit.line().trim_end(), hit.turn))
                .collect::<String>()
                .trim_end()
            {
                "" => format!("No conversation in {} is about that.", project(store)),
                lines => lines.to_owned(),
            };
            Ok(with_warnings(text, &found.warnings))
        }
        // `session_search`. The server has already rejected unknown tools.
        _ => {
            let mut search = TurnSearch::new(required_text(take("query"), "query")?);
            search.limit = capped(from_json(take("limit"))?);
            search.session = from_json(take("session"))?;

            from_json::<NoArguments>(arguments)?;
            let line = |hit: &memcore::TurnHit| {
                let turn = &hit.turn;
                format!(
                    "- [turn {}, session {}, {}, {}] {}",
                    turn.id,
                    defused(&turn.session),
                    turn.role,
                    turn.at.local_date(),
                    defused(&hit.excerpt)
                )
            };
            let lines: Vec<_> = store.search_turns(search)?.iter().map(line).collect();
            Ok(if lines.is_empty() {
                format!("No turn in {} holds those words.", project(store))
            } else {
                lines.join("\n")
            })
        }
    }
}

/// Deserializing into this type rejects any arguments that are left over.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

fn required_text(value: Value, name: &str) -> Result<String> {
    value.as_str().map(str::to_owned).ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("{name} is missing or is not text; pass it"),
        )
    })
}

fn project(store: &MemoryStore) -> &str {
    store.project().unwrap_or_default()
}

fn list_item(store: &MemoryStore, fragment: &Fragment) -> String {
    let is_global = fragment.project == memcore::GLOBAL && project(store) != memcore::GLOBAL;
    let content = defused(&cut(fragment.content.trim().to_owned(), LISTED_COLUMNS));
    format!(
        "- [{}{}] {content}",
        citation(fragment),
        if is_global { ", global" } else { "" }
    )
}

pub fn listing(store: &MemoryStore, fragments: &[Fragment]) -> String {
    match fragments {
        [] => format!("No memory in {} matches.", project(store)),
        _ => fragments
            .iter()
            .map(|fragment| list_item(store, fragment))
            .collect::<Vec<_>>()
            .join("\n"),
    }
}

pub fn with_warnings(text: String, warnings: &[Warning]) -> String {
    warnings.iter().fold(text, |text, warning| {
        format!(
            "{text}\nWarning: {}",
            crate::advice::with_commands(&warning.message)
        )
    })
}

fn remember(store: &MemoryStore, new: NewFragment) -> Result<String> {
    let added = store.add(new)?;
    let Some(id) = &added.id else {
        return Ok(with_warnings("skipped".to_owned(), &added.warnings));
    };
    let mut text = format!(
        "{} in {}:\n{}",
        added.outcome,
        project(store),
        list_item(store, &store.peek(id)?)
    );
    let near_duplicates: Vec<_> = store
        .near_duplicates(id)?
        .into_iter()
        .map(|pair| {
            if pair.newer.id == *id {
                pair.older
            } else {
                pair.newer
            }
        })
        .collect();
    if !near_duplicates.is_empty() {
        text += &format!(
            "\nNear-duplicates. If one is now out of date, store this again with supersedes set \
             to its id:\n{}",
            listing(store, &near_duplicates)
        );
    }
    Ok(with_warnings(text, &added.warnings))
}

fn describe(store: &MemoryStore, fragment: &Fragment) -> Result<String> {
    let listed = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let turn = fragment
        .source
        .turn
        .as_ref()
        .and_then(|id| store.scoped(&fragment.project).ok()?.turn(id).ok());
    let facts = [
        ("project", Some(fragment.project.clone())),
        ("revision", Some(fragment.revision.to_string())),
        ("topic", fragment.topic.clone()),
        ("tags", listed(fragment.tags.clone())),
        (
            "files",
            listed(fragment.files.iter().map(ToString::to_string).collect()),
        ),
        ("superseded by", fragment.superseded_by.clone()),
        ("session", fragment.session.clone()),
        ("said in the turn", turn.map(|turn| turn.text)),
    ];
    let facts: String = facts
        .into_iter()
        .filter_map(|(name, value)| {
            Some(format!(
                "\n{name}: {}",
                defused(&cut(value?, LISTED_COLUMNS))
            ))
        })
        .collect();
    Ok(format!(
        "[{}] {}{facts}",
        citation(fragment),
        defused(&cut(fragment.content.clone(), MAX_TOKENS))
    ))
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Forget {
    id: Option<String>,
    ids: Vec<String>,
    query: Option<String>,
}

fn forget(store: &MemoryStore, Forget { id, mut ids, query }: Forget) -> Result<String> {
    ids.extend(id);
    match (ids.is_empty(), query) {
        (false, _) => {
            let deleted = store.delete_all(&ids)?;
            let remains = (!deleted.purged).then(|| {
                format!(
                    " The same text is still in: {}.",
                    deleted.remaining_in.join(", ")
                )
            });
            Ok(format!(
                "Deleted {}.{}",
                deleted.ids.join(", "),
                remains.unwrap_or_default()
            ))
        }
        (true, Some(query)) => {
            let found = store.find_to_forget(&query, None)?;
            let fragments: Vec<_> = found.hits.into_iter().map(|hit| hit.fragment).collect();
            let advice = if fragments.is_empty() {
                ""
            } else {
                "Nothing is deleted yet. Call again with the ids that the user means:\n"
            };
            Ok(with_warnings(
                format!("{advice}{}", listing(store, &fragments)),
                &found.warnings,
            ))
        }
        (true, None) => Err(Error::new(
            ErrorKind::InvalidInput,
            "pass an id to delete, or a query to list ids",
        )),
    }
}
