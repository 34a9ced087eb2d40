//! A conversation in short, for a host that compacts it.

use serde::Serialize;

use crate::capture::{Effort, IngestState};
use crate::engine::Handle;
use crate::model::{DERIVED, Fragment, ProjectId, Row, Status, Turn, is_file_note};
use crate::recall::{Budget, Context};
use crate::settings::catalog;
use crate::storage::{Reader, TurnState};
use crate::support::{Result, Warning, limits};
use crate::text::tokens::estimate_tokens;
use crate::text::{defused, truncate};
use crate::{capture, engine, peers, recall};

const TURNS_OPENING: &str = "<memcore-context>\nThe latest turns of this conversation.\n";
const TURNS_CLOSING: &str = "</memcore-context>";

/// A conversation in short.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Compacted {
    /// Ready for a prompt: the fragments, then the turns.
    pub text: String,
    /// Its conclusions, open todos and summary.
    pub fragments: Vec<Fragment>,
    /// Its latest turns, oldest first.
    pub turns: Vec<Turn>,
    /// Fragments for which the budget had no room.
    pub omitted: u64,
    pub warnings: Vec<Warning>,
}

/// A session's active statements, latest first, then its open tasks and its summary.
pub fn session_conclusions(
    store: &Handle,
    reader: &Reader<'_>,
    project: ProjectId,
    session: &str,
) -> Result<Vec<Row>> {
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
    Ok(records.into_iter().map(|record| record.row).collect())
}

/// A conversation within a token budget, by default `recall.budget`: its conclusions and open todos, then its latest turns.
pub fn compact(store: &Handle, session: &str, budget: Option<usize>) -> Result<Compacted> {
    let config = store.current_config()?;
    let name = store.project_name(&config, None)?;
    let budget = limits::at_least_one("budget", budget)?
        .or(config.of(&name).count(catalog::RECALL_BUDGET))
        .unwrap_or(0);
    if config.is_excluded(&name) {
        return Ok(Compacted {
            warnings: vec![engine::excluded()],
            ..Compacted::default()
        });
    }
    let mut ingest_state = IngestState::default();
    ingest_state
        .touched
        .extend((!store.database().is_read_only()).then(|| (name, Default::default())));
    let warnings = peers::reflect_after_capture(
        store,
        capture::finish_ingest(store, ingest_state, Effort::FULL)?,
    )?
    .warnings;
    store.database().read(|reader| {
        let (project, session) = store.find_session(reader, session)?;
        // Turns can be read again from the store, so conclusions get the larger share.
        let room = Budget {
            tokens: budget - budget / 3,
            length: usize::MAX,
        };
        let Context {
            text,
            fragments,
            omitted,
            ..
        } = recall::pack_context(
            store,
            reader,
            &session_conclusions(store, reader, project, &session)?,
            room,
        )?
        .0;
        let mut room = budget.saturating_sub(estimate_tokens(&format!(
            "{text}\n{TURNS_OPENING}{TURNS_CLOSING}"
        )));
        let mut turns = Vec::new();
        let mut lines = Vec::new();
        for stored in reader.last_turns(
            project,
            &session,
            None,
            Row::MAX,
            u32::try_from(budget / 4).unwrap_or(u32::MAX),
        )? {
            if stored.standing == TurnState::Abandoned {
                continue;
            }
            // One long turn is cut, so that it leaves room for the others.
            let most = (budget / 4).max(30).min(room);
            let line = |characters| {
                format!(
                    "- [{}] {}\n",
                    stored.turn.role,
                    defused(&truncate(&stored.turn.text, characters))
                )
            };
            let mut lengths =
                std::iter::successors(Some(most.saturating_mul(4)), |length| Some(length / 4 * 3))
                    .take_while(|length| *length >= 30);
            let Some(line) = lengths
                .find_map(|length| Some(line(length)).filter(|line| estimate_tokens(line) <= most))
            else {
                break;
            };
            room -= estimate_tokens(&line);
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
