//! Cuts a turn into passages, and decides which of them may be quoted unasked.

use super::echoes::{Echoes, Source};
use crate::capture::classify::{REPLIES, UTTERANCES};
use crate::capture::cues::is_small_talk;
use crate::capture::derived::request_in;
use crate::capture::event::PLAN_APPROVED;
use crate::capture::markers;
use crate::capture::offers::Offer;
use crate::model::{DELETED_MARK, Role, Row, Turn};
use crate::storage::{Corpus, NewPassage};
use crate::text::prose::Span;
use crate::text::{Words, passages, prose};

/// The most passages of one stretch of a turn, and of something that was pasted.
const MAX_PASSAGES: usize = 48;
const MAX_PASTED: usize = 2;
/// A reply up to this length is dropped if it only says what the agent is about to do.
const NARRATION_LENGTH: usize = 160;
const NARRATION_SHARE: f32 = 0.8;
/// From this probability of being a musing or for now only, a request and its replies are not quoted.
const PASSING_SHARE: f32 = 0.6;

/// A command, or the reply to one, needs this many words of its own to be worth quoting.
const MIN_NEW_WORDS: usize = 7;

/// From this share of fenced code, a passage within a reply explains nothing by itself.
const CODE_SHARE: f32 = 0.8;

/// A stretch of a turn that is cut on its own.
struct Stretch {
    span: Span,
    is_quotable: bool,
    max_passages: usize,
}

/// A turn's passages, and the injected fragments that it repeats.
#[derive(Default)]
pub struct Cut {
    pub passages: Vec<NewPassage>,
    pub echoed: Vec<Row>,
}

/// `request` is the user's turn that `turn` answers.
pub fn cut(turn: &Turn, request: Option<&Turn>, echoes: &Echoes) -> Cut {
    let text = &turn.text;
    let request = request.map_or("", |request| &request.text);
    let mut cut = Cut::default();
    let (stretches, lead) = match turn.role {
        Role::User => (stretches_of_request(text), None),
        // A reply to deleted words is likely to repeat them.
        Role::Assistant if request.contains(DELETED_MARK) => return cut,
        Role::Assistant => (
            stretches_of_reply(
                text,
                !is_passing(request) && !is_greeting(request) && !is_acknowledgement(text, request),
                echoes,
                &mut cut.echoed,
            ),
            request_in(request, |_, _| true),
        ),
    };
    let lead = lead.map(|lead| lead + "\n").unwrap_or_default();
    let fences = fenced_blocks(text);
    for Stretch {
        span,
        is_quotable,
        max_passages,
    } in stretches
    {
        for range in passages::split_evenly(&text[span.clone()])
            .into_iter()
            .take(max_passages)
        {
            let words = text[span.clone()][range.clone()].trim();
            if !words.contains(DELETED_MARK)
                && !is_small_talk(words)
                && !Words::of(words).is_empty()
            {
                let content = format!("{lead}{words}");
                let terms = Corpus::Passages.terms(&content);
                let place = span.start + range.start..span.start + range.end;
                // A reply may well start with the command that was asked for.
                let is_quotable =
                    is_quotable && (cut.passages.is_empty() || !is_code(&place, &fences));
                cut.passages.push(NewPassage {
                    start: place.start,
                    content,
                    lead: lead.len(),
                    is_quotable,
                    terms,
                });
            }
        }
    }
    cut
}

fn fenced_blocks(text: &str) -> Vec<Span> {
    let blocks = pattern!(r"(?ms)^[ \t]*```[^`\n]*$.*?(?:^[ \t]*```|\z)").find_iter(text);
    blocks.map(|block| block.range()).collect()
}

fn is_code(passage: &Span, fences: &[Span]) -> bool {
    let overlap = |block: &Span| {
        let end = block.end.min(passage.end);
        end.saturating_sub(block.start.max(passage.start))
    };
    fences.iter().map(overlap).sum::<usize>() as f32 >= CODE_SHARE * passage.len() as f32
}

/// A reply to a greeting only offers help, and so is near every request.
fn is_greeting(request: &str) -> bool {
    pattern!(r"(?i)\A\s*(?:(?:hi|hello|hey)(?: there)?|[你您]好|안녕(?:하세요)?)[\s!.,?！。~]*\z")
        .is_match(request)
}

/// Whether a request is a musing, or for now only.
fn is_passing(request: &str) -> bool {
    let sentences = prose::sentence_spans(request);
    let passing = sentences.iter().take(12).filter(|span| {
        UTTERANCES
            .by_wording(&request[(*span).clone()])
            .probability_of(&["hypothetical", "temporary"])
            >= PASSING_SHARE
    });
    markers::quotes_text(request)
        || passing.count() * 3 >= sentences.len().clamp(1, 12)
        || (sentences.len() <= 4
            && sentences
                .iter()
                .any(|span| markers::is_passing(&request[span.clone()])))
}

/// Whether a reply only says that the agent did as it was told.
fn is_acknowledgement(reply: &str, request: &str) -> bool {
    prose::length(reply) <= NARRATION_LENGTH
        && Words::of(reply).without(&Words::of(request)).len()
            < MIN_NEW_WORDS * prose::length(reply) / reply.chars().count().max(1)
        && !request.contains(['?', '？'])
        && !markers::asks(request)
        && UTTERANCES.by_wording(request).probability_of(&["question"]) < 0.4
}

fn is_small_command(words: &str) -> bool {
    Words::of(words).len() < MIN_NEW_WORDS
        && UTTERANCES.by_wording(words).probability_of(&["command"]) >= 0.7
}

/// The user's own words, and between them what was pasted.
fn stretches_of_request(text: &str) -> Vec<Stretch> {
    if text == PLAN_APPROVED {
        return Vec::new();
    }
    let mut own: Vec<Span> = Vec::new();
    for sentence in prose::sentence_spans(text) {
        match own.last_mut() {
            // A short line of code among the words belongs to them.
            Some(last)
                if sentence.start - last.end <= 80
                    && !text[last.end..sentence.start].contains("```")
                    && text[last.end..sentence.start].trim().lines().count() <= 1 =>
            {
                last.end = sentence.end
            }
            _ => own.push(sentence),
        }
    }
    let is_lasting = !is_passing(text);
    let pasted = |span: Span| Stretch {
        span,
        is_quotable: false,
        max_passages: MAX_PASTED,
    };
    let mut stretches = Vec::new();
    let mut end = 0;
    for span in own.into_iter().take(MAX_PASSAGES) {
        let words = &text[span.clone()];
        // A question says nothing without its answer, which is indexed with it.
        let says_something = prose::sentence_spans(words).into_iter().any(|sentence| {
            !markers::asks(&words[sentence.clone()])
                && UTTERANCES
                    .by_wording(&words[sentence])
                    .probability_of(&["question", "chatter"])
                    < 0.7
        });
        stretches.push(pasted(end..span.start));
        end = span.end;
        stretches.push(Stretch {
            span,
            is_quotable: is_lasting && says_something && !is_small_command(words),
            max_passages: MAX_PASSAGES,
        });
    }
    stretches.push(pasted(end..text.len()));
    stretches
}

/// A reply without its echoes. What it leaves for the user to decide is not quotable: the options
/// that were turned down would come back, and the one that was taken is a memory.
fn stretches_of_reply(
    text: &str,
    is_quotable: bool,
    echoes: &Echoes,
    echoed: &mut Vec<Row>,
) -> Vec<Stretch> {
    let is_narration = prose::length(text) <= NARRATION_LENGTH
        && pattern!(r"(?i)let me|let['’]s|i['’]ll|i need to|让我|讓我|我来|겠습니다|볼게")
            .is_match(text)
        && REPLIES.by_wording(text).probability_of(&["progress"]) >= NARRATION_SHARE;
    if is_narration {
        return Vec::new();
    }
    let undecided = Offer::in_reply(text).start(text).unwrap_or(text.len());
    let mut spans = Vec::new();
    let mut start = 0;
    for sentence in prose::sentence_spans(text) {
        if let Some(source) = echoes.source_of(&text[sentence.clone()]) {
            spans.push(start..sentence.start);
            start = sentence.end;
            if let Source::Fragment(row) = source {
                echoed.push(row);
            }
        }
    }
    spans.push(start..text.len());
    let mut stretches = Vec::new();
    for span in spans.into_iter().take(MAX_PASSAGES) {
        let middle = undecided.clamp(span.start, span.end);
        stretches.push(Stretch {
            span: span.start..middle,
            is_quotable,
            max_passages: MAX_PASSAGES,
        });
        stretches.push(Stretch {
            span: middle..span.end,
            is_quotable: false,
            max_passages: MAX_PASSAGES,
        });
    }
    stretches
}
