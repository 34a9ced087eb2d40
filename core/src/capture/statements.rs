//! The built-in extractor: which spans of a turn are worth keeping.

use super::classifier::LabelScores;
use super::cues;
use super::cues::Request;
use super::reversal::Reversal;
use crate::model::QUOTED;
use crate::settings::{ProjectSettings, catalog};
use crate::text::prose;
use crate::text::prose::Span;

/// A line of up to this many sentences may be one statement with its reason.
const MAX_SENTENCES_JOINED: usize = 3;
/// The keep probability that a sentence needs in a longer message, where most sentences only
/// specify the task at hand.
const STRICT_KEEP_SHARE: f32 = 0.92;
/// A sentence at either end of a statement is trimmed if its probability of being an aside, such as
/// chatter or a command, exceeds this.
const ASIDE_SHARE: f32 = 0.7;
/// A message with more sentences counts as longer, and `STRICT_KEEP_SHARE` applies throughout.
const FEW_SENTENCES: usize = 6;
/// A message with more sentences is probably a pasted document, whose statements are not the
/// user's.
const MAX_SENTENCES: usize = 40;
/// The lower keep probability that a change of mind needs. "Drop Redis after all" reads like a
/// command, but is a decision.
const REVERSAL_SHARE: f32 = 0.3;

/// Something to remember.
#[derive(Debug, Clone, PartialEq)]
pub struct Statement {
    pub content: String,
    pub kind: String,
    pub surface: &'static str,
    /// The user's exact words, if the content paraphrases them.
    pub quote: Option<String>,
    /// Whether the user is known to have said it.
    pub is_certain: bool,
    /// Whether the user explicitly asked to have it remembered.
    pub was_asked_for: bool,
}

impl Statement {
    fn quoting(words: &str, kind: &str) -> Self {
        Self {
            content: words.to_owned(),
            kind: kind.to_owned(),
            surface: QUOTED,
            quote: None,
            is_certain: true,
            was_asked_for: false,
        }
    }

    /// A statement that the user asked to have remembered. It is uncertain in the middle of a very
    /// long message, where the request probably belongs to a pasted document.
    pub(super) fn asked_for(text: &str, span: Span) -> Self {
        let words = &text[span.clone()];
        let sentences = prose::prose_lines(text).concat();
        let is_at_an_end = [sentences.first(), sentences.last()]
            .into_iter()
            .flatten()
            .any(|end| end.start <= span.end && span.start <= end.end + 1);
        let is_certain = sentences.len() <= MAX_SENTENCES || is_at_an_end;
        Self {
            was_asked_for: true,
            is_certain,
            ..Self::quoting(words, LabelScores::of(words, None).kind())
        }
    }
}

/// The lengths that a statement may have.
#[derive(Clone)]
pub struct Bounds(std::ops::RangeInclusive<usize>);

impl Bounds {
    pub fn new(settings: ProjectSettings<'_>) -> Self {
        Self(
            settings.count(catalog::MIN_LENGTH).unwrap_or(0)
                ..=settings.count(catalog::MAX_LENGTH).unwrap_or(usize::MAX),
        )
    }

    pub fn allow(&self, text: &str) -> bool {
        self.0.contains(&prose::length(text))
    }
}

/// A turn, split into the spans that the classifier scores.
pub struct SegmentedTurn<'a> {
    text: &'a str,
    lines: Vec<Vec<Span>>,
    /// The number of sentences in the whole turn.
    sentences: usize,
}

impl<'a> SegmentedTurn<'a> {
    /// Leaves out what the user asked to have remembered, since intake has already stored it.
    pub fn new(text: &'a str) -> Self {
        let mut lines = prose::prose_lines(text);
        let asked = cues::requests(text);
        let sentences = lines.iter().map(Vec::len).sum();
        let is_asked = |sentence: &Span| {
            asked.iter().any(|request| match request {
                Request::These(span) => span.start < sentence.end && sentence.start < span.end,
                Request::LastTurn => true,
            })
        };
        lines.retain(|line| !line.iter().any(is_asked) || line.len() > MAX_SENTENCES_JOINED);
        let mut remaining = MAX_SENTENCES;
        for line in &mut lines {
            line.retain(|sentence| !is_asked(sentence));
            line.truncate(remaining);
            remaining -= line.len();
        }
        lines.retain(|line| !line.is_empty());
        Self {
            text,
            lines,
            sentences,
        }
    }

    /// Each line's sentences, then the line as a whole if it may be one statement.
    pub fn texts(&self) -> Vec<&'a str> {
        let spans = self
            .lines
            .iter()
            .flat_map(|line| line.iter().cloned().chain(joined(line)));
        spans.map(|span| &self.text[span]).collect()
    }

    /// The statements to keep. `scores` must match [`texts`](Self::texts), in order.
    pub fn statements(
        &self,
        mut scores: impl Iterator<Item = LabelScores>,
        bounds: &Bounds,
    ) -> Vec<Statement> {
        let mut statements = Vec::new();
        for line in &self.lines {
            let scored: Vec<(Span, LabelScores)> =
                line.iter().cloned().zip(scores.by_ref()).collect();
            let whole = joined(line).and_then(|_| scores.next());
            for (span, scores) in self.choose(&scored, whole) {
                let words = &self.text[span];
                let is_reversal = !scores.is_worth_keeping()
                    || (scores.probability_of(&["decision"]) > 0.25
                        && Reversal::read(words).is_some());
                let statement = Statement::quoting(
                    words,
                    if is_reversal {
                        "decision"
                    } else {
                        scores.kind()
                    },
                );
                if bounds.allow(words) && !needs_its_conversation(words) {
                    statements.push(Statement {
                        is_certain: self.sentences <= MAX_SENTENCES,
                        ..statement
                    });
                }
            }
        }
        statements
    }

    /// The spans to keep from one line. `whole` scores the line as one text, if it is short.
    fn choose(
        &self,
        sentences: &[(Span, LabelScores)],
        whole: Option<LabelScores>,
    ) -> Vec<(Span, LabelScores)> {
        let text = |span: &Span| &self.text[span.clone()];
        let is_aside = |(span, scores): &(Span, LabelScores)| {
            prose::is_question(text(span))
                || scores.probability_of(&["chatter", "question", "command", "temporary"])
                    > ASIDE_SHARE
        };
        let is_kept = |span: &Span, scores: &LabelScores, stands_alone: bool| {
            let reverses = || {
                scores.keep() >= REVERSAL_SHARE
                    && Reversal::read(text(span)).is_some_and(|reversal| reversal.is_change_of_mind)
            };
            if stands_alone && self.sentences <= FEW_SENTENCES {
                scores.is_worth_keeping() || reverses()
            } else {
                scores.keep() >= STRICT_KEEP_SHARE
            }
        };
        // "No foreign keys. We will shard later. Now add the table." is one statement and an aside.
        let core = sentences
            .iter()
            .position(|sentence| !is_aside(sentence))
            .zip(sentences.iter().rposition(|sentence| !is_aside(sentence)));
        if let Some((first, last)) = core {
            let span = sentences[first].0.start..sentences[last].0.end;
            let scores = whole.or((sentences.len() == 1).then_some(sentences[0].1));
            if let Some(scores) = scores.filter(|scores| is_kept(&span, scores, true)) {
                return vec![(span, scores)];
            }
        }
        let mut chosen: Vec<(Span, LabelScores)> = Vec::new();
        for (position, (span, scores)) in sentences
            .iter()
            .enumerate()
            .filter(|(_, (span, _))| !prose::is_question(text(span)))
        {
            let follows = position > 0
                && chosen
                    .last()
                    .is_some_and(|(last, _)| last.end == sentences[position - 1].0.end);
            match chosen.last_mut() {
                Some((last, _)) if follows && depends_on_previous(text(span)) => {
                    last.end = span.end
                }
                _ if depends_on_previous(text(span)) && position > 0 => {}
                _ if sentences.len() > 1 && is_kept(span, scores, false) => {
                    chosen.push((span.clone(), *scores))
                }
                _ if sentences.len() == 1 && is_kept(span, scores, true) => {
                    chosen.push((span.clone(), *scores))
                }
                _ => {}
            }
        }
        chosen
    }
}

/// The span of a whole line, if it has several sentences but few enough to be one statement.
fn joined(line: &[Span]) -> Option<Span> {
    (2..=MAX_SENTENCES_JOINED)
        .contains(&line.len())
        .then(|| line[0].start..line[line.len() - 1].end)
}

/// Whether a sentence means nothing without the one before.
fn depends_on_previous(sentence: &str) -> bool {
    pattern!(r"(?i)^(?:because|since|otherwise|the reason|it|that|they)(?-u:\b)|^(?:因为|否则|不然|原因|它|왜냐|안 그러면|이유는|그건)").is_match(sentence)
}

/// Whether a text refers to something that only its conversation shows, such as "I like this idea",
/// and so would be useless in a later one.
fn needs_its_conversation(words: &str) -> bool {
    pattern!(r"(?i)^(?:[^.,]* )?(?:like|love|hate|prefer) (?:this|that|your) (?:idea|approach|proposal|plan|suggestion|one)(?-u:\b)|^(?:when|once|after|then) (?:they|their)(?-u:\b)|^我.{0,3}喜欢这个(?:想法|方案|主意)|^(?:이|그) (?:아이디어|방법|제안) ?(?:이 |가 )?(?:좋|맘에|마음에)").is_match(words)
}
