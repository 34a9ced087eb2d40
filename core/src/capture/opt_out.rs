//! Detects a request not to remember something. It is obeyed before anything is stored.
//!
//! Patterns catch the plain wordings for certain, and a classifier the others. In doubt the turn is
//! dropped, but only a clear request deletes earlier ones.

use regex::Regex;

use super::classify::{LabelScores, OPT_OUTS, could_opt_out};
use super::cues::{Request, is_small_talk, requests};
use crate::engine::Handle;
use crate::support::{Result, Warning};
use crate::text::prose;

const PRIVATE: [&str; 3] = ["private", "private_last", "private_all"];
/// The probability from which a sentence is embedded for a closer look, from which its turn is
/// dropped, and from which earlier turns may be deleted for it.
const WORTH_A_LOOK: f32 = 0.03;
const LIKELY: f32 = 0.45;
const CLEAR: f32 = 0.55;
/// What dropping a turn needs if the request has none of the usual words.
const UNUSUAL_BUT_LIKELY: f32 = 0.65;
/// What deleting them needs if the request has none of the usual words.
const OVERWHELMING: f32 = 0.85;
/// A clause is judged without the rest of its sentence, and so must be clearer.
const CLAUSE_MARGIN: f32 = 0.25;
/// In a longer message, only this many sentences at each end are read.
const SENTENCES_AT_EACH_END: usize = 20;
/// A request that is longer than this holds the private words itself.
const BARE_LENGTH: usize = 100;

/// What the user asked not to have remembered. The words that ask are never stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OptOut {
    ThisTurn,
    /// All of this turn but these first words.
    RestOfTurn(String),
    NextTurn,
    /// An earlier turn. These words may say which.
    Earlier(String),
    /// The rest of the conversation.
    FromNowOn,
    Conversation,
    /// Ends `FromNowOn` or `Conversation`.
    Resume,
}

impl OptOut {
    /// Whether it covers all later turns.
    pub fn lasts(&self) -> bool {
        matches!(self, Self::FromNowOn | Self::Conversation)
    }
}

/// The opt-out in each of a user's messages.
pub fn detect_all(
    store: &Handle,
    texts: &[String],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Option<OptOut>>> {
    let pieces: Vec<_> = texts.iter().map(|text| pieces_of(text)).collect();
    let words: Vec<&str> = pieces.iter().flatten().map(|piece| piece.words).collect();
    let is_promising =
        |scores: &LabelScores| scores.probability_of(&["other"]) < 1.0 - WORTH_A_LOOK;
    let mut scores = OPT_OUTS
        .classify_all(store, &words, is_promising, warnings)?
        .into_iter();
    let decide = |(text, pieces): (&String, &Vec<Piece<'_>>)| {
        decide(
            text,
            &pieces
                .iter()
                .copied()
                .zip(scores.by_ref())
                .collect::<Vec<_>>(),
        )
    };
    Ok(texts.iter().zip(&pieces).map(decide).collect())
}

/// As `detect_all`, by wording alone.
pub fn detect(text: &str) -> Option<OptOut> {
    let scored = pieces_of(text)
        .into_iter()
        .map(|piece| (piece, OPT_OUTS.by_wording(piece.words)));
    decide(text, &scored.collect::<Vec<_>>())
}

/// A part of a message that may be the request.
#[derive(Clone, Copy)]
struct Piece<'a> {
    words: &'a str,
    is_whole_sentence: bool,
    /// Whether it is part of a request to remember something.
    is_asked_for: bool,
    is_about_data: bool,
}

fn pieces_of(text: &str) -> Vec<Piece<'_>> {
    let mut sentences: Vec<&str> = prose::sentence_spans(text)
        .into_iter()
        .map(|span| &text[span])
        .collect();
    if sentences.len() > 2 * SENTENCES_AT_EACH_END {
        sentences.drain(SENTENCES_AT_EACH_END..sentences.len() - SENTENCES_AT_EACH_END);
    }
    // The request is often on the same line as something pasted.
    for line in text
        .lines()
        .next()
        .into_iter()
        .chain(text.lines().next_back())
    {
        if !sentences
            .iter()
            .any(|sentence| line.contains(sentence) || sentence.contains(line))
        {
            sentences.push(line);
        }
    }
    let asked_for: Vec<&str> = requests(text)
        .into_iter()
        .filter_map(|request| match request {
            Request::These(span) => Some(&text[span]),
            Request::LastTurn => None,
        })
        .collect();
    let mut pieces = Vec::new();
    for words in sentences {
        let is_asked_for =
            !requests(words).is_empty() || asked_for.iter().any(|asked| words.contains(asked));
        let is_about_data = is_about_data(words);
        pieces.push(Piece {
            words,
            is_whole_sentence: true,
            is_asked_for,
            is_about_data,
        });
        let clauses = pattern!(r"[,;:] |[，；：()（）—]| - ")
            .split(words)
            .map(str::trim);
        let clauses =
            clauses.filter(|clause| clause.len() < words.len() && prose::length(clause) >= 8);
        pieces.extend(clauses.take(8).map(|words| Piece {
            words,
            is_whole_sentence: false,
            is_asked_for,
            is_about_data,
        }));
    }
    pieces
}

/// Whether the sentence says what the program must not store, and nothing about the conversation.
fn is_about_data(sentence: &str) -> bool {
    pattern!(r"(?i)^(?:hash|encrypt) |(?-u:\b)(?:to|in) (?:the )?(?:logs|disk|database|db|cookies?)(?-u:\b)|到日志|日志里|로그에")
        .is_match(sentence)
        && !pattern!(r"(?i)(?-u:\b)(?:i|me|my|your?|this|that|memory|remember|chat|conversation)(?-u:\b)|我|你|这|這|刚|记忆|이[건거 ]|방금|기억|대화|얘기")
            .is_match(sentence)
}

fn decide(text: &str, pieces: &[(Piece<'_>, LabelScores)]) -> Option<OptOut> {
    let confidence = |(piece, scores): &(Piece<'_>, LabelScores)| {
        let margin = if piece.is_whole_sentence {
            0.0
        } else {
            CLAUSE_MARGIN
        };
        if piece.is_asked_for || piece.is_about_data {
            0.0
        } else {
            scores.probability_of(&PRIVATE) - margin
        }
    };
    let matches = |pattern: &Regex| {
        let whole = pieces.iter().map(|(piece, _)| piece.words);
        whole
            .chain(text.lines().next())
            .chain(text.lines().next_back())
            .any(|words| pattern.is_match(words))
    };
    let best = pieces
        .iter()
        .max_by(|a, b| confidence(a).total_cmp(&confidence(b)))?;
    let is_plain = matches(about_memory());
    let takes_back = matches(pattern!(
        r"(?i)(?:^|[,.;] |please |pls |and |to )forget (?:what|everything|anything|all) i(?:['’]ve)? (?:just )?(?:told|said|mentioned|wrote)(?: you)? (?:about|earlier|before|yesterday)"
    ));
    if !(is_plain
        || takes_back
        || matches(about_message())
        || confidence(best)
            >= if could_opt_out(best.0.words) {
                LIKELY
            } else {
                UNUSUAL_BUT_LIKELY
            })
    {
        let resumes = pieces
            .iter()
            .any(|(_, scores)| scores.probability_of(&["resume"]) >= CLEAR);
        return resumes.then_some(OptOut::Resume);
    }
    let is_clear_about = |label: &str| {
        pieces.iter().any(|each @ (piece, scores)| {
            let needed = if could_opt_out(piece.words) {
                CLEAR
            } else {
                OVERWHELMING
            };
            confidence(each) >= needed && scores.likeliest_of(&PRIVATE) == label
        })
    };
    let requested: Vec<&str> = pieces
        .iter()
        .filter(|each| each.0.is_whole_sentence && each.1.probability_of(&PRIVATE) >= LIKELY / 2.0)
        .map(|(piece, _)| piece.words)
        .collect();
    let requested = requested.join(" ");

    let names_onward = pattern!(
        r"(?i)from (?:now|here|this point)|going forward|(?:the )?rest of|until i|从现在|從現在|从这里|往后|接下来的|以下|지금부터|이제부터|여기서부터|앞으로"
    );
    let names_all_so_far = pattern!(
        r"(?i)(?:everything|all)(?: [a-z'’]+){0,4} (?:so far|today|until now)|到目前|前面(?:所有|全部)|지금까지|여태"
    );
    let points_ahead = pattern!(
        r"(?i)about to|going to (?:say|tell|paste)|(?:next|following) (?:message|turn|prompt|thing|one|bit|part)|comes next|接下来|接下來|下面|下一[条句條]|다음 ?(?:메시지|말|얘기|거|건|턴|내용)|이제 (?:할|말할)"
    );
    let is_bare = is_plain
        && is_small_talk(&about_memory().replace(text, " "))
        && !text.contains([':', '：']);
    Some(
        if is_clear_about("private_all")
            || (is_clear_about("private_last") && names_all_so_far.is_match(&requested))
            || names_onward.is_match(&requested)
        {
            let only_stops =
                pattern!(r"(?i)^\W*(?:please )?(?:stop|pause|turn off)|停止|暂停|멈춰|중지")
                    .is_match(&requested);
            if only_stops || names_onward.is_match(&requested) {
                OptOut::FromNowOn
            } else {
                OptOut::Conversation
            }
        } else if is_bare || takes_back || is_clear_about("private_last") {
            OptOut::Earlier(requested)
        } else if prose::length(text) <= BARE_LENGTH
            && requested.len() * 2 > text.len()
            && points_ahead.is_match(best.0.words)
            && !text.contains([':', '：'])
        {
            OptOut::NextTurn
        } else if let Some(before) = words_before_private_part(text, pieces) {
            OptOut::RestOfTurn(before.to_owned())
        } else {
            OptOut::ThisTurn
        },
    )
}

/// The sentences before a request that covers only what follows it, as "don't keep this next bit" does.
fn words_before_private_part<'a>(
    text: &'a str,
    pieces: &[(Piece<'_>, LabelScores)],
) -> Option<&'a str> {
    let (first, _) = pieces.iter().find(|(piece, scores)| {
        piece.is_whole_sentence && scores.probability_of(&PRIVATE) >= WORTH_A_LOOK
    })?;
    let names_rest = pattern!(
        r"(?i)(?:next|following) (?:bit|part|sentence|line|thing)|what follows|(?:下面|接下来|后面)这?[句段]|다음 (?:말|문장|내용)"
    );
    let before = text[..text.find(first.words)?].trim();
    (names_rest.is_match(first.words) && !before.is_empty()).then_some(before)
}

fn about_memory() -> &'static Regex {
    // Matches only at the start of a clause, since "I don't remember this function" is no request.
    pattern!(concat!(
        r"(?i)(?:^|[.,;:!?(—–-]\s*|(?-u:\b)(?:please|pls|plz|but|and|just|so|btw|oh|ok|okay|actually|also) )",
        r"(?:(?:don['’]?t|do not|no need to|never|you (?:don['’]?t (?:need|have) to|needn['’]?t|shouldn['’]?t)) (?:bother )?",
        r"(?:remember|memori[sz]e)(?:ing)?(?: (?:any of )?(?:this|that|it|what i)(?-u:\b)(?: (?:just )?said| one| message| part)?|\s*(?:$|[.,;:!]))",
        r"|forget (?:i|what i) (?:just )?(?:said|mentioned|told you)(?: that| this| it)?\s*(?:$|[.,;:!]))",
        r"|(?:don['’]?t|do not) (?:put|add|save|store|keep|write) (?:this|that|it) (?:in|to|into|as) (?:your |a )?(?:memory|notes)\s*(?:$|[.,;:!])",
        r"|(?:keep|leave) (?:this|that|it) out of (?:your )?(?:memory|notes)",
        r"|(?:(?:这|這|刚才|剛才|上面).{0,4})?(?:别|別|不要|不用|不必|无需|不需要|请勿)(?:把(?:这|這|刚才).{0,5})?(?:记住|記住|记下来?|記下來?|记|記)",
        r"(?:这|這|刚才|剛才|上面|我说)?(?:那)?(?:个|個|句|条|條|段|些|的|件事)?(?:话|話)?(?:啊|哈|了|哦|吧|呀|啦|喔|到记忆里|进记忆)*",
        r"(?:$|[，。,.!！：:；;)） ])|当我没说|當我沒說",
        r"|(?:(?:이건|이거는?|그건|그거는?|방금 ?(?:한 )?(?:말|건|거)[은는]?) ?)?(?:기억(?:은 |하|해 ?두)(?:지 ?(?:마세요|말아 ?줘|마|말)|안 ?해도)|기억 안 해도|기억할 필요 ?없)|못 들은 걸로",
    ))
}

fn about_message() -> &'static Regex {
    // These verbs also apply to data, so the pattern requires a reference to the message. A match
    // never refers to the previous turn.
    pattern!(concat!(
        r"(?i)(?:^|[.,;:!?(—–-]\s*|(?-u:\b)(?:please|pls|but|and|just) )(?:don['’]?t|do not|no need to) (?:save|store|record|note|write) ",
        r"(?:any of )?(?:this|that)(?: one| message| part| down| please| anywhere)*\s*(?:$|[.,;:!)—–]|- |but |though)",
        r"|off the record|not for (?:the record|your memory)",
        r"|(?:这|這|刚才|下面)(?:那)?(?:句|条|條|段|件事|个)话?(?:就)?(?:别|別|不要|不用|不必|无需)(?:记录|記錄|保存|存)(?:下来)?[啊哈了哦吧]*(?:$|[，。,.!！：: ])",
        r"|(?:别|別|不要|不用)(?:记录|記錄|保存|存)(?:这|這)(?:句|条|條|段|个)话?(?:$|[，。,.!！：: ])",
        r"|(?:이건|이거는?|이것은|(?:이|방금|지금) ?(?:한 |하는 )?(?:말|얘기|내용|메시지)[은는]?) ?(?:굳이 |절대 )?",
        r"(?:저장|기록|메모)(?:은 |하)?(?:지 ?(?:마|말)| ?안 ?해도| ?할 필요 ?없)|오프 ?더 ?레코드",
    ))
}
