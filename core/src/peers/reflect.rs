//! Derives conclusions about a peer, and flags their contradictions, as candidates.

use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::card::stable_records;
use super::conclusions;
use crate::capture::{Captured, Ingested};
use crate::engine::{Handle, Purpose, STORED_WITHOUT_VECTOR};
use crate::llm::claims::{Claim, Evidence};
use crate::llm::{Question, claims};
use crate::model::{
    CONCLUSION, CONTRADICTION, Filter, Fragment, ProjectId, REFLECTION, Role, Row, Status, id_of,
};
use crate::settings::catalog;
use crate::storage::Corpus;
use crate::storage::TombstoneKind;
use crate::support::{ErrorKind, Result, Warning};
use crate::write::{NewFragment, OnConflict, Outcome, WriteMode, put};
use crate::{engine, write};

const TURNS_READ: u32 = 200;
const TURNS_FOR_LLM: usize = 40;
/// The most conclusions that one reflection stores, and the most contradictions.
const MAX_CLAIMS_PER_KIND: usize = 10;

const INSTRUCTIONS: &str = "The evidence is what one person has said, and what is remembered of \
    them. As `conclusions`, give lasting facts or preferences that follow from it and that no \
    single item states already, in the person's language. As `contradictions`, give the pairs \
    of items that cannot both hold, each as one statement that cites both.";

/// The outcome of reflecting on a peer.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reflection {
    /// The canonical name of the peer.
    pub peer: String,
    /// False if reflection is off, or not due yet.
    pub ran: bool,
    /// New conclusions about the peer, stored as candidates. The metadata of each has its
    /// `citations`.
    pub conclusions: Vec<Fragment>,
    /// New candidates that each cite statements of the peer which may disagree.
    pub contradictions: Vec<Fragment>,
    /// How many of the LLM's statements were discarded because their citations were invalid.
    pub dropped: u64,
    /// Why reflection did not run, or ran without the LLM or the embedding model.
    pub warnings: Vec<Warning>,
}

/// Reflects on a peer, by default the default user, if they have had `reflect.cadence` turns since
/// the last time.
pub fn reflect(store: &Handle, peer: Option<&str>, force: bool) -> Result<Reflection> {
    store.database().check_writable()?;
    let config = store.current_config()?;
    let name = store.project_name(&config, None)?;
    let (peer, project, waiting) = store.database().read(|reader| {
        let peer = store.named_viewer(reader, &name, peer)?.required()?;
        let project = reader.project_id(&name)?;
        let waiting = project
            .map_or(Ok(Vec::new()), |project| reader.unreflected_turns(project))?
            .into_iter()
            .find(|(own, ..)| *own == peer);
        Ok((peer, project, waiting))
    })?;
    let turns = waiting.as_ref().map_or(0, |(_, turns, _)| *turns as usize);
    let cadence = config.of(&name).count(catalog::REFLECT_CADENCE);
    let refusal = engine::refusal(&config, &name, Purpose::Context);
    let skip_reason = match cadence {
        _ if refusal.is_some() => refusal,
        _ if force => None,
        None => Some(Warning::new(
            "reflect_off",
            "reflection is off; run `set_config(reflect.cadence, 20)`, or force one",
        )),
        Some(cadence) => (turns < cadence).then(|| {
            Warning::new(
                "not_due",
                format!(
                    "the peer has had {turns} of {cadence} turns since the last reflection; \
                    force one to go ahead"
                ),
            )
        }),
    };
    match project.filter(|_| skip_reason.is_none()) {
        Some(project) => reflect_on(
            store,
            (project, &name),
            peer,
            waiting.map(|(.., row)| row),
            None,
        ),
        None => Ok(Reflection {
            peer,
            warnings: skip_reason.into_iter().collect(),
            ..Reflection::default()
        }),
    }
}

/// Reflects on each peer who is due after a capture, and adds the results to its report.
pub fn reflect_after_capture(store: &Handle, mut captured: Captured) -> Result<Ingested> {
    for (project, name) in &captured.changed_projects {
        for reflection in reflect_if_due(store, (*project, name), &captured)? {
            for fragment in reflection
                .conclusions
                .into_iter()
                .chain(reflection.contradictions)
            {
                captured.report.list(fragment);
            }
            for warning in reflection.warnings {
                captured.report.warn(warning);
            }
        }
    }
    Ok(captured.report)
}

fn reflect_if_due(
    store: &Handle,
    project: (ProjectId, &str),
    captured: &Captured,
) -> Result<Vec<Reflection>> {
    let config = store.current_config()?;
    let Some(cadence) = config.of(project.1).count(catalog::REFLECT_CADENCE) else {
        return Ok(Vec::new());
    };
    if !captured.may_ask_llm && store.synthesis_llm(&config, project.1)?.is_some() {
        return Ok(Vec::new());
    }
    let due = store
        .database()
        .read(|reader| reader.unreflected_turns(project.0))?
        .into_iter();
    due.filter(|(_, turns, _)| {
        *turns as usize >= cadence
            && captured
                .deadline
                .is_none_or(|deadline| Instant::now() < deadline)
    })
    .map(|(peer, _, row)| reflect_on(store, project, peer, Some(row), captured.deadline))
    .collect()
}

/// Runs one reflection. Unless the LLM fails, the turns up to `last_row` are marked as reflected
/// on.
fn reflect_on(
    store: &Handle,
    (project, name): (ProjectId, &str),
    peer: String,
    mut last_row: Option<Row>,
    deadline: Option<Instant>,
) -> Result<Reflection> {
    let config = store.current_config()?;
    let mut report = Reflection {
        peer: peer.clone(),
        ran: true,
        ..Reflection::default()
    };
    let (mut memories, turns) = store.database().read(|reader| {
        let scope =
            store.scope_for(reader, &Filter::new().project(name), true, Purpose::Context)?;
        let memories = stable_records(store, reader, &scope, &peer)?
            .into_iter()
            .map(|record| record.fragment)
            .filter(|memory| memory.source.surface != REFLECTION);
        let turns = reader
            .last_turns_of(project, Some(&peer), TURNS_READ)?
            .into_iter()
            .rev();
        Ok((
            memories.map(Evidence::from).collect::<Vec<_>>(),
            turns.map(|stored| stored.turn).collect::<Vec<_>>(),
        ))
    })?;
    memories.sort_by(|a, b| (a.at, &a.id).cmp(&(b.at, &b.id)));
    // Look for repeats only in user turns. What an agent repeats is its manner of speech, or an
    // injected memory.
    let user_turns: Vec<_> = turns
        .iter()
        .filter(|turn| turn.role == Role::User)
        .cloned()
        .map(Evidence::from)
        .collect();
    let turns: Vec<_> = turns.into_iter().map(Evidence::from).collect();
    let mut found = [
        conclusions::habits(&user_turns, &memories),
        conclusions::contradictions(&memories),
    ];
    let evidence = [
        &memories[..],
        &turns[turns.len().saturating_sub(TURNS_FOR_LLM)..],
    ]
    .concat();
    if let Some(llm) = store
        .synthesis_llm(&config, name)?
        .filter(|_| !evidence.is_empty())
    {
        let instructions = &format!("{INSTRUCTIONS} {}", claims::RULES);
        let schema = &claims::schema(&["conclusions", "contradictions"], &[]);
        let reply = llm.ask(
            &Question {
                instructions,
                input: &json!({"evidence": claims::listing(&evidence)}).to_string(),
                schema,
            },
            deadline,
            &store.watch,
        );
        let both = reply.and_then(|reply| {
            Ok([
                store.checked_claims(&reply["conclusions"], &evidence)?,
                store.checked_claims(&reply["contradictions"], &evidence)?,
            ])
        });
        match both {
            Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) => {
                report.warnings.push(Warning::new(
                    "llm_failed",
                    format!("it reflected without the LLM, and stays due: {error}"),
                ));
                last_row = None;
            }
            both => found
                .iter_mut()
                .zip(both?)
                .for_each(|(own, (claims, dropped))| {
                    own.splice(..0, claims);
                    report.dropped += dropped;
                }),
        }
    }
    found[1].retain(|claim| claim.citations.len() > 1);
    let mut drafts = Vec::new();
    for (kind, claims) in [CONCLUSION, CONTRADICTION].into_iter().zip(found) {
        for Claim {
            text,
            mut citations,
        } in claims
        {
            citations.sort();
            let claim_id = id_of(&[kind, &citations.join(" ")]);
            let new = NewFragment::new(text)
                .project(name)
                .peer(&peer)
                .status(Status::Candidate)
                .source(REFLECTION)
                .tags([kind]);
            let new = new
                .key(format!("{REFLECTION}/{claim_id}"))
                .metadata("citations", citations.clone())
                .on_conflict(OnConflict::Keep);
            drafts.push((
                kind,
                claim_id,
                citations,
                write::prepare_draft(store, new, &config)?,
            ));
        }
    }
    store.database().write(&store.wait(), |writer| {
        for (kind, claim_id, citations, draft) in drafts {
            let list = if kind == CONCLUSION {
                &mut report.conclusions
            } else {
                &mut report.contradictions
            };
            let tombstones = citations
                .iter()
                .map(|id| writer.tombstone(id))
                .collect::<Result<Vec<_>>>()?;
            // Skip a claim that was derived before, since the user may have deleted it, and one
            // that cites a text deleted in the meantime.
            if list.len() < MAX_CLAIMS_PER_KIND
                && tombstones
                    .iter()
                    .flatten()
                    .all(|tombstone| tombstone.kind == TombstoneKind::Restored)
                && writer.mark_seen(project, &claim_id)?
            {
                let fragment = draft.fragment.clone();
                let added = put(writer, draft, WriteMode::Replay, store.now())?;
                if added.outcome == Outcome::Created {
                    list.push(fragment);
                }
            }
        }
        last_row.map_or(Ok(()), |row| writer.mark_reflected(project, &peer, row))
    })?;
    if store.can_embed(&config.model) {
        let embedded = store.embed_waiting(
            Corpus::Fragments,
            &config.model,
            Some(project),
            0,
            2 * MAX_CLAIMS_PER_KIND,
            &store.wait(),
        );
        engine::warn_on_model_error(embedded, STORED_WITHOUT_VECTOR, &mut report.warnings)?;
    }
    Ok(report)
}
