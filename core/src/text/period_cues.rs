//! Distinguishes the words of a date from the same characters inside other words, such as 本周 in
//! 版本周期.

use std::ops::Range;

/// For the first character of a Chinese date phrase: the preceding characters that would form
/// another word with it.
const WORDS_ENDING_IN: [(char, &str); 5] = [
    ('本', "版脚腳成文样樣副根基剧账帳资課课书書日蓝范译"),
    ('上', "线線以马馬加路网網向之云链带配赶"),
    ('前', "目当當之以提此从"),
    ('今', "如至当當迄"),
    ('去', "过過除失减減略省"),
];

/// For the last character of such a phrase: the following characters that would form another word
/// with it.
const WORDS_STARTING_WITH: [(char, &str); 5] = [
    ('周', "期转轉边邊围圍岁年折密全"),
    ('週', "期轉邊圍"),
    ('月', "活租薪亮球"),
    ('年', "龄齡级薪"),
    ('前', "端缀綴置驱进"),
];

/// The particles and words that may follow a Korean time word without a space.
const KOREAN_ENDINGS: [&str; 30] = [
    "에", "엔", "의", "은", "는", "도", "이", "가", "을", "를", "만", "랑", "와", "과", "로",
    "으로", "부터", "까지", "쯤", "보다", "말", "초", "중", "동안", "밤", "아침", "저녁", "오전",
    "오후", "인",
];

/// These start no other word, so they are dates even when the next word follows without a space.
const KOREAN_UNAMBIGUOUS: [&str; 5] = ["어제", "오늘", "작년", "올해", "그저께"];

fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

/// Whether the phrase at `span` is not part of a longer word.
pub fn stands_alone(query: &str, span: &Range<usize>) -> bool {
    let phrase = &query[span.clone()];
    let before = query[..span.start].chars().next_back();
    let rest = &query[span.end..];
    let Some((first, last)) = phrase.chars().next().zip(phrase.chars().next_back()) else {
        return false;
    };
    let joins = |words: &[(char, &str)], own: char, other: Option<char>| {
        let is_identifier = |c: char| c.is_ascii_alphanumeric() || c == '_';
        other.is_some_and(|other| {
            (is_identifier(own) && is_identifier(other))
                || words
                    .iter()
                    .any(|(known, others)| *known == own && others.contains(other))
        })
    };
    let continues_hangul = is_hangul(first) && before.is_some_and(is_hangul);
    let starts_word = !continues_hangul && !joins(&WORDS_ENDING_IN, first, before);
    let ends_word = if is_hangul(last) && rest.starts_with(is_hangul) {
        // 오늘날 is "nowadays".
        KOREAN_ENDINGS.iter().any(|ending| rest.starts_with(ending))
            || (KOREAN_UNAMBIGUOUS.contains(&phrase) && !rest.starts_with('날'))
    } else {
        !joins(&WORDS_STARTING_WITH, last, rest.chars().next())
    };
    starts_word && ends_word
}

/// Whether a date in figures is not part of a longer number or of a name, such as
/// `gpt-4o-2024-08-06`.
pub fn is_whole_date(query: &str, span: &Range<usize>) -> bool {
    let before = &query[..span.start];
    let is_in_name = before
        .strip_suffix(['-', '_', '@'])
        .is_some_and(|name| name.ends_with(|c: char| c.is_ascii_alphabetic()));
    let has_time = query[span.end..].starts_with('T');
    !is_in_name && (has_time || stands_alone(query, span))
}

/// Whether "may" is the verb rather than the month, judging by its capitalisation in `typed` and by
/// the `next` word, which must be in lower case.
pub fn is_verb_may(typed: &str, next: Option<&str>) -> bool {
    const VERBS: [&str; 8] = [
        "be", "not", "have", "fail", "cause", "need", "take", "return",
    ];
    const AFTER_MONTH: [&str; 22] = [
        "i", "we", "the", "a", "about", "and", "or", "to", "at", "on", "in", "for", "with", "last",
        "this", "when", "what", "who", "why", "did", "was", "were",
    ];
    next.is_some_and(|next| {
        let is_capitalised = typed == "May";
        let suits_month =
            next.starts_with(|c: char| c.is_ascii_digit()) || AFTER_MONTH.contains(&next);
        VERBS.contains(&next) || !(is_capitalised || suits_month)
    })
}

/// Whether a word after a number makes it a quantity, as in "in 2000 ms".
pub fn is_unit(word: &str) -> bool {
    let is_plural = word.ends_with('s')
        && !["was", "is", "as", "has", "this", "does", "its", "his"].contains(&word);
    is_plural
        || [
            "sec", "kb", "mb", "gb", "px", "byte", "bit", "line", "row", "token",
        ]
        .contains(&word)
}
