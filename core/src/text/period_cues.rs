//! Distinguishes the words of a date from the same characters inside other words, such as 本周 in
//! 版本周期.

use std::ops::Range;

pub const NUMERALS: &str = "零一二两兩三四五六七八九十百千";

/// For the first character of a Chinese date phrase: the preceding characters that would form
/// another word with it.
const WORDS_ENDING_IN: [(char, &str); 7] = [
    ('本', "版脚腳成文样樣副根基剧账帳资課课书書日蓝范译"),
    ('上', "线線以马馬加路网網向之云链带配赶"),
    ('前', "目当當之以提此从"),
    ('今', "如至当當迄"),
    ('去', "过過除失减減略省"),
    ('一', "统統同唯每这這那第单單任某"),
    ('近', "附接将將靠临臨逼"),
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
const KOREAN_ENDINGS: [&str; 31] = [
    "에", "엔", "의", "은", "는", "도", "이", "가", "을", "를", "만", "랑", "와", "과", "로",
    "으로", "부터", "까지", "쯤", "보다", "말", "초", "중", "동안", "밤", "아침", "저녁", "오전",
    "오후", "인", "간",
];

/// These start no other word, so they are dates even when the next word follows without a space.
const KOREAN_UNAMBIGUOUS: [&str; 5] = ["어제", "오늘", "작년", "올해", "그저께"];

pub fn is_hangul(c: char) -> bool {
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

/// Like [`stands_alone`] for a weekday, whose numeral may belong to the next word, as in 上周一直.
pub fn is_weekday_alone(query: &str, span: &Range<usize>) -> bool {
    let (phrase, rest) = (&query[span.clone()], &query[span.end..]);
    let joining = match phrase.chars().next_back() {
        Some('一') => "直起共些般样定致切旦个次条天年",
        Some('日') => "志常报期程历",
        Some('天') => "气天",
        Some(last) if NUMERALS.contains(last) => "个次条天年十百千万",
        _ => "",
    };
    // 一周三次 and 两周一更 are rates.
    let is_count = phrase.starts_with(['周', '週', '星'])
        && query[..span.start].ends_with(|c| NUMERALS.contains(c) || "个几各隔圆".contains(c));
    !is_count && !rest.starts_with(|c| joining.contains(c)) && stands_alone(query, span)
}

/// Whether a date in figures is not part of a longer number or of a name, such as
/// `gpt-4o-2024-08-06` or `logs/2026/03/03`.
pub fn is_whole_date(query: &str, span: &Range<usize>, separator: &str) -> bool {
    let (before, rest) = (&query[..span.start], &query[span.end..]);
    let is_in_name = before
        .strip_suffix(['-', '_', '@'])
        .is_some_and(|name| name.ends_with(|c: char| c.is_ascii_alphabetic()));
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let continues = [".", "/"].contains(&separator)
        && (before
            .strip_suffix(separator)
            .is_some_and(|name| name.ends_with(is_word))
            || rest
                .strip_prefix(separator)
                .is_some_and(|name| name.starts_with(is_word)));
    let is_version = separator == "." && before.trim_end().ends_with("ersion");
    !is_in_name && !continues && !is_version && stands_alone(query, span)
}

/// Where the longest of `words` starts that stands whole before `at`, spaces aside.
pub fn word_before(query: &str, at: usize, words: &[&str]) -> Option<usize> {
    let before = query[..at].trim_end();
    let starts = words.iter().filter_map(|word| {
        let rest = before.strip_suffix(word)?;
        (!are_one_word(rest, word)).then_some(rest.len())
    });
    starts.min()
}

/// Where the longest of `words` ends that stands whole after `at`, spaces aside.
pub fn word_after(query: &str, at: usize, words: &[&str]) -> Option<usize> {
    let after = query[at..].trim_start();
    let ends = words.iter().filter_map(|word| {
        let rest = after.strip_prefix(word)?;
        (!are_one_word(word, rest)).then_some(query.len() - rest.len())
    });
    ends.max()
}

fn are_one_word(left: &str, right: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    left.ends_with(is_letter) && right.starts_with(is_letter)
}

/// Reads a number in figures, or a small one in English, Chinese or Korean words.
pub fn number(text: &str) -> Option<i16> {
    const WORDS: [&str; 20] = [
        "one a an 一 한 일",
        "two couple 二 两 兩 두",
        "three few 三 几 세",
        "four 四 네",
        "five 五",
        "six 六",
        "seven 七",
        "eight 八",
        "nine 九",
        "ten",
        "eleven",
        "twelve",
        "thirteen",
        "fourteen",
        "fifteen",
        "sixteen",
        "seventeen",
        "eighteen",
        "nineteen",
        "twenty",
    ];
    let word = |word: &str| {
        let mut numbers = WORDS.iter().zip(1..).chain([(&"thirty", 30)]);
        numbers
            .find_map(|(words, number)| words.split(' ').any(|one| one == word).then_some(number))
    };
    let digit_or = |text: &str, absent| {
        if text.is_empty() {
            Some(absent)
        } else {
            word(text)
        }
    };
    let text = text.trim_start_matches("a ").trim_end_matches(" of");
    if let Some((tens, ones)) = text.split_once('十') {
        Some(10 * digit_or(tens, 1)? + digit_or(ones, 0)?)
    } else if let Some((tens, ones)) = text.split_once(['-', ' ']) {
        Some(word(tens)? + word(ones)?)
    } else {
        text.parse().ok().or_else(|| word(text))
    }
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
