//! Reads what a reply says about the comment that it answers, in English, Chinese or Korean.

use crate::review::requests::Verdict;
use crate::text::prose;

/// A longer reply is a discussion, whatever words it has.
const MAX_CLEAR_LEN: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Clear(Verdict),
    /// With the verdict that it leans to.
    Unclear(Verdict),
    /// Thanks or agreement, which changes no earlier answer.
    Courtesy,
}

/// The author's own prose, in lower case: without quotations, code, mentions and links.
pub fn own_words(body: &str) -> String {
    let foreign =
        pattern!(r"(?ms)```.*?(?:```|\z)|<!--.*?-->|^[ \t]*>[^\n]*|`[^`\n]*`|@[A-Za-z0-9-]+");
    let text = foreign.replace_all(body, " ");
    let text = pattern!(r"https?://\S+").replace_all(&text, "url");
    text.trim().to_lowercase().replace('’', "'")
}

/// Whether a comment says nothing about the code, as "LGTM" and "done" do.
pub fn is_chatter(body: &str) -> bool {
    let filler = pattern!(
        r"(?x) (?-u:\b)(?: lgtm | sgtm | ditto | same | here | as | above | below | too | also | nit | thanks? | thx | ty | you
        | ok(?:ay)? | done | fixed | nice | good | great | cool | looks? | sounds? | to | me | catch | agreed? | ack | yes | yep | yeah
        | no | nope | sure | right | makes | sense | got | it | this | one | see | updated | addressed | resolved | will | do
        | perfect | awesome | love | work | job | point | ah | oh | hmm+ | oops | fair | enough | ship | very | much | the | for | and )(?-u:\b)
        | :[a-z0-9_+-]+: | 好的? | 收到 | 同上 | 谢谢 | 感谢 | 同意 | 可以 | 没问题 | 不错 | 已(?:修改|修复|改) | 明白了? | 了解
        | 감사\w* | 좋\w* | 넵 | 네 | 확인\w* | 알겠\w* | 동의\w* | 수정(?:했|하였|완료)\w* | 반영\w*"
    );
    body.len() < 200
        && !filler
            .replace_all(&body.to_lowercase(), "")
            .contains(char::is_alphabetic)
}

pub fn read(body: &str) -> Answer {
    let text = own_words(body);
    let dismissal = pattern!(
        r"(?x) (?-u:\b)(?: intended | intentional(?:ly)? | deliberate(?:ly)? | on\ purpose | by\ design | false\ (?:positive|alarm)
        | won'?t\ ?fix | will\ not\ fix | not\ (?:a|an)\ (?:real\ )?(?:bug|issue|problem|concern) | not\ applicable | does(?:n't|\ not)\ apply
        | (?:is|'s|as)\ expected | expected\ behaviou?r | (?:fine|ok|okay|correct)\ as\ (?:it\ )?is | no\ change\ (?:is\ )?needed
        | (?:leav(?:e|ing)|keep(?:ing)?)\ (?:it\ |this\ )?as[\ -]is )(?-u:\b)
        | 故意 | 有意(?:为之|的|这) | 特意 | 符合预期 | 预期(?:的)?行为 | 设计如此 | 就是这[样么]设计 | 误报 | 不是(?:问题|\ ?bug) | (?:不用|无需|不需要)修?改
        | 의도(?:된|한|적|입니다|했) | 일부러 | 오탐 | 문제(?:가\ |는\ |\ )?없 | 버그(?:가)?\ 아 | 수정(?:할\ 필요(?:가|는)?\ 없|하지\ 않겠)"
    );
    let fix = pattern!(
        r"(?x) (?: ^ | [.,!:;—-]\s* | (?-u:\b)(?:i|i've|we|we've|now|been|is|it's|just|and)\s+ )
          (?: fixed | addressed | resolved | corrected ) (?-u:\b)
        | (?: ^ | [.,!:;—-]\s* ) (?: done | updated | removed | changed | renamed | added | reverted | applied ) (?: \s*(?:[.,!]|$) | \ (?:in|now|it|thanks)(?-u:\b) )
        | 已经?在?.{0,24}?(?:修复|修改|修正|解决|改) | [改修]好了 | (?:修复|修改|改)了
        | (?:수정|반영|해결|변경)\ ?(?:했|하였|완료|됐|되었) | 고쳤"
    );
    let agreement = pattern!(
        r"(?x) (?-u:\b)(?: (?:good|nice|great)\ (?:catch|point|call|find) | you(?:'re|\ are)\ right | (?:will|i'll|we'll|please)\ (?:fix|address) | will\ do )(?-u:\b)
        | 说得对 | 确实(?:是|有)(?:个)?(?:问题|\ ?bug) | (?:稍后|马上|我来|请)修?[改复] | 좋은\ 지적 | (?:수정|반영)하겠 | 고치겠 | 수정해\ ?주세요"
    );
    let doubt = pattern!(
        r"(?x) [?？] | (?-u:\b)(?: maybe | perhaps | probably | possibly | might | may | not\ sure | unsure | i\ (?:think|guess|believe|assume|suppose)
        | i\ don't\ (?:think|know) | seems? | if | unless | whether | but | however | though | partly | partially | originally | should | would | could )(?-u:\b)
        | 吗 | 可能 | 也许 | 或许 | 应该 | 好像 | 不确定 | 是否 | 是不是 | 如果 | 但 | 不过 | 인가요 | [나까]요 | 아마 | 것\ 같 | 모르겠 | 지만 | 는데 | 라면"
    );
    // A cue that is denied, as in "not intended", "未修复" and "의도한 게 아닙니다".
    let is_denied = |cue: regex::Match<'_>| {
        let before = pattern!(
            r"(?:(?-u:\b)(?:not|never|no|nothing|hardly)|n't)(?:\s+\S+){0,3}\s*$|[不没未非无][^，。,.]{0,3}$|(?:^|\s)[안못]\s*$"
        );
        let after = pattern!(r"^[^.,]{0,12}(?:아니|아닙|아닌|아님|않|못)|^\s+to\s");
        let starts_clause = cue.as_str().starts_with(['.', ',', '!', ':', ';']);
        (!starts_clause && before.is_match(&text[..cue.start()]))
            || after.is_match(&text[cue.end()..])
    };
    let has = |cue: &regex::Regex| cue.find_iter(&text).any(|found| !is_denied(found));
    let is_any_denied = [dismissal, fix]
        .iter()
        .any(|cue| cue.find_iter(&text).any(is_denied));
    let (is_dismissed, is_fixed, is_agreed) = (has(dismissal), has(fix), has(agreement));
    let leaning = match (is_fixed, is_dismissed) {
        (true, _) => Verdict::Fixed,
        (_, true) => Verdict::Dismissed,
        _ if is_agreed || is_any_denied => Verdict::Accepted,
        _ if is_chatter(&text) => return Answer::Courtesy,
        _ => return Answer::Unclear(Verdict::Dismissed),
    };
    let is_mixed = is_dismissed && (is_fixed || is_agreed || is_any_denied);
    let is_clear = (is_fixed || is_dismissed || is_agreed)
        && !is_mixed
        && !doubt.is_match(&text)
        && prose::length(&text) <= MAX_CLEAR_LEN;
    if is_clear {
        Answer::Clear(leaning)
    } else {
        Answer::Unclear(leaning)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_answers_are_verdicts() {
        let dismissals = [
            "Intended.",
            "This is by design, the gateway retries.",
            "False positive",
            "Not a bug: `x` is never empty",
            "这是故意的",
            "误报，不用改",
            "의도된 동작입니다",
        ];
        let fixes = [
            "Fixed in 3f2a9c1",
            "Good catch, fixed.",
            "Done",
            "Not intended, fixed in #12",
            "已在 3f2a9c1 修复",
            "수정했습니다",
        ];
        let agreements = ["Good catch, will fix", "좋은 지적입니다"];
        for (replies, verdict) in [
            (&dismissals[..], Verdict::Dismissed),
            (&fixes, Verdict::Fixed),
            (&agreements, Verdict::Accepted),
        ] {
            for reply in replies {
                assert_eq!(read(reply), Answer::Clear(verdict), "{reply}");
            }
        }
    }

    #[test]
    fn doubts_denials_and_quotations_are_not() {
        for reply in [
            "Is this intended?",
            "That was not intended",
            "I think it's intentional",
            "This isn't a false positive",
            "> by design\n\nWho says so",
            "It is intended to return a list",
            "This is not fixed yet",
            "The buffer has a fixed size",
            "这不是故意的",
            "还没有修复",
            "의도한 게 아닙니다",
            "Let me ask the team",
        ] {
            assert!(matches!(read(reply), Answer::Unclear(_)), "{reply}");
        }
    }

    #[test]
    fn short_comments_are_chatter_only_if_they_say_nothing() {
        for comment in [
            "LGTM",
            "+1",
            "👍",
            "Same here",
            "Nit",
            "Thanks!",
            "同上",
            "감사합니다",
        ] {
            assert!(is_chatter(comment), "{comment}");
        }
        for comment in ["SQL injection!", "Use UTC", "Typo", "空指针", "오타"] {
            assert!(!is_chatter(comment), "{comment}");
        }
    }
}
