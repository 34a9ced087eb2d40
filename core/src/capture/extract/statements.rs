//! The built-in extractor: which spans of a user's turn are worth keeping.

use super::bans::Bans;
use super::reversal::Reversal;
use crate::capture::classify::{LabelScores, UTTERANCES};
use crate::capture::cues::Request;
use crate::capture::{cues, markers};
use crate::model::{FOUND, QUOTED, Turn};
use crate::settings::{ProjectSettings, catalog};
use crate::text::prose::Span;
use crate::text::{Words, prose};

/// A line of up to this many sentences may be one statement with its reason.
const MAX_SENTENCES_JOINED: usize = 3;
/// The keep probability that a sentence needs in a longer message, where most sentences only
/// specify the task at hand.
const STRICT_KEEP_SHARE: f32 = 0.92;
/// What a statement needs if it is longer than `TERSE_LENGTH`, or is a marked rule in a longer
/// message. Wordy talk about the task at hand is often taken for a statement.
const WORDY_KEEP_SHARE: f32 = 0.8;
const TERSE_LENGTH: usize = 100;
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

/// The probability that a todo needs if its words put work off, and if they do not.
const MARKED_TODO_SHARE: f32 = 0.1;
const UNMARKED_TODO_SHARE: f32 = 0.6;

/// Something to remember.
#[derive(Debug, Clone, PartialEq)]
pub struct Statement {
    pub content: String,
    pub kind: String,
    pub surface: &'static str,
    /// The speaker's exact words, if the content differs from them.
    pub quote: Option<String>,
    /// Where those words are in the turn.
    pub span: Span,
    /// The id and the words of the agent's turn that the user agreed to.
    pub proposal: Option<(String, String)>,
    /// Whether it reads well only together with the request that it arose from.
    pub needs_subject: bool,
    /// Whether the user is known to have said it.
    pub is_certain: bool,
    /// Whether the user explicitly asked to have it remembered.
    pub was_asked_for: bool,
}

impl Statement {
    /// A statement in the words at `span` of the turn's `text`.
    pub fn quoting(text: &str, span: Span, kind: &str) -> Self {
        Self {
            content: text[span.clone()].to_owned(),
            kind: kind.to_owned(),
            surface: QUOTED,
            quote: None,
            span,
            proposal: None,
            needs_subject: false,
            is_certain: true,
            was_asked_for: false,
        }
    }

    /// A decision that the words at `span` settle without spelling it out.
    pub fn settling(content: String, text: &str, span: Span) -> Self {
        Self::quoting(text, span, "decision").worded(content)
    }

    /// What the agent found out, and said at `span`.
    pub fn found(content: String, text: &str, span: Span) -> Self {
        Self {
            surface: FOUND,
            needs_subject: true,
            ..Self::quoting(text, span, "insight").worded(content)
        }
    }

    pub fn on_proposal(self, reply: &Turn, words: &str) -> Self {
        Self {
            needs_subject: true,
            proposal: Some((reply.id.clone(), words.to_owned())),
            ..self
        }
    }

    fn worded(mut self, content: String) -> Self {
        self.quote = Some(self.content).filter(|words| *words != content);
        Self { content, ..self }
    }

    /// The same statement without the line breaks inside its sentences.
    pub fn unwrapped(self) -> Self {
        let content = pattern!(r"\\?\s*\n\s*")
            .replace_all(&self.content, " ")
            .into_owned();
        self.worded(content)
    }

    pub fn overlaps(&self, span: &Span) -> bool {
        self.span.start < span.end && span.start < self.span.end
    }

    /// A statement that the user asked to have remembered. It is uncertain in the middle of a very
    /// long message, where the request probably belongs to a pasted document.
    pub fn asked_for(text: &str, span: Span) -> Self {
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
            ..Self::quoting(text, span, UTTERANCES.by_wording(words).kind())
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
    bans: Bans<'a>,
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
            bans: Bans::of(text),
        }
    }

    /// Each line's sentences, then the line as a whole if it may be one statement.
    pub fn spans(&self) -> Vec<Span> {
        self.lines
            .iter()
            .flat_map(|line| line.iter().cloned().chain(joined(line)))
            .collect()
    }

    /// The parts that may revise an earlier statement: each short line, or else its sentences.
    pub fn remarks(&self) -> Vec<Span> {
        let of_line =
            |line: &Vec<Span>| joined(line).map_or_else(|| line.clone(), |whole| vec![whole]);
        self.lines
            .iter()
            .filter(|_| self.sentences <= MAX_SENTENCES)
            .flat_map(of_line)
            .filter(|span| self.bans.on(span).is_none())
            .collect()
    }

    /// The statements to keep. `scores` must match [`spans`](Self::spans), in order.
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
                let words = &self.text[span.clone()];
                let is_reversal = !scores.is_worth_keeping()
                    || (scores.probability_of(&["decision"]) > 0.25
                        && Reversal::read(words).is_some());
                let kind = match scores.kind() {
                    _ if markers::defers_work(words)
                        && scores.probability_of(&["todo"]) >= MARKED_TODO_SHARE =>
                    {
                        "todo"
                    }
                    "todo" if scores.probability_of(&["todo"]) < UNMARKED_TODO_SHARE => {
                        scores.likeliest_of(&["decision", "insight", "code"])
                    }
                    _ if is_reversal => "decision",
                    kind => kind,
                };
                let ban = self.bans.on(&span);
                let mut statement = Statement::quoting(self.text, span, kind).unwrapped();
                if let Some(lead_in) = ban {
                    let content = format!("{lead_in} {}", statement.content);
                    statement.quote.get_or_insert_with(|| words.to_owned());
                    statement.content = content;
                }
                // People type no bold lead-ins. Those are pasted from a plan.
                let is_whole = !words.ends_with([':', '：'])
                    && !words.starts_with("**")
                    && !markers::asks(words)
                    && !markers::quotes_text(self.text);
                if is_whole
                    && !markers::is_passing(words)
                    && bounds.allow(words)
                    && !needs_its_conversation(words)
                {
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
            let words = text(span);
            let is_short = stands_alone && self.sentences <= FEW_SENTENCES;
            let is_marked = markers::sets_rule(words) || markers::defers_work(words);
            let is_marked_todo = markers::defers_work(words)
                && scores.probability_of(&["todo"]) >= 3.0 * MARKED_TODO_SHARE;
            match (is_short, is_marked) {
                (true, _) if is_marked_todo || reverses() => true,
                (true, _) if is_marked || prose::length(words) <= TERSE_LENGTH => {
                    scores.is_worth_keeping()
                }
                (true, _) | (false, true) => scores.keep() >= WORDY_KEEP_SHARE,
                (false, false) => scores.keep() >= STRICT_KEEP_SHARE,
            }
        };
        // "No foreign keys. We will shard later. Now add the table." is one statement and an aside.
        let core = sentences
            .iter()
            .position(|sentence| !is_aside(sentence))
            .zip(sentences.iter().rposition(|sentence| !is_aside(sentence)));
        if let Some((first, last)) = core {
            let first = first.saturating_sub(usize::from(points_back(text(&sentences[first].0))));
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
                last if position > 0 && points_back(text(span)) && is_kept(span, scores, false) => {
                    match last.filter(|_| follows) {
                        Some((last, _)) => last.end = span.end,
                        None => chosen.push((sentences[position - 1].0.start..span.end, *scores)),
                    }
                }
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

/// Whether a short sentence has a pronoun for its subject, as in "we do that on every commit".
fn points_back(sentence: &str) -> bool {
    Words::of(sentence).len() <= 5
        && pattern!(r"(?i)(?-u:\b)(?:it|that|this|them)(?-u:\b)").is_match(sentence)
}

/// Whether a text refers to something that only its conversation shows, such as "I like this idea",
/// and so would be useless in a later one.
fn needs_its_conversation(words: &str) -> bool {
    pattern!(r"(?i)^(?:[^.,]* )?(?:like|love|hate|prefer) (?:this|that|your) (?:idea|approach|proposal|plan|suggestion|one)(?-u:\b)|^(?:when|once|after|then) (?:they|their)(?-u:\b)|your (?:changes?|edits?|last|fix)|^(?:여전히|아직도|还是不|仍然)|^我.{0,3}喜欢这个(?:想法|方案|主意)|^(?:이|그) (?:아이디어|방법|제안) ?(?:이 |가 )?(?:좋|맘에|마음에)").is_match(words)
}
