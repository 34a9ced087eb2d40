//! Detects "remember this" and small talk. This needs no embedding model or LLM.

use super::classify::UTTERANCES;
use crate::text::prose;
use crate::text::prose::Span;

/// The text to remember is cut at this many bytes if its end is not clear.
pub const MAX_SUBJECT_LEN: usize = 2000;

/// What the user asked to have remembered.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    /// This span of the turn.
    These(Span),
    /// The turn contains only the request, so it refers to the previous turn.
    LastTurn,
}

/// What the text asks to be remembered.
pub fn requests(text: &str) -> Vec<Request> {
    let leading = pattern!(concat!(
        r"(?i)^\**(?:(?:please|pls|and|also|oh|ok|okay|btw|hey|so|just|now|claude|(?:can|could) you|i (?:want|need) you to)[, ]+)*",
        r"(?:(?:remember|memori[sz]e)(?: (?:this|that|the following))?(?: (?:for (?:later|next time|the future)|please))?(?:\**\s*[:,.!—–-]+\**\s*|$)",
        r"|remember (?:that )?|(?:save|store|add) (?:this|that) (?:to|in) (?:your )?memory(?:\s*[:,.!—–-]+\s*|$)",
        r"|(?:make a note|note (?:this|that) down|note for (?:later|the future))(?: that |\s*[:,.!—–-]+\s*|$))",
        r"|^(?:(?:另外|对了|还有|请|請|你|帮我|幫我|给我|麻烦|一定|务必|要)[，, ]?)*(?:记住|記住|牢记|记一下|記一下|记下来|記下來)",
        r"(?:这个|這個|这一?点|這一?點|这条|这件事)?[啊哈哦了]?[：:，,。！! ]*",
        r"|^(?:(?:이거|이건|이것도?|꼭|그리고|참|아)[, ]+)*(?:기억|메모)해 ?(?:둬|두세요|줘|주세요|놔|라|요)?(?:[:,.! ]+|$)",
    ));
    let trailing = pattern!(concat!(
        r"(?i)\s*[,;—–-]\s*(?:please |so |and )*remember (?:this|that)(?: please| for (?:later|next time))?[.!]*$",
        r"|[，, ](?:这个|这点|这条|请|你|帮我|给我)*(?:记住|記住|记一下|记下来)(?:这个|这一?点)?[啊哈哦了]?[。！!]*$",
        r"|[, ]+(?:이거 |이건 |꼭 )*기억해 ?(?:둬|두세요|줘|주세요|놔|라)?[.!]*$",
    ));
    let lines = prose::prose_lines(text);
    let mut requests = Vec::new();
    // Whatever follows a colon is to be remembered, even if it is code.
    if let Some(cue) = leading
        .find(text)
        .filter(|cue| cue.as_str().trim_end().ends_with([':', '：']) && cue.end() < text.len())
        && !lines
            .iter()
            .flatten()
            .any(|span| span.start <= cue.end() + 4 && cue.end() < span.end)
    {
        return vec![Request::These(
            cue.end()..text.floor_char_boundary(cue.end() + MAX_SUBJECT_LEN),
        )];
    }
    let whole = |sentences: &[Span]| Some(sentences.first()?.start..sentences.last()?.end);
    for (number, sentences) in lines.iter().enumerate() {
        for (position, span) in sentences.iter().enumerate() {
            let sentence = &text[span.clone()];
            let subject = match (leading.find(sentence), trailing.find(sentence)) {
                (Some(cue), _) if is_real_request(sentence, cue.as_str()) => {
                    span.start + cue.end()..span.end
                }
                (_, Some(cue)) => span.start..span.start + cue.start(),
                _ => continue,
            };
            if text[subject.clone()]
                .chars()
                .filter(|c| c.is_alphanumeric())
                .nth(1)
                .is_some()
            {
                // Include the next sentence as the reason, unless it is a command, question or
                // chatter.
                let is_reason = |next: &&Span| {
                    UTTERANCES
                        .by_wording(&text[(*next).clone()])
                        .probability_of(&["command", "question", "chatter"])
                        < 0.5
                };
                let end = sentences
                    .get(position + 1)
                    .filter(|_| subject.end == span.end)
                    .filter(is_reason)
                    .map_or(subject.end, |next| next.end);
                requests.push(Request::These(subject.start..end));
                continue;
            }
            // The sentence is only the cue. The subject is the rest of its passage, else the list
            // below it, else the text above it, else the previous turn.
            let beside =
                whole(&sentences[..position]).or_else(|| whole(&sentences[position + 1..]));
            let above = lines[..number].last();
            let below = &lines[number + 1..];
            match beside {
                Some(span) => requests.push(Request::These(span)),
                None if !below.is_empty() => {
                    let list =
                        below
                            .iter()
                            .filter_map(|line| whole(line))
                            .scan(None, |last_end, line| {
                                let is_apart = last_end.replace(line.end).is_some_and(|end| {
                                    text[end..line.start].matches('\n').count() > 1
                                });
                                (!is_apart).then_some(Request::These(line))
                            });
                    requests.extend(list);
                }
                None => {
                    let pasted = text[..span.start].trim_end();
                    let pasted = (!pasted.is_empty())
                        .then(|| 0..pasted.floor_char_boundary(MAX_SUBJECT_LEN));
                    requests.push(
                        above
                            .and_then(|line| whole(line))
                            .or(pasted)
                            .map_or(Request::LastTurn, Request::These),
                    );
                }
            }
        }
    }
    requests
}

/// Whether the cue is a real request. False for "remember when we…?", "remember me is broken" and
/// "remember to lint", which may be a one-off instruction.
fn is_real_request(sentence: &str, cue: &str) -> bool {
    let is_polite = pattern!(r"(?i)(?:can|could) you").is_match(cue) && cue.contains(" that");
    let has_other_meaning = pattern!(
        r"(?i)^(?:me|to|when|how|what|where|why|which|who)(?-u:\b)|^密[码碼]|^我[的功]?能?(?:功能|选项|按钮|勾选)"
    )
    .is_match(&sentence[cue.len()..]);
    let is_marked_off = cue.trim_end().ends_with([':', '：', ',', '，']) || cue.ends_with("that ");
    (is_marked_off || !has_other_meaning) && (is_polite || !prose::is_question(sentence))
}

/// Whether a text is only small talk, such as "ok" or "thanks, go on". It asks for nothing, and no
/// memory is relevant to it.
pub fn is_small_talk(text: &str) -> bool {
    let phrases = pattern!(concat!(
        r"(?i)^(?:[^\p{L}\p{N}]|(?:ok(?:ay)?|k|yes|yeah|yep|y|no|nope|n|sure|fine|please|thanks?|thx|you|hi|hello|hey|there|good|great",
        r"|nice|cool|perfect|looks|sounds|lgtm|go|ahead|on|continue|proceed|do|it|that|works|fair|enough|right|well|so|hmm+|done|morning|oh|keep|going|carry|stop|again|next|try|retry|resume|actually|wait|sorry|btw)(?-u:\b)",
        r"|[好行对是嗯哦的吧了啊呀]|可以|继续|繼續|谢谢|謝謝|多谢|你好|没问题|不错|收到",
        r"|[네넵응예어ㅇㅋㅎㄱ]|좋아요?|고마워요?|감사합니다|계속|진행|해줘|해|그래요?|오케이|안녕(?:하세요)?|그렇게)*$",
    ));
    text.len() < 200 && phrases.is_match(text)
}
