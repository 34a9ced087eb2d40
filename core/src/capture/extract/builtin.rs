//! The built-in extractor: reads each turn together with the turns before it.

use super::assent::settled_by;
use super::findings::{Reply, findings_in};
use super::revision::Remark;
use super::statements::{Bounds, SegmentedTurn, Statement};
use crate::capture::classify::{Meaning, UTTERANCES};
use crate::capture::derived::request_in;
use crate::capture::event::PLAN_APPROVED;
use crate::capture::markers;
use crate::capture::passages::Echoes;
use crate::engine::Handle;
use crate::model::{DERIVED, ProjectId, Role, Turn, quoted_words};
use crate::storage::{Reader, StoredTurn};
use crate::support::{Result, Warning};
use crate::text::prose;

/// A remark revises nothing if it has this probability of being a question, a musing or for now only.
const TENTATIVE_SHARE: f32 = 0.6;
/// The longest request that one report of work can be said to have finished.
const MAX_TASK_LENGTH: usize = 160;

/// A turn, with the ones before it that explain it.
pub struct Exchange {
    pub stored: StoredTurn,
    /// For a user's turn, the agent's just before it.
    pub reply: Option<Turn>,
    /// The user's last turn before it.
    pub request: Option<Turn>,
}

impl Exchange {
    /// Whether the turns before it are still as they were read. If not, it must be read again.
    pub fn is_intact(&self, reader: &Reader<'_>, project: ProjectId) -> Result<bool> {
        for turn in self.reply.iter().chain(&self.request) {
            if reader
                .turn(project, &turn.id)?
                .is_none_or(|stored| stored.turn != *turn)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What the request was about. Its statements are left out, because they can be retired.
    pub fn subject(&self, reader: &Reader<'_>, project: ProjectId) -> Result<Option<String>> {
        let Some(request) = &self.request else {
            return Ok(None);
        };
        let mut statements = reader.records_of_turn(project, &request.id)?;
        statements.retain(|record| record.fragment.source.surface != DERIVED);
        Ok(request_in(&request.text, |sentence, _| {
            let quotes = statements
                .iter()
                .map(|record| quoted_words(&record.fragment));
            !quotes
                .into_iter()
                .any(|quote| quote.contains(sentence) || sentence.contains(quote))
        }))
    }

    /// The peer whom the exchange is private to.
    pub fn owner(&self) -> Option<String> {
        match self.stored.turn.role {
            Role::User => self.stored.turn.peer.clone(),
            Role::Assistant => self.request.as_ref()?.peer.clone(),
        }
    }
}

/// What was read in one turn.
#[derive(Default)]
pub struct Reading {
    /// What the turn states by itself.
    pub stated: Vec<Statement>,
    /// What it settles by answering the agent.
    pub settled: Vec<Statement>,
    pub remarks: Vec<Remark>,
}

impl Reading {
    /// The statements to keep. An answer is kept as what it settles, and not as its own words.
    pub fn into_parts(mut self) -> (Vec<Statement>, Vec<Remark>) {
        self.stated.retain(|stated| {
            self.settled
                .iter()
                .all(|settled| !stated.overlaps(&settled.span))
        });
        self.settled.append(&mut self.stated);
        (self.settled, self.remarks)
    }
}

pub fn read_all(
    store: &Handle,
    exchanges: &[Exchange],
    bounds: &Bounds,
    echoes: &Echoes,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Reading>> {
    let of_role = |role| {
        exchanges
            .iter()
            .filter(move |exchange| exchange.stored.turn.role == role)
    };
    let segmented: Vec<_> = of_role(Role::User)
        .map(|exchange| SegmentedTurn::new(&exchange.stored.turn.text))
        .collect();
    let texts = of_role(Role::User)
        .zip(&segmented)
        .flat_map(|(exchange, segmented)| {
            segmented
                .spans()
                .into_iter()
                .map(|span| &exchange.stored.turn.text[span])
        });
    let mut meanings = Meaning::of_all(store, &texts.collect::<Vec<_>>(), warnings)?.into_iter();
    let replies: Vec<_> = of_role(Role::Assistant)
        .map(|exchange| Reply {
            text: &exchange.stored.turn.text,
            request: exchange
                .request
                .as_ref()
                .map_or("", |request| &request.text),
        })
        .collect();
    let mut findings = findings_in(store, &replies, echoes, warnings)?.into_iter();
    let mut segmented = segmented.iter();
    let read = |exchange: &Exchange| match exchange.stored.turn.role {
        Role::User => segmented
            .next()
            .map(|segmented| read_request(exchange, segmented, &mut meanings, bounds)),
        Role::Assistant => Some(Reading {
            stated: findings.next()?,
            remarks: Vec::from_iter(report_of_work(exchange)),
            ..Reading::default()
        }),
    };
    Ok(exchanges
        .iter()
        .map(read)
        .map(Option::unwrap_or_default)
        .collect())
}

fn read_request(
    exchange: &Exchange,
    segmented: &SegmentedTurn<'_>,
    meanings: impl Iterator<Item = Option<Meaning>>,
    bounds: &Bounds,
) -> Reading {
    let text = &exchange.stored.turn.text;
    let scored: Vec<_> = segmented
        .spans()
        .into_iter()
        .zip(meanings)
        .map(|(span, meaning)| {
            (
                UTTERANCES.classify(&text[span.clone()], meaning.as_ref()),
                span,
                meaning,
            )
        })
        .collect();

    let stated = segmented.statements(scored.iter().map(|(scores, ..)| *scores), bounds);
    let settled = settled_by(text, exchange.reply.as_ref(), exchange.request.as_ref());
    let mut remarks: Vec<_> = settled
        .iter()
        .map(|own| {
            Remark::new(
                own.content.lines().next().unwrap_or_default(),
                own.span.clone(),
                None,
            )
        })
        .collect();
    let spans = segmented.remarks();
    for (scores, span, meaning) in scored
        .into_iter()
        .filter(|(_, span, _)| spans.contains(span))
    {
        let words = &text[span.clone()];
        let is_firm = scores.probability_of(&["question", "hypothetical", "temporary"])
            < TENTATIVE_SHARE
            && (markers::marks_change(words) || markers::ends_work(words))
            && !markers::is_passing(words)
            && !markers::asks(words)
            && words != PLAN_APPROVED;
        let overlaps = |statement: &Statement| statement.overlaps(&span);
        if (is_firm || stated.iter().any(overlaps)) && !settled.iter().any(overlaps) {
            remarks.push(Remark::new(words, span, meaning));
        }
    }
    Reading {
        stated,
        settled,
        remarks,
    }
}

/// A short request with the start of a reply that says that it is done. That may close a todo.
fn report_of_work(exchange: &Exchange) -> Option<Remark> {
    let text = &exchange.stored.turn.text;
    let span = prose::sentence_spans(text).into_iter().next()?;
    let words = &text[span.clone()];
    let request = &exchange.request.as_ref()?.text;
    let is_done = pattern!(r"(?i)(?-u:\b)(?:done|implemented|finished|completed?|fixed|added|replaced|migrated|removed|updated|upgraded|now)(?-u:\b)|已|完成|好了|했습니다|완료").is_match(words);
    let is_next_step =
        pattern!(r"(?i)let me|i['’]ll|noted|list|记下|記下|겠습니다").is_match(words);
    let is_task = prose::length(request) <= MAX_TASK_LENGTH
        && !markers::defers_work(request)
        && !prose::is_question(request);
    (is_done && is_task && !is_next_step).then(|| Remark {
        is_report: true,
        ..Remark::new(&format!("{request} {words}"), span, None)
    })
}
