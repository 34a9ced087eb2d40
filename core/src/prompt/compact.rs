//! Condenses a conversation, for a host that is compacting it.

use serde::Serialize;

use crate::capture::{ExtractionLimits, IngestState};
use crate::engine::{Handle, Purpose, Viewer};
use crate::model::{DERIVED, Fragment, ProjectId, Role, Row, Status, Turn, is_file_note};
use crate::recall::{Budget, Context};
use crate::settings::catalog;
use crate::storage::{Reader, Record, StoredTurn, TurnState, Wait};
use crate::support::{Result, Warning, limits};
use crate::text::tokens::estimate_tokens;
use crate::text::{defused, truncate};
use crate::{capture, engine, peers, recall};

const TURNS_OPENING: &str = "<memcore-context>\nThe latest turns of this conversation.\n";
const TURNS_CLOSING: &str = "</memcore-context>";

/// A conversation condensed to fit a token budget.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Compacted {
    /// Ready for a prompt: the fragments, then the turns.
    pub text: String,
    /// The conversation's conclusions, open todos and summary.
    pub fragments: Vec<Fragment>,
    /// The conversation's latest turns, oldest first.
    pub turns: Vec<Turn>,
    /// How many fragments did not fit the budget.
    pub omitted: u64,
    /// Problems that did not fail the call, such as private content that was left out.
    pub warnings: Vec<Warning>,
}

/// A session's active statements, latest first, then its open tasks and its summary.
pub fn session_conclusions(
    store: &Handle,
    reader: &Reader<'_>,
    project: ProjectId,
    session: &str,
) -> Result<Vec<Record>> {
    let mut records = reader.records_of_session(project, session)?;
    records.retain(|record| {
        let fragment = &record.fragment;
        fragment.status == Status::Active
            && !fragment.has_expired(store.now())
            && !is_file_note(fragment)
            && fragment.kind != "tool_probability"
    });
    records.reverse();
    records.sort_by_key(|record| {
        (
            record.fragment.source.surface == DERIVED,
            record.fragment.kind == "session_summary",
        )
    });
    Ok(records)
}

/// A conversation within a token budget, by default `recall.budget`: its conclusions and open
/// todos, then its latest turns.
pub fn compact(
    store: &Handle,
    session: &str,
    budget: Option<usize>,
    peer: Option<&str>,
) -> Result<Compacted> {
    let config = store.current_config()?;
    let name = store.project_name(&config, None)?;
    let budget = limits::at_least_one("budget", budget)?
        .or(config.of(&name).count(catalog::RECALL_BUDGET))
        .unwrap_or(0);
    if let Some(refusal) = engine::refusal(&config, &name, Purpose::Context) {
        return Ok(Compacted {
            warnings: vec![refusal],
            ..Compacted::default()
        });
    }
    let mut ingest_state = IngestState::default();
    // Extract the pending turns first, so that their conclusions are included.
    if !store.database().is_read_only() {
        ingest_state
            .touched
            .insert(name.clone(), Default::default());
    }
    let mut warnings = peers::reflect_after_capture(
        store,
        capture::finish_ingest(store, ingest_state, ExtractionLimits::FULL)?,
    )?
    .warnings;
    if !store.database().is_read_only() {
        // At worst, the conversation's own turns are not quoted to it.
        let _ = store.database().write(&Wait::default(), |writer| {
            let (project, session) = store.find_session(writer, session)?;
            writer.set_compacted_at(project, &session, store.now())
        });
    }
    store.database().read(|reader| {
        let (project, session) = store.find_session(reader, session)?;
        let viewer = store.speaking_viewer(reader, &name, peer)?;
        let (visible, hidden): (Vec<_>, Vec<_>) =
            session_conclusions(store, reader, project, &session)?
                .into_iter()
                .partition(|record| viewer.sees(&record.fragment));
        let rows: Vec<Row> = visible.iter().map(|record| record.row).collect();
        let (latest, hidden_turns) = latest_turns(reader, project, &session, viewer, budget / 4)?;
        if peer.is_none() && hidden.len() + hidden_turns > 0 {
            warnings.push(Warning::new(
                "peers_hidden",
                "what is private to others than peer.default was \
                 left out; name a peer to compact for them",
            ));
        }
        // Turns can be read again from the store, so conclusions get the larger share.
        let conclusions_budget = Budget {
            tokens: budget - budget / 3,
            length: usize::MAX,
        };
        let Context {
            text,
            fragments,
            omitted,
            ..
        } = recall::pack_context(store, reader, &rows, &[], conclusions_budget)?.0;
        let mut remaining = budget.saturating_sub(estimate_tokens(&format!(
            "{text}\n{TURNS_OPENING}{TURNS_CLOSING}"
        )));
        let mut turns = Vec::new();
        let mut lines = Vec::new();
        for stored in latest {
            if stored.state == TurnState::Abandoned {
                continue;
            }
            // Truncate a long turn, so that it leaves room for the others.
            let max_tokens = (budget / 4).max(30).min(remaining);
            let line = |characters| {
                format!(
                    "- [{}] {}\n",
                    stored.turn.role,
                    defused(&truncate(&stored.turn.text, characters))
                )
            };
            let mut lengths = std::iter::successors(Some(max_tokens.saturating_mul(4)), |length| {
                Some(length / 4 * 3)
            })
            .take_while(|length| *length >= 30);
            let Some(line) = lengths.find_map(|length| {
                Some(line(length)).filter(|line| estimate_tokens(line) <= max_tokens)
            }) else {
                break;
            };
            remaining -= estimate_tokens(&line);
            lines.push(line);
            turns.push(stored.turn);
        }
        turns.reverse();
        lines.reverse();
        let text = if turns.is_empty() {
            text
        } else {
            format!("{text}\n{TURNS_OPENING}{}{TURNS_CLOSING}", lines.concat())
                .trim_start()
                .to_owned()
        };
        Ok(Compacted {
            text,
            fragments,
            turns,
            omitted,
            warnings,
        })
    })
}

/// Of a session's last `limit` turns, those that the viewer may see, latest first, and the number
/// of hidden ones.
fn latest_turns(
    reader: &Reader<'_>,
    project: ProjectId,
    session: &str,
    viewer: Viewer,
    limit: usize,
) -> Result<(Vec<StoredTurn>, usize)> {
    let mut turns = reader.last_turns(
        project,
        session,
        None,
        Row::MAX,
        u32::try_from(limit).unwrap_or(u32::MAX),
    )?;
    let mut filter = viewer.turn_filter();
    // The earliest turn may be a reply, whose visibility depends on the user who spoke before it.
    // Show that user's turn to the filter first.
    if let Some(earliest) = turns.last() {
        for request in reader.last_turns(project, session, Some(Role::User), earliest.row, 1)? {
            filter.sees(&request.turn);
        }
    }
    let read = turns.len();
    turns.reverse();
    turns.retain(|stored| filter.sees(&stored.turn));
    turns.reverse();
    let hidden = read - turns.len();
    Ok((turns, hidden))
}
