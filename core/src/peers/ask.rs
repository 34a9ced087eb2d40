//! Answers a question from stored fragments and turns, citing the ids that support each statement.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::card::stable_records;
use crate::capture::turn_text;
use crate::engine::{Handle, Purpose, permits};
use crate::llm::claims::{Claim, Evidence};
use crate::llm::{Llm, Question, claims};
use crate::model::{DERIVED, Filter, Fragment, Status};
use crate::recall::Search;
use crate::support::{Error, ErrorKind, Result, Warning, limits};
use crate::text::analyzer::Terms;
use crate::text::query::query_terms;
use crate::text::{defused, prose, truncate};
use crate::{engine, recall};

const MAX_DEPTH: u32 = 3;
const FRAGMENTS_PER_SEARCH: usize = 8;
const TURNS_PER_SEARCH: usize = 4;
const TURNS_READ: u32 = 2000;
const SEARCHES_PER_PASS: usize = 3;
const NOT_KNOWN: &str = "Not known.";

const INSTRUCTIONS: &str = "Answer the question from the evidence alone, in the question's \
    language, as a few statements. `peer` is the person whom it is about, and \"I\" in their \
    evidence is they. Where items disagree, the later one holds. If other stored notes might \
    help, give up to three short queries for them in `searches`.";

/// A question to answer from stored memories. A `&str` converts to one.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ask {
    /// The question, in natural language. It must not be empty.
    pub question: String,
    /// Limits the evidence to this peer's fragments and turns, and those without a peer. By default
    /// `peer.default`; if that is not set, everyone's are used.
    pub peer: Option<String>,
    /// The maximum number of LLM passes, from 1 (the default) to 3. Between passes, the LLM may
    /// search for more evidence.
    pub depth: Option<u32>,
}

impl Ask {
    /// A question with the default peer and depth.
    pub fn new(question: impl Into<String>) -> Self {
        Self {
            question: question.into(),
            ..Self::default()
        }
    }

    setters! { some peer: String, number depth: u32 }
}

impl From<&str> for Ask {
    fn from(question: &str) -> Self {
        Self::new(question)
    }
}

/// The answer to a question, with its evidence.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Answer {
    /// The statements with their citations or, without an LLM, the evidence, quoted and dated. If
    /// there are none, it is "Not known."
    pub text: String,
    /// False if nothing was found to answer with, so that `text` is "Not known."
    pub known: bool,
    /// The LLM's statements, each with the ids of its evidence. Empty without an LLM.
    pub statements: Vec<Claim>,
    /// What the statements cite or, without an LLM, all that was found.
    pub evidence: Vec<Evidence>,
    /// How many times the LLM answered; 0 without an LLM.
    pub passes: u32,
    /// How many of the LLM's statements were discarded because their citations were invalid.
    pub dropped: u64,
    /// Problems that did not fail the call, such as an LLM that could not be reached.
    pub warnings: Vec<Warning>,
}

/// Answers from the project's fragments and turns: with the configured LLM in cited statements, and
/// otherwise with the evidence itself.
pub fn ask(store: &Handle, request: impl Into<Ask>) -> Result<Answer> {
    let Ask {
        question,
        peer,
        depth,
    } = request.into();
    let config = store.current_config()?;
    limits::check_bytes("the question", question.len(), limits::QUERY_BYTES)?;
    let project = store.project_name(&config, None)?;
    let depth = depth.unwrap_or(1);
    let question = turn_text(&mut config.rules.redactor(), &question);
    if question.is_empty() || !(1..=MAX_DEPTH).contains(&depth) {
        return Err(Error::invalid("give a question, and a depth of 1, 2 or 3"));
    }
    let mut answer = Answer {
        text: NOT_KNOWN.to_owned(),
        ..Answer::default()
    };
    if let Some(refusal) = engine::refusal(&config, &project, Purpose::Context) {
        return Ok(Answer {
            warnings: vec![refusal],
            ..answer
        });
    }
    let peer = store
        .database()
        .read(|reader| store.named_viewer(reader, &project, peer.as_deref()))?
        .into_peer();
    gather_evidence(store, &question, peer.as_deref(), &mut answer)?;
    if let Some(llm) = store.synthesis_llm(&config, &project)? {
        match answer_with_llm(
            store,
            &llm,
            &question,
            peer.as_deref(),
            depth,
            answer.clone(),
        ) {
            Err(error) if matches!(error.kind(), ErrorKind::Model | ErrorKind::InvalidInput) => {
                answer.warnings.push(Warning::new(
                    "llm_failed",
                    format!("this is the evidence, and no answer: {error}"),
                ));
            }
            answered => answer = answered?,
        }
    }
    let stated = answer
        .statements
        .iter()
        .map(|claim| format!("{} [{}]", defused(&claim.text), claim.citations.join(", ")));
    let quote = |item: &Evidence| {
        let speaker = item
            .peer
            .as_ref()
            .map(|peer| format!(", {}", defused(peer)))
            .unwrap_or_default();
        format!(
            "- [{} {}, {}{speaker}] \"{}\"",
            item.kind,
            item.id,
            item.at.local_date(),
            defused(&item.text)
        )
    };
    let lines: Vec<_> = if answer.passes > 0 {
        stated.collect()
    } else {
        answer.evidence.iter().map(quote).collect()
    };
    Ok(if lines.is_empty() {
        answer
    } else {
        Answer {
            text: lines.join("\n"),
            known: true,
            ..answer
        }
    })
}

/// Asks the LLM up to `depth` times, and runs the searches that it requests between passes.
fn answer_with_llm(
    store: &Handle,
    llm: &Llm,
    question: &str,
    peer: Option<&str>,
    depth: u32,
    mut answer: Answer,
) -> Result<Answer> {
    // Add the peer's card, since "What does she prefer?" shares no words with what she said.
    let card = store.database().read(|reader| {
        let scope = store.scope_for(reader, &Filter::new(), true, Purpose::Context)?;
        peer.map_or(Ok(Vec::new()), |peer| {
            stable_records(store, reader, &scope, peer)
        })
    })?;
    add_new(
        &mut answer.evidence,
        card.into_iter().map(|record| record.fragment.into()),
    );
    let instructions = &format!("{INSTRUCTIONS} {}", claims::RULES);
    let schema = &claims::schema(&["statements"], &["searches"]);
    while !answer.evidence.is_empty() || answer.passes + 1 < depth {
        let input = json!({
            "question": question,
            "peer": peer,
            "today": store.now().local_date(),
            "evidence": claims::listing(&answer.evidence),
        });
        let input = &input.to_string();
        let reply = llm.ask(
            &Question {
                instructions,
                input,
                schema,
            },
            None,
            &store.watch,
        )?;
        (answer.statements, answer.dropped) =
            store.checked_claims(&reply["statements"], &answer.evidence)?;
        let known = answer.evidence.len();
        answer.passes += 1;
        let searches = reply["searches"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|query| query.as_str());
        let max_searches = if answer.passes < depth {
            SEARCHES_PER_PASS
        } else {
            0
        };
        for query in searches.take(max_searches) {
            gather_evidence(store, &truncate(query, 300), peer, &mut answer)?;
        }
        if answer.evidence.len() == known {
            break;
        }
    }
    answer.evidence.retain(|item| {
        answer
            .statements
            .iter()
            .any(|claim| claim.citations.contains(&item.id))
    });
    Ok(answer)
}

/// Adds the fragments that a search finds, and the turns that hold most of the query's terms.
fn gather_evidence(
    store: &Handle,
    query: &str,
    peer: Option<&str>,
    answer: &mut Answer,
) -> Result<()> {
    let config = store.current_config()?;
    let filter = Filter {
        for_peer: peer.map(str::to_owned),
        hides_candidates: true,
        ..Filter::new()
    };
    let found = recall::search(
        store,
        Search::new(query)
            .limit(FRAGMENTS_PER_SEARCH)
            .filter(filter),
    )?;
    answer.warnings.extend(
        found
            .warnings
            .into_iter()
            .filter(|warning| !answer.warnings.contains(warning))
            .collect::<Vec<_>>(),
    );
    let mut fragments: Vec<_> = found.hits.into_iter().map(|hit| hit.fragment).collect();
    fragments.retain(|fragment| {
        let is_summary = fragment.source.surface == DERIVED && fragment.kind == "session_summary";
        !is_summary && permits(&config, &fragment.project, Purpose::Context)
    });
    let name = peer.map(Terms::of).unwrap_or_default().counts;
    let wanted: Vec<_> = query_terms(query)
        .into_iter()
        .filter(|term| term.is_required && name.iter().all(|(id, _)| *id != term.id))
        .collect();
    let turns = store.database().read(|reader| {
        let Some(project) = store.scope(reader, &Filter::new(), false)?.ids().pop() else {
            return Ok(Vec::new());
        };
        let mut turns = Vec::new();
        for stored in reader.last_turns_of(project, peer, TURNS_READ)? {
            let evidence = Evidence::from(stored.turn);
            let turn_terms = Terms::as_written(&evidence.text).counts;
            let shared = wanted
                .iter()
                .filter(|term| {
                    turn_terms
                        .binary_search_by_key(&term.id, |count| count.0)
                        .is_ok()
                })
                .count();
            if shared > 0 && shared * 3 >= wanted.len() * 2 && !prose::is_question(&evidence.text) {
                // Skip a turn whose fragment is already a hit, or has since been corrected or
                // retracted.
                let records = reader.records_of_turn(project, &evidence.id)?;
                let replaces_turn = |fragment: &Fragment| {
                    fragment.source.surface != DERIVED
                        && (fragment.status == Status::Superseded
                            || fragment.revision > 1
                            || fragments.iter().any(|hit| hit.id == fragment.id))
                };
                if !records.iter().any(|record| replaces_turn(&record.fragment)) {
                    turns.push((shared, evidence));
                }
            }
        }
        turns.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
        Ok(turns)
    })?;
    add_new(
        &mut answer.evidence,
        fragments.into_iter().map(Into::into).chain(
            turns
                .into_iter()
                .take(TURNS_PER_SEARCH)
                .map(|(_, turn)| turn),
        ),
    );
    Ok(())
}

fn add_new(evidence: &mut Vec<Evidence>, more: impl IntoIterator<Item = Evidence>) {
    for item in more {
        if evidence.iter().all(|known| known.id != item.id) {
            evidence.push(item);
        }
    }
}
