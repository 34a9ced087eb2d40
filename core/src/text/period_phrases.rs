//! Finds phrases that count back from today, such as "last Tuesday", 三天前 or 최근 3일.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::period_cues::{
    NUMERALS, is_weekday_alone, number, stands_alone, word_after, word_before,
};
use super::periods::{Kind, Mention, Today, Unit};
use crate::support::builtin_regex;

/// Phrases that mean a number of units before the current one. Longer phrases come first.
const RELATIVE: [(&[&str], Unit, i16); 10] = [
    (
        &["day before yesterday", "前天", "그저께", "그제"],
        Unit::Day,
        2,
    ),
    (
        &["yesterday", "last night", "昨天", "昨晚", "昨日", "어제"],
        Unit::Day,
        1,
    ),
    (&["today", "this morning", "今天", "오늘"], Unit::Day, 0),
    (&["上上周", "지지난주", "지지난 주"], Unit::Week, 2),
    (
        &[
            "last week",
            "last weekend",
            "上周",
            "上个星期",
            "上星期",
            "上週",
            "지난주",
            "지난 주",
            "저번 주",
            "저번주",
        ],
        Unit::Week,
        1,
    ),
    (
        &["this week", "本周", "这周", "这个星期", "이번 주", "이번주"],
        Unit::Week,
        0,
    ),
    (
        &[
            "last month",
            "上个月",
            "上個月",
            "上月",
            "지난달",
            "지난 달",
            "저번 달",
        ],
        Unit::Month,
        1,
    ),
    (
        &["this month", "这个月", "本月", "이번 달", "이번달"],
        Unit::Month,
        0,
    ),
    (&["last year", "去年", "작년", "지난해"], Unit::Year, 1),
    (&["this year", "今年", "올해"], Unit::Year, 0),
];

/// From Monday on: the English name, the Korean name, and what follows 周 or 星期.
const WEEKDAYS: [(&str, &str, &str); 7] = [
    ("monday", "월요일", "一"),
    ("tuesday", "화요일", "二"),
    ("wednesday", "수요일", "三"),
    ("thursday", "목요일", "四"),
    ("friday", "금요일", "五"),
    ("saturday", "토요일", "六"),
    ("sunday", "일요일", "日天"),
];

/// Words before a weekday that put it in a week, with how many weeks back that is.
const WEEKS: [(&[&str], i16); 3] = [
    (&["上上", "上上个", "지지난주", "지지난 주"], 2),
    (
        &[
            "last week",
            "last week on",
            "上",
            "上个",
            "上個",
            "지난주",
            "지난 주",
            "저번주",
            "저번 주",
        ],
        1,
    ),
    (
        &[
            "this",
            "this week on",
            "本",
            "这",
            "这个",
            "這",
            "이번",
            "이번주",
            "이번 주",
        ],
        0,
    ),
];

/// Words before a weekday that make it a habit, a plan or a rule.
const NOT_PAST: [&str; 14] = [
    "the last",
    "next week on",
    "下",
    "下个",
    "每",
    "每个",
    "매주",
    "매",
    "다음",
    "다음주",
    "다음 주",
    "오는",
    "마지막",
    "每逢",
];

/// Korean words that hold both a number and a unit.
const KOREAN_DAYS: [(&str, i16); 7] = [
    ("하루", 1),
    ("이틀", 2),
    ("사흘", 3),
    ("나흘", 4),
    ("닷새", 5),
    ("열흘", 10),
    ("보름", 15),
];

/// `query` must be in lower case.
pub fn find(query: &str, today: Today<'_>) -> Option<Mention> {
    units_ago(query, today)
        .or_else(|| latest_units(query, today))
        .or_else(|| weekday(query, today))
        .or_else(|| relative(query, today))
}

fn occurrences<'a>(query: &'a str, phrase: &'a str) -> impl Iterator<Item = Range<usize>> {
    let starts = query.match_indices(phrase).map(|(at, _)| at);
    starts.map(|at| at..at + phrase.len())
}

fn relative(query: &str, today: Today<'_>) -> Option<Mention> {
    RELATIVE.iter().find_map(|(phrases, unit, back)| {
        let mut spans = phrases.iter().flat_map(|phrase| occurrences(query, phrase));
        let span = spans.find(|span| stands_alone(query, span))?;
        Mention::new(*unit, unit.before(today(), *back)?, span, Kind::Phrase)
    })
}

/// A pattern for a number and a unit, which [`length`] reads from its three groups.
fn length_pattern() -> String {
    let korean_days = KOREAN_DAYS.map(|(word, _)| word).join("|");
    format!(
        "(?:([0-9]{{1,3}}|(?:twenty[- ]|thirty[- ]|a )?[a-z]+(?: of)? |[{NUMERALS}]+|[几한두세네일]) ?\
        (hours?|days?|weeks?|months?|years?|个?小时|天|周|週|[个個]?星期|[个個]月|年|시간|일|주일?|개월|달|년)\
        |({korean_days}))"
    )
}

/// The unit is `None` for hours.
fn length(found: &regex::Captures<'_>) -> Option<(i16, Option<Unit>)> {
    if let Some(days) = found.get(3) {
        let (_, count) = KOREAN_DAYS
            .iter()
            .find(|(word, _)| *word == days.as_str())?;
        return Some((*count, Some(Unit::Day)));
    }
    Some((number(found.get(1)?.as_str().trim())?, unit(&found[2])))
}

fn unit(word: &str) -> Option<Unit> {
    match word.trim_end_matches('s').trim_start_matches(['个', '個']) {
        "day" | "天" | "일" => Some(Unit::Day),
        "week" | "周" | "週" | "星期" | "주" | "주일" => Some(Unit::Week),
        "month" | "月" | "개월" | "달" => Some(Unit::Month),
        "year" | "年" | "년" => Some(Unit::Year),
        _ => None,
    }
}

/// Whether a unit stands beside or near one of the words. Most uses of "last" or 前 have none, and
/// need not pay for compiling a pattern.
fn has_cue(query: &str, words: &[&str]) -> bool {
    const UNITS: [&str; 18] = [
        "hour", "day", "week", "month", "year", "小时", "天", "周", "週", "星期", "月", "年",
        "시간", "일", "주", "월", "달", "년",
    ];
    const NEAR: usize = 24;
    let mut spans = words.iter().flat_map(|word| occurrences(query, word));
    spans.any(|span| {
        let start = query.floor_char_boundary(span.start.saturating_sub(NEAR));
        let near = &query[start..query.floor_char_boundary(span.end + NEAR)];
        let mut units = UNITS.into_iter().chain(KOREAN_DAYS.map(|(word, _)| word));
        units.any(|unit| near.contains(unit))
    })
}

/// Finds a phrase such as "two days ago", 3天前 or 이틀 전.
fn units_ago(query: &str, today: Today<'_>) -> Option<Mention> {
    static AGO: LazyLock<Regex> =
        LazyLock::new(|| builtin_regex(&format!("{} ?(?:ago|[之以]?前|전)", length_pattern())));
    let mut matches = has_cue(query, &[" ago", "前", "전"]).then(|| AGO.captures_iter(query))?;
    matches.find_map(|found| {
        let span = found.get_match().range();
        let before = &query[..span.start];
        // As in "1.5 years", "half a year" and "forty-two days".
        let is_part = before
            .strip_suffix('.')
            .is_some_and(|whole| whole.ends_with(|c: char| c.is_ascii_digit()))
            || word_before(query, span.start, &["half", "hundred"]).is_some()
            || before.ends_with("ty-");
        let is_vague = ["few", "几"].iter().any(|word| found[0].contains(word));
        if is_part || is_vague || !stands_alone(query, &span) {
            return None;
        }
        let (count, unit) = length(&found)?;
        Mention::new(unit?, unit?.before(today(), count)?, span, Kind::Phrase)
    })
}

/// Finds a phrase such as "the last 3 days", "past week", 最近三天 or 최근 3일, which ends today.
fn latest_units(query: &str, today: Today<'_>) -> Option<Mention> {
    const CUES: [&str; 9] = [
        "last ", "past ", "近", "过去", "過去", "这几", "这两", "최근", "지난 ",
    ];
    static LATEST: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex(&format!(
            "(?:last |past |最?近的?|[过過]去的?|这|최근|지난) ?{}(?:간| ?동안)?\
            |(?:past|(?:in|within|over|during) the last) (day|week|month|year)",
            length_pattern()
        ))
    });
    let mut matches = has_cue(query, &CUES).then(|| LATEST.captures_iter(query))?;
    matches.find_map(|found| {
        let (phrase, span) = (&found[0], found.get_match().range());
        // "The last 3 days of the sprint" end with the sprint, and 지난 3일 alone is the 3rd.
        let is_other = word_after(query, span.end, &["of "]).is_some()
            || (phrase.starts_with("지난") && phrase.ends_with('일') && !phrase.ends_with("주일"))
            || (phrase.starts_with('这') && !phrase.contains(['几', '两']));
        if is_other || !stands_alone(query, &span) {
            return None;
        }
        let (count, unit) = match found.get(4) {
            Some(word) => (1, unit(word.as_str())),
            None => length(&found)?,
        };
        let (count, unit) = unit.map_or(((count + 23) / 24, Unit::Day), |unit| (count, unit));
        Some(Mention {
            first: unit.before(today(), count)?,
            last: today(),
            span,
            kind: Kind::Phrase,
        })
    })
}

/// Finds a phrase such as "on Monday", 上周二 or 지난 화요일.
fn weekday(query: &str, today: Today<'_>) -> Option<Mention> {
    WEEKDAYS
        .iter()
        .zip(0..)
        .find_map(|((english, korean, numerals), offset)| {
            let prefixes = ["周", "週", "星期", "礼拜"].into_iter();
            let chinese = prefixes
                .flat_map(|prefix| occurrences(query, prefix))
                .filter_map(|span| {
                    let next = query[span.end..].chars().next()?;
                    numerals
                        .contains(next)
                        .then(|| span.start..span.end + next.len_utf8())
                });
            let mut spans = occurrences(query, english)
                .chain(occurrences(query, korean))
                .chain(chinese);
            spans.find_map(|span| weekday_at(query, span, offset, today))
        })
}

/// Without a week, the day `offset` days after a Monday means its latest occurrence before today.
fn weekday_at(query: &str, name: Range<usize>, offset: i16, today: Today<'_>) -> Option<Mention> {
    if word_before(query, name.start, &NOT_PAST).is_some()
        || word_after(query, name.end, &["next week", "마다"]).is_some()
    {
        return None;
    }
    let with = |words: &[&str]| {
        let span = word_before(query, name.start, words)?..name.end;
        stands_alone(query, &span).then_some(span)
    };
    let in_week = WEEKS
        .iter()
        .find_map(|(words, back)| Some((with(words)?, Some(*back))))
        .or_else(|| {
            let end = word_after(query, name.end, &["last week", "of last week"])?;
            Some((name.start..end, Some(1)))
        });
    let phrase = in_week.or_else(|| Some((with(&["last", "past", "지난", "저번"])?, None)));
    let kind = phrase.as_ref().map_or(Kind::Name, |_| Kind::Phrase);
    // In English, a weekday alone is as often a name, as in "the Friday deploy".
    let is_english = query[name.clone()].is_ascii();
    let is_habit = ["every", "每周", "매주"]
        .iter()
        .any(|cue| occurrences(query, cue).any(|span| stands_alone(query, &span)));
    if phrase.is_none() && (is_habit || is_english && with(&["on", "since"]).is_none()) {
        return None;
    }
    let (span, weeks) = phrase.unwrap_or((name, None));
    if !is_weekday_alone(query, &span) {
        return None;
    }
    let days_back = i16::from(today().weekday().to_monday_zero_offset()) - offset;
    let days_back = days_back + 7 * weeks.unwrap_or((days_back <= 0).into());
    let day = Unit::Day
        .before(today(), days_back)
        .filter(|_| days_back >= 0)?;
    Mention::new(Unit::Day, day, span, kind)
}
