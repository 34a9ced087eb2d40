//! Reads a user's short answer: whether it agrees, and which of several options it picks.

use crate::capture::offers::position_of;
use crate::text::{Words, prose};

/// An answer is looked for in this many of a turn's first clauses.
const CLAUSES: usize = 4;
/// The words that go with a pick without saying which.
const FILLER: &str = concat!(
    r"(?i)(?-u:\b)(?:ok(?:ay)?|yes|yeah|yep|sure|fine|please|pls|plz|thanks|let['’]?s|lets|go(?:ing)?|with|for|do|use|take|try|pick|choose|prefer|want|like",
    r"|i['’]?(?:ll|d)?|we['’]?(?:ll)?|think|guess|say|the|one|it|is|that|sounds?|seems?|looks?|good|best|better|right|then|just|now|definitely|obviously|probably|anything|but|wait|hmm+|actually|ahead|and|not|no|option|number)(?-u:\b)",
    r"|那就|就|吧|好了|好的|好|行|选|選|用|按|走|来|來|做|我们|我|要|这个|那个|的|了|不|别|和|个|個|种|種",
    r"|으로|로|가자|가죠|갈게요?|갑시다|가요|하자|할게요?|해 ?줘|해 ?주세요|합시다|부탁\p{Hangul}*|진행\p{Hangul}*|그냥|그럼|좋\p{Hangul}*|ㄱ+|ㅇㅇ|ㅇㅋ|말고|이랑|랑|거|걸|[^\p{L}\p{N}]"
);

/// Whether the answer starts by agreeing.
pub fn agrees(answer: &str) -> bool {
    let assent = pattern!(concat!(
        r"(?i)^[^\p{L}\p{N}]*(?:(?:oh|ah|hmm+|well|then|嗯+|那|음+|아)[, ，.]*)?(?:",
        r"(?:y|ya|yah|yes|yess+|yeah|yea|yep|yup|sure|ok|okay|k|kk|alright|all right|fine|agreed?|i agree|approved|absolutely|definitely|exactly|perfect|great|good (?:idea|call|plan)|lgtm|sgtm|deal",
        r"|that(?:['’]?s| is| would be|['’]d be)(?: [a-z]+)? (?:fine|good|great|ok|okay|acceptable|perfect)|(?:that |this )?(?:sounds|seems|looks) (?:good|great|right|fine|reasonable|sensible|like a plan)|(?:that )?makes sense|(?:that )?works(?: for me)?|go (?:ahead|for it|with (?:that|it))",
        r"|(?:please |just |let['’]?s )?do (?:it|that|so)|please do|let['’]?s go(?: with (?:that|it))?|ship it|make it so|proceed|why not)(?-u:\b)",
        r"|(?:好的?|好啊|好吧|行|可以|同意|没问题|沒問題|对|對|嗯|中|成|妥|要|是的)(?:$|[的啊吧呀，,。！! ]|就|那|按|听)|就(?:这么|這麼|这样|這樣|按|照)|按你|照你|听你|聽你",
        r"|(?:네|넵|넹|응|웅|예|어|ㅇㅇ|ㅇㅋ|ㄱㄱ|오케이|오키|콜|그래요?)(?:$|[ ,.!~])|좋아|좋습|좋네|좋은 생각|그렇게 ?(?:하|해|합|가|진행)|그걸로|그러자|그럽시다|동의|진행(?:해|하|시)",
        r")|^\s*(?:👍|\+1)"
    ));
    let backs_out = pattern!(
        r"(?i)(?-u:\b)(?:but (?:no|not|don['’]?t|first|wait)|not (?:yet|now|sure)|hold (?:on|off)|never ?mind|let me think|later)(?-u:\b)|先不|先别|算了|再想想|나중에|일단 보류|하지 ?마"
    );
    let first = first_clauses(answer);
    let goes_ahead = pattern!(
        r"(?i)(?:^|, )(?:so |then |please )?(?:go ahead|do it|do that|go for it)[.!]*(?:$|,)|就这么(?:办|定)|그렇게 ?(?:하자|해)"
    );
    (assent.is_match(answer) || goes_ahead.is_match(first)) && !backs_out.is_match(first)
}

/// Whether the answer leaves the choice to the agent.
pub fn defers(answer: &str) -> bool {
    pattern!(r"(?i)your (?:pick|call|choice|rec|suggestion)|you (?:pick|choose|decide|recommend|suggest)|(?:the )?recommended|up to you|你(?:推荐|推薦|建议|建議|说|說)的|你来定|你定|你看着办|听你|推荐的|推薦的|추천(?:한|하는|대로|안| ?대로)|알아서")
        .is_match(first_clauses(answer))
}

/// The start of a turn, where an answer would be.
pub fn first_clauses(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let end = pattern!(CLAUSE_END).find_iter(line).nth(CLAUSES - 1);
    &line[..end.map_or(line.len(), |end| end.start())]
}

const CLAUSE_END: &str = r"[,.;!] |[，。；！]| - |말고";

/// What an answer says about a list of options.
#[derive(Default)]
pub struct Pick {
    pub chosen: Vec<usize>,
    pub rejected: Vec<usize>,
    /// Whether it asks for "the other one".
    pub wants_other: bool,
}

/// Reads which options the answer names. By their words it can name them only if `by_name`.
pub fn pick(answer: &str, options: &[&str], by_name: bool) -> Pick {
    let answer = first_clauses(answer);
    let mut pick = Pick::default();
    let (mut start, mut is_corrected) = (0, false);
    let ends = pattern!(CLAUSE_END).find_iter(answer).map(|end| end.end());
    for end in ends.chain([answer.len()]) {
        let clause = &answer[start..end];
        start = end;
        if prose::is_question(clause) {
            continue;
        }
        is_corrected |=
            pattern!(r"(?i)wait|actually|sorry|i mean|等等|算了|不对|아니|잠깐").is_match(clause);
        let mut named = by_label(clause, options.len());
        if named.is_empty() && by_name {
            named.extend(by_words(clause, options));
        }
        let is_negated = pattern!(r"(?i)(?-u:\b)(?:not|dont|never|skip|without|hate|too|overkill|anything but|except)(?-u:\b)|n['’]t|不(?:要|用|行|选|好)|别|別|太|除了|말고|싫|빼고|아니|별로").is_match(clause);
        pick.wants_other |=
            pattern!(r"(?i)the other|另一|另外那|다른 ?(?:거|걸|쪽)|나머지").is_match(clause);
        if is_negated {
            pick.rejected.extend(named);
        } else if pick.chosen.is_empty() || (is_corrected && !named.is_empty()) {
            pick.chosen = named;
        }
    }
    pick
}

/// The options that a clause names by number, letter or place.
fn by_label(clause: &str, count: usize) -> Vec<usize> {
    let marked = pattern!(concat!(
        r"(?i)(?:(?-u:\b)(?:option|approach|plan|number|alternative) ?|#|(?:方案|选项|選項|方法|第|옵션|방법|방안) ?)([1-9a-h一二三四五六])(?:$|[^0-9a-z次行步天])",
        r"|(?-u:\b)([1-9a-h]) ?(?:번(?:$|[^ 만씩]| [^돌반실더])|안|方案|号)"
    ));
    let labels = marked.captures_iter(clause).filter_map(|found| {
        found
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str()
            .chars()
            .next()
    });
    let mut named: Vec<usize> = labels.filter_map(position_of).collect();
    let rest = pattern!(FILLER).replace_all(clause, " ");
    let words: Vec<&str> = rest.split_whitespace().collect();
    if named.is_empty() && words.iter().all(|word| word.chars().count() == 1) {
        let positions: Option<Vec<usize>> = words
            .iter()
            .map(|word| position_of(word.chars().next()?))
            .collect();
        named = positions.unwrap_or_default();
    }
    if named.is_empty() {
        named.extend(by_place(clause, &words, count));
    }
    named.retain(|position| *position < count);
    named
}

fn by_place(clause: &str, words: &[&str], count: usize) -> Vec<usize> {
    let places = pattern!(concat!(
        r"(?i)((?-u:\b)(?:first|1st|former|top)(?-u:\b)|前者|前一|前面那|첫 ?번째|첫째|전자|앞의|앞에 ?거|위에 ?거)",
        r"|((?-u:\b)(?:second|2nd)(?-u:\b)|두 ?번째|둘째)|((?-u:\b)(?:third|3rd)(?-u:\b)|세 ?번째|셋째)|((?-u:\b)(?:fourth|4th)(?-u:\b)|네 ?번째)",
        r"|((?-u:\b)(?:last|latter|final|bottom)(?-u:\b)|后者|後者|后一|後一|后面那|最后|最後|마지막|후자|뒤의|뒤에 ?거|아래 ?거)|((?-u:\b)middle(?-u:\b)|中间|中間|가운데|중간)"
    ));
    let names_option = pattern!(
        r"(?i)^ ?(?:one|option|approach|way|idea|suggestion|个|個|种|種|方案|방법|방식|안|걸로|거)"
    );
    let position = |found: regex::Captures<'_>| {
        // "First run the tests" picks nothing.
        let is_pick = words.len() <= 2 || names_option.is_match(&clause[found.get_match().end()..]);
        match (1..found.len())
            .find(|group| found.get(*group).is_some())
            .filter(|_| is_pick)?
        {
            5 => count.checked_sub(1),
            6 => (count == 3).then_some(1),
            place => Some(place - 1),
        }
    };
    places.captures_iter(clause).filter_map(position).collect()
}

/// The one option that has most of the clause's words. Its opening words count the most, since
/// they name it.
fn by_words(clause: &str, options: &[&str]) -> Option<usize> {
    const NAME_BYTES: usize = 48;
    let words = Words::of(&pattern!(FILLER).replace_all(clause, " "));
    let merit = |option: &&str| {
        let name = option
            .split([':', '：', '\n', '|', '(', '（'])
            .find(|part| part.contains(char::is_alphanumeric));
        let name = name.unwrap_or(option);
        let name = &name[..name.floor_char_boundary(NAME_BYTES)];
        // People type "goodjob" for "GoodJob", which is otherwise two words.
        let share_in =
            |text: &str| words.share_in(&Words::of(&format!("{text} {}", text.to_lowercase())));
        share_in(option) + share_in(name)
    };
    let mut merits: Vec<(usize, f32)> = options.iter().map(merit).enumerate().collect();
    merits.sort_by(|a, b| b.1.total_cmp(&a.1));
    match merits[..] {
        [(best, merit), (_, next), ..] if merit >= 0.6 && merit >= next + 0.3 => Some(best),
        _ => None,
    }
}

/// Whether the answer says more than yes or which.
pub fn adds_something(answer: &str) -> bool {
    prose::length(pattern!(FILLER).replace_all(answer, "").trim()) > 16
}

/// Whether the answer turns down every option.
pub fn rejects_all(answer: &str) -> bool {
    pattern!(r"(?i)^\W*(?:(?:no|nah|hmm+),? )?(?:none|neither)(?-u:\b)|^都不|^(?:둘 ?다|셋 ?다|다) (?:말고|별로|싫)").is_match(answer)
}

/// Whether the answer names something and says little else.
pub fn is_terse(answer: &str) -> bool {
    const MAX_LENGTH: usize = 70;
    prose::length(answer) <= MAX_LENGTH
        && !answer.trim().contains('\n')
        && !pattern!(r"^\s*[0-9][.、)] ?\S+ ?\S{6}").is_match(answer)
}
