//! Finds what an agent's reply leaves for the user to decide: a proposal, or a list of options.

use super::classify::REPLIES;
use crate::text::prose;
use crate::text::prose::Span;

/// A proposal is looked for among this many of a reply's last sentences.
const CLOSING_SENTENCES: usize = 6;
/// The probability from which a sentence without a telling verb counts as a proposal.
const PROPOSAL_SHARE: f32 = 0.5;

/// A longer list is no choice.
const MAX_OPTIONS: usize = 9;

/// The undecided end of a reply.
#[derive(Default)]
pub struct Offer {
    /// In their order. There are none, or at least two.
    pub options: Vec<Span>,
    /// Whether the reply asks the user to pick one of the options.
    pub asks_for_choice: bool,
    /// Whether it speaks of them as options at all.
    pub names_choice: bool,
    /// The sentences that propose or recommend something.
    pub proposal: Vec<Span>,
    /// The closing question.
    pub question: Option<Span>,
    /// The sentence before that question.
    pub before_question: Option<Span>,
}

impl Offer {
    pub fn in_reply(reply: &str) -> Self {
        let sentences = prose::sentence_spans(reply);
        let text = |span: &Span| &reply[span.clone()];
        let closing = &sentences[sentences.len().saturating_sub(CLOSING_SENTENCES)..];
        let options = listed_options(reply);
        let is_outside_options =
            |span: &&Span| options.iter().all(|option| !option.contains(&span.start));
        let question = closing
            .iter()
            .rev()
            .take(3)
            .find(|span| asks_user(text(span)));
        // A question may also come before its options.
        let introduction = options
            .first()
            .and_then(|first| sentences.iter().rfind(|span| span.end <= first.start));
        let names_choice = pattern!(
            r"(?i)which|prefer|your call|up to you|pick|choose|options?|approach|alternative|candidates|choices|ways? to|could(?: use)?:|recommend|哪|选|選|方案|做法|推荐|어느|어떤|선택|방법|방식|후보|옵션|추천"
        );
        let is_near_end = options.last().is_some_and(|last| {
            sentences
                .iter()
                .filter(|span| span.start >= last.end)
                .count()
                <= CLOSING_SENTENCES
        });
        let asks_for_choice = is_near_end && {
            let after = options.last().map_or("", |last| &reply[last.end..]);
            let is_labelled = options
                .first()
                .is_some_and(|first| pattern!(OPTION_WORD).is_match(line_at(reply, first.start)));
            let is_introduced = introduction.is_some_and(|span| names_choice.is_match(text(span)));
            let asks = question.is_some() || introduction.is_some_and(|span| asks_user(text(span)));
            is_labelled
                || (names_choice.is_match(after) && (asks || is_introduced || recommends(after)))
                || (asks && is_introduced)
        };
        let is_under_heading = |span: &Span| {
            let above = reply[..span.start]
                .trim_end()
                .rsplit('\n')
                .next()
                .unwrap_or_default();
            pattern!(
                r"(?i)^(?:#+ |\*\*)(?:my |the )?(?:propos|recommend|suggest|建议|建議|제안|추천)"
            )
            .is_match(above)
        };
        let proposal = closing.iter().filter(is_outside_options).filter(|span| {
            is_under_heading(span)
                || recommends(text(span))
                || REPLIES.by_wording(text(span)).probability_of(&["proposal"]) >= PROPOSAL_SHARE
        });
        Self {
            proposal: proposal.cloned().collect(),
            before_question: question
                .and_then(|question| sentences.iter().rfind(|span| span.end <= question.start))
                .cloned(),
            question: question.cloned(),
            names_choice: names_choice.is_match(introduction.map_or(reply, text)),
            asks_for_choice,
            options,
        }
    }

    /// Where the undecided part of the reply starts, if it has one.
    pub fn start(&self, reply: &str) -> Option<usize> {
        let options = self.options.first().filter(|_| self.asks_for_choice);
        let options =
            options.map(|first| reply[..first.start].rfind('\n').map_or(0, |end| end + 1));
        let proposal = self.proposal.first().filter(|_| self.question.is_some());
        let starts = [proposal, self.question.as_ref()]
            .into_iter()
            .flatten()
            .map(|span| span.start);
        starts.chain(options).min()
    }
}

/// Whether the text speaks for something.
pub fn recommends(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)recommend|suggest|propose|(?-u:\b)i(?:['’]d| would) (?:go|pick|use|choose|lean|set|keep|start|stick)|i lean|my (?:pick|preference|vote)",
        r"|建议|建議|推荐|推薦|倾向|傾向|추천|제안|권장|권합|좋겠|어떨까"
    ))
    .is_match(text)
}

fn asks_user(sentence: &str) -> bool {
    prose::is_question(sentence)
        || pattern!(r"(?i)your call|up to you|let me know (?:which|if you(?:['’]d)? (?:want|like) me)|say the word|你来定|你决定|告诉我(?:选|用)|골라 ?주|선택해 ?주|정해 ?주").is_match(sentence)
}

const OPTION_WORD: &str = r"(?i)option|approach|alternative|方案|选项|選項|方法|옵션|방법|방안";

fn line_at(text: &str, at: usize) -> &str {
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// The position of a list's label, such as `2`, `b` or `二`, counted from 0.
pub fn position_of(label: char) -> Option<usize> {
    let series = [
        "123456789",
        "abcdefgh",
        "ABCDEFGH",
        "一二三四五六",
        "①②③④⑤⑥",
    ];
    series
        .iter()
        .find_map(|labels| labels.chars().position(|own| own == label))
}

/// The items of the reply's last list, without their labels.
fn listed_options(reply: &str) -> Vec<Span> {
    let labelled = pattern!(concat!(
        r"(?m)^ ?(?:[-*] )?(?:#+ )?(?:\*\*)?(?:(?i:option|approach|alternative|plan|方案|选项|選項|方法|옵션|방법|방안) ?([1-9A-Ha-h一二三四五六])(?:[.):：、]|\*\*| )",
        r"|[(（]?([1-9A-Ha-h])(?:[.:] |[)）、：]|\.\*\*|안[.: ])|([①-⑥]))|[ ：:](?:\*\*)?[(（]([1-9a-h])[)）]"
    ));
    let mut list: Vec<Span> = Vec::new();
    let mut last_list = Vec::new();
    let (mut is_named, mut is_in_code, mut read) = (false, false, 0);
    for found in labelled.captures_iter(reply) {
        let whole = found.get_match();
        let label = found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .and_then(|label| label.as_str().chars().next());
        is_in_code ^= reply[read..whole.start()].matches("```").count() % 2 == 1;
        read = whole.start();
        // The steps that are numbered inside "Option 1" are no options.
        if is_in_code || (is_named && found.get(1).is_none()) {
            continue;
        }
        match label.and_then(position_of) {
            Some(0) => {
                list = vec![whole.range()];
                is_named = found.get(1).is_some();
            }
            Some(position) if position == list.len() => {
                list.push(whole.range());
                last_list.clone_from(&list);
            }
            _ => {}
        }
    }
    if last_list.is_empty() {
        return unlabelled_options(reply);
    }
    let last_end = last_list
        .last()
        .map_or(0, |last| end_of_item(reply, last.start));
    let ends = last_list
        .iter()
        .skip(1)
        .map(|next| next.start)
        .chain([last_end]);
    last_list
        .iter()
        .zip(ends)
        .map(|(label, end)| label.end..end.max(label.end))
        .collect()
}

/// Where the last item of a list ends: with its paragraph, or under a heading, with the next one.
fn end_of_item(reply: &str, start: usize) -> usize {
    let mut breaks = reply[start..]
        .match_indices("\n\n")
        .map(|(at, _)| start + at);
    let end = breaks.next().unwrap_or(reply.len());
    let item = reply[start..end].trim();
    let is_heading = !item.contains('\n')
        && (item.starts_with('#') || (item.starts_with("**") && item.ends_with("**")));
    let end = if is_heading {
        breaks.next().unwrap_or(reply.len())
    } else {
        end
    };
    // The question may follow in the same paragraph.
    let sentences = prose::sentence_spans(&reply[start..end]);
    let question = sentences
        .iter()
        .skip(1)
        .rfind(|span| prose::is_question(&reply[start..end][(*span).clone()]));
    question.map_or(end, |question| start + question.start)
}

/// The rows of the reply's last table, or the items of its last bulleted list.
fn unlabelled_options(reply: &str) -> Vec<Span> {
    let mut list: Vec<Span> = Vec::new();
    let mut last_list = Vec::new();
    let mut start = 0;
    for line in reply.split_inclusive('\n') {
        let end = start + line.trim_end().len();
        if pattern!(r"^\|[ :|-]+$").is_match(line.trim_end()) {
            // What came before was the table's header.
            list.clear();
        } else if let Some(marker) = pattern!(r"^(?:[-*•] |\|)")
            .find(line)
            .filter(|marker| start + marker.end() <= end)
        {
            list.push(start + marker.end()..end);
        } else if !line.starts_with([' ', '\n', '\r']) {
            list.clear();
        }
        match list.len() {
            0 | 1 => {}
            2..=MAX_OPTIONS => last_list.clone_from(&list),
            _ => last_list.clear(),
        }
        start += line.len();
    }
    last_list
}

/// The alternatives in prose such as "we could use A, or we could use B".
pub fn alternatives_in(reply: &str) -> Vec<Span> {
    let connector = pattern!(
        r"(?i),? or (?:else )?|[;.] alternatively,? |[，,。；]?(?:或者|还是|還是|要么|也可以|另一[种種个個]是)|[,.?]? (?:아니면|또는|혹은) |거나 |(?:방법|방식)[과와] "
    );
    let lines = prose::prose_lines(reply);
    let closing = lines
        .iter()
        .rev()
        .take(2)
        .filter_map(|line| Some((line, line.first()?.start..line.last()?.end)));
    for (sentences, line) in closing {
        if let Some(found) = connector.find(&reply[line.clone()]) {
            let [before, after] = [found.start(), found.end()].map(|at| line.start + at);
            let first = sentences
                .iter()
                .rfind(|span| span.start < before)
                .map(|span| span.start..before);
            let second = sentences
                .iter()
                .find(|span| span.end > after)
                .map(|span| after..span.end);
            return first
                .zip(second)
                .map(|(first, second)| vec![first, second])
                .unwrap_or_default();
        }
    }
    Vec::new()
}
