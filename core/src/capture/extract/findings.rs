//! What the agent found out: root causes and gotchas, in its own words.

use super::statements::Statement;

use crate::capture::classify::{LabelScores, REPLIES, UTTERANCES};
use crate::capture::offers::Offer;
use crate::capture::passages::Echoes;
use crate::engine::Handle;
use crate::model::DELETED_MARK;
use crate::support::{Result, Warning};
use crate::text::prose::Span;
use crate::text::{Words, prose};

/// The probability that a finding needs, and that the sentence after it needs to be part of it.
const FINDING_SHARE: f32 = 0.6;
const SEQUEL_SHARE: f32 = 0.35;
/// The probability by wording from which a sentence is embedded for a closer look.
const WORTH_A_LOOK: f32 = 0.15;
const MAX_SENTENCES: usize = 60;
const MIN_WORDS: usize = 5;
const MAX_LENGTH: usize = 420;

/// One of the agent's turns, with the user's request before it.
pub struct Reply<'a> {
    pub text: &'a str,
    pub request: &'a str,
}

/// The one best finding of each reply, if it has any. The rest of a reply is found as passages.
pub fn findings_in(
    store: &Handle,
    replies: &[Reply<'_>],
    echoes: &Echoes,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Vec<Statement>>> {
    let spans: Vec<Vec<Span>> = replies
        .iter()
        .map(|reply| claims_in(reply, echoes))
        .collect();
    let texts = replies
        .iter()
        .zip(&spans)
        .flat_map(|(reply, spans)| spans.iter().map(|span| &reply.text[span.clone()]));
    let is_promising = |scores: &LabelScores| scores.probability_of(&["finding"]) >= WORTH_A_LOOK;
    let mut scores = REPLIES
        .classify_all(store, &texts.collect::<Vec<_>>(), is_promising, warnings)?
        .into_iter();
    let choose = |(reply, spans): (&Reply<'_>, Vec<Span>)| {
        let shares = scores
            .by_ref()
            .map(|scores| scores.probability_of(&["finding"]));
        let scored: Vec<(Span, f32)> = spans.into_iter().zip(shares).collect();

        let best = (0..scored.len())
            .rev()
            .max_by(|a, b| scored[*a].1.total_cmp(&scored[*b].1));
        let Some(best) = best.filter(|best| scored[*best].1 >= FINDING_SHARE) else {
            return Vec::new();
        };
        // The sentences around it may explain the same thing.
        let mut span = scored[best].0.clone();
        for (other, share) in [
            scored.get(best + 1),
            best.checked_sub(1).map(|at| &scored[at]),
        ]
        .into_iter()
        .flatten()
        {
            let joined = span.start.min(other.start)..span.end.max(other.end);
            let between = &reply.text[span.end.min(other.end)..span.start.max(other.start)];
            if *share >= SEQUEL_SHARE
                && !between.contains(char::is_alphabetic)
                && prose::length(&reply.text[joined.clone()]) <= MAX_LENGTH
            {
                span = joined;
            }
        }
        vec![finding(reply, span)]
    };
    Ok(replies.iter().zip(spans).map(choose).collect())
}

fn finding(reply: &Reply<'_>, span: Span) -> Statement {
    let content = prose::plain(&reply.text[span.clone()].replace("\n- ", " "));
    Statement::found(content, reply.text, span)
}

/// The sentences that could be findings, each with those that continue it.
fn claims_in(reply: &Reply<'_>, echoes: &Echoes) -> Vec<Span> {
    let text = reply.text;
    // Without a problem to solve, a reply mostly describes, unless it says that it found something.
    let announces = pattern!(
        r"(?i)root cause|gotcha|turns out|the catch|pitfall|takeaway|heads.up|worth knowing|beware|culprit|根本原因|原因是|坑|注意|원인|주의할|알고 보니"
    );
    // A reply to deleted words is likely to repeat them.
    if !(announces.is_match(text) || reports_problem(reply.request))
        || reply.request.contains(DELETED_MARK)
    {
        return Vec::new();
    }
    let end = Offer::in_reply(text).start(text).unwrap_or(text.len());
    let continues = pattern!(
        r"(?i)^(?:so|therefore|thus|hence|that|this|it|they|which|because|as a result|and|but)(?-u:\b)|^(?:所以|因此|导致|这|它|而|그래서|따라서|이 때문|이로 인해|그 결과|즉)"
    );
    let mut claims: Vec<Span> = Vec::new();
    for span in prose::sentence_spans(text)
        .into_iter()
        .take_while(|span| span.end <= end)
        .take(MAX_SENTENCES)
    {
        let fits = |last: &&mut Span| {
            !text[last.end..span.start].contains(char::is_alphabetic)
                && prose::length(&text[last.start..span.end]) <= MAX_LENGTH
        };
        match claims.last_mut().filter(fits) {
            Some(last) if continues.is_match(&text[span.clone()]) => last.end = span.end,
            _ => claims.push(span),
        }
    }
    claims.retain(|span| {
        let words = &text[span.clone()];
        // A guess is no finding, and a line that ends in a colon only introduces one.
        let is_hedged = pattern!(r"(?i)(?-u:\b)(?:might|may be|maybe|probably|likely|perhaps|possibly|could be|i (?:suspect|think|guess)|let me)(?-u:\b)|可能|也许|或许|让我|것 같|수도 있|듯").is_match(words);
        let is_own_work = pattern!(r"(?i)^\W*(?:i|i['’](?:ve|ll|m|d)|now|fixed|added|updated|changed|removed)(?-u:\b)|(?-u:\b)(?:so i|your screenshot)(?-u:\b)|(?-u:\b)now (?:[a-z]+s|use|match|align)(?-u:\b)|겠습니다").is_match(words);
        // A finding stands alone, and says why or what to beware of.
        let leans_on_context = pattern!(r"^(?:[a-z]+ [a-z]+ |(?i:this|that|it|same|for the|here|there)(?-u:\b)|这样|這樣|那|[이그] )|(?i-u:\b(?:will now|still|next|around line)\b)").is_match(words);
        let explains = pattern!(concat!(
            r"(?i)(?-u:\b)(?:because|so|since|caus[a-z]+|due to|which|means|but|silently|instead|unless|never|only|otherwise|overwrit[a-z]+|ignor[a-z]+)(?-u:\b)|n['’]t|→",
            r"|因为|因為|导致|導致|所以|原因|问题出|由于|否则|但|却|会|때문|원인|[아어해라]서|[는은]데|지만|므로|않|니까"
        ))
        .is_match(words);
        explains && !leans_on_context && !is_own_work && Words::of(words).len() >= MIN_WORDS
            && prose::length(words) <= MAX_LENGTH
            && !is_hedged
            && !prose::is_question(words)
            && !words.ends_with([':', '：'])
            && echoes.source_of(words).is_none()
    });
    claims
}

fn reports_problem(request: &str) -> bool {
    let start = &request[..request.floor_char_boundary(600)];
    pattern!(r"(?i)why|fail|error|bug|crash|broke|(?-u:\b)hang|slow|stuck|wrong|flak|leak|timeout|n['’]?t work|为什么|为啥|為什麼|怎么回事|报错|失败|왜|에러|오류|실패|안 ?[돼되됨]").is_match(start)
        || UTTERANCES.by_wording(start).probability_of(&["report"]) >= 0.4
}
