//! Finds the period that a query names, such as "in May 2023", "last week", 上周 or 지난주.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use regex::Regex;

use super::dates::{MONTHS, Tense, whole_day};
use super::period_cues::{is_unit, is_verb_may, is_whole_date, stands_alone};
use crate::support::{Timestamp, builtin_regex};

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

/// Phrases that mean a number of units before the current one. Longer phrases come first.
const RELATIVE: [(&[&str], Unit, i32); 10] = [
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

#[derive(Debug, Clone, PartialEq)]
pub struct Period {
    pub first: Timestamp,
    pub last: Timestamp,
    /// The byte range of a phrase such as "last week", which is not searched as keywords. Empty for
    /// a calendar date, because a text may quote that.
    pub phrase: Range<usize>,
}

/// The period that the query names, if any, in the local time zone.
pub fn named_in(query: &str, now: Timestamp) -> Option<Period> {
    let typed = query;
    let query = query.to_ascii_lowercase();
    let today = || now.zoned().date();
    let (unit, day, phrase) = calendar_date(typed, &today)
        .map(|(unit, day)| (unit, day, 0..0))
        .or_else(|| {
            let (unit, back, phrase) = units_ago(&query).or_else(|| relative(&query))?;
            let span = match unit {
                Unit::Day => back.days(),
                Unit::Week => back.weeks(),
                Unit::Month => back.months(),
                Unit::Year => back.years(),
            };
            Some((unit, today().checked_sub(span).ok()?, phrase))
        })?;
    let (first, last) = match unit {
        Unit::Day => (day, day),
        Unit::Week => {
            let monday = day
                .checked_sub(i32::from(day.weekday().to_monday_zero_offset()).days())
                .ok()?;
            (monday, monday.checked_add(6.days()).ok()?)
        }
        Unit::Month => (day.first_of_month(), day.last_of_month()),
        Unit::Year => (day.first_of_year(), day.last_of_year()),
    };
    Some(Period {
        first: whole_day(first, Tense::Past)?,
        last: whole_day(last, Tense::Until)?,
        phrase,
    })
}

fn relative(query: &str) -> Option<(Unit, i32, Range<usize>)> {
    RELATIVE.iter().find_map(|(phrases, unit, back)| {
        let mut spans = phrases
            .iter()
            .flat_map(|phrase| query.match_indices(phrase))
            .map(|(at, phrase)| at..at + phrase.len());
        spans
            .find(|span| stands_alone(query, span))
            .map(|span| (*unit, *back, span))
    })
}

/// Finds a phrase such as "3 days ago", 3天前 or 3일 전.
fn units_ago(query: &str) -> Option<(Unit, i32, Range<usize>)> {
    static AGO: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex(
            "([0-9]{1,3}) ?(?:(days?|天|일)|(weeks?|周|주)|(months?|个月|개월|달)) ?(?:ago|前|전)",
        )
    });
    let found = ["ago", "前", "전"]
        .iter()
        .any(|cue| query.contains(cue))
        .then(|| {
            AGO.captures_iter(query)
                .find(|found| stands_alone(query, &found.get_match().range()))
        })??;
    let unit = [Unit::Day, Unit::Week, Unit::Month]
        .into_iter()
        .zip(2..)
        .find(|(_, group)| found.get(*group).is_some())?
        .0;
    Some((unit, found[1].parse().ok()?, found.get_match().range()))
}

/// Finds a calendar day, month or year. A date without a year means its latest occurrence.
fn calendar_date(query: &str, today: &dyn Fn() -> Date) -> Option<(Unit, Date)> {
    static NUMERIC: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex(
            "(?:([0-9]{4}) ?[年년] ?)?([0-9]{1,2}) ?[月월](?: ?([0-9]{1,2}) ?[日号일])?|([0-9]{4})-([0-9]{2})-([0-9]{2})",
        )
    });
    let has_numeric_cue = query.contains(['月', '월'])
        || query
            .as_bytes()
            .windows(5)
            .any(|five| five[4] == b'-' && five[..4].iter().all(u8::is_ascii_digit));
    let (year, month, day) = match has_numeric_cue
        .then(|| {
            NUMERIC
                .captures_iter(query)
                .find(|found| is_whole_date(query, &found.get_match().range()))
        })
        .flatten()
    {
        Some(found) => {
            let number = |group: usize| {
                found
                    .get(group)
                    .or(found.get(group + 3))
                    .and_then(|digits| digits.as_str().parse::<i16>().ok())
            };
            (number(1), number(2), number(3))
        }
        None => date_in_words(query, today)?,
    };
    let Some(month) = month else {
        return Some((Unit::Year, Date::new(year?, 1, 1).ok()?));
    };
    let in_year = |year: i16| {
        Date::new(
            year,
            i8::try_from(month).ok()?,
            i8::try_from(day.unwrap_or(1)).ok()?,
        )
        .ok()
    };
    let date = year.map_or_else(
        || {
            [0, 1]
                .iter()
                .filter_map(|back| in_year(today().year() - back))
                .find(|date| *date <= today())
        },
        in_year,
    )?;
    Some((
        if day.is_some() {
            Unit::Day
        } else {
            Unit::Month
        },
        date,
    ))
}

/// Year, month and day.
type DateParts = (Option<i16>, Option<i16>, Option<i16>);

/// Finds a date such as "8 May, 2023", "May 8th", "in May" or "in 2023". A month's name alone does
/// not count, because it is too often another word.
fn date_in_words(query: &str, today: &dyn Fn() -> Date) -> Option<DateParts> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let typed: Vec<&str> = query
        .split(is_separator)
        .filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("of"))
        .collect();
    let words: Vec<String> = typed.iter().map(|word| word.to_ascii_lowercase()).collect();
    let word = |at: usize| words.get(at).map(String::as_str);
    let number = |at: usize| {
        let digits = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| word(at)?.strip_suffix(ending));
        digits.or(word(at))?.parse::<i16>().ok()
    };
    let day = |at: usize| number(at).filter(|day| (1..=31).contains(day));
    let year = |at: usize| number(at).filter(|year| (1970..2100).contains(year));
    let follows_preposition = |at: usize| {
        at > 0 && ["in", "during", "last", "early", "late", "mid"].contains(&words[at - 1].as_str())
    };

    let with_month = words.iter().enumerate().find_map(|(at, name)| {
        let month = MONTHS.iter().position(|month| {
            month == name || (name.len() == 3 && month.starts_with(name.as_str()))
        })? as i16
            + 1;
        if name == "may" && is_verb_may(typed[at], word(at + 1)) {
            return None;
        }
        let day = day(at + 1).or_else(|| day(at.checked_sub(1)?));
        let year = year(at + 1).or(year(at + 2));
        (day.is_some() || year.is_some() || follows_preposition(at)).then_some((
            year,
            Some(month),
            day,
        ))
    });
    with_month.or_else(|| {
        let is_year = |at: &usize| follows_preposition(*at) && !word(at + 1).is_some_and(is_unit);
        let year = (0..words.len()).filter(is_year).find_map(year)?;
        (year <= today().year()).then_some((Some(year), None, None))
    })
}

#[cfg(test)]
#[test]
fn periods_are_found_in_three_languages() {
    // A Wednesday.
    let now = crate::text::dates::absolute("2026-06-10 12:00", Tense::Past, None).unwrap();
    let days = |query: &str| {
        named_in(query, now)
            .map(|period| format!("{} {}", period.first.local_date(), period.last.local_date()))
    };
    for (queries, expected) in [
        (
            &[
                "what did we decide last week?",
                "上周定的方案",
                "지난주에 정한 것",
                "1 week ago",
            ][..],
            "2026-06-01 2026-06-07",
        ),
        (
            &[
                "Yesterday",
                "昨天的",
                "어제",
                "on June 9th",
                "어제는",
                "어제정한",
                "since 2026-06-09T10:00",
                "yesterday's deploy",
                "9 June, 2026",
                "2026-06-09",
                "6月9日",
                "1일 전",
            ],
            "2026-06-09 2026-06-09",
        ),
        (
            &[
                "in May",
                "May 2026",
                "what did we do in may?",
                "in may we decided",
                "5월에",
                "上个月",
                "2026년 5월",
            ],
            "2026-05-01 2026-05-31",
        ),
        (&["in December"], "2025-12-01 2025-12-31"),
        (&["in 2025", "작년"], "2025-01-01 2025-12-31"),
    ] {
        queries
            .iter()
            .for_each(|query| assert_eq!(days(query).as_deref(), Some(expected), "{query}"));
    }
    for query in [
        "版本周期",
        "脚本月活",
        "线上周报",
        "目前天气",
        "减去年龄",
        "3天前端",
        "버그제보",
        "그제서야",
        "지난 주문",
        "이번 주제",
        "언어제한",
        "오늘날",
        "3일 전송",
        "retry 3 may fail",
        "log in may fail",
        "Retry 3 May Fail",
        "done in 2000 ms",
        "in 2048",
        "today_count",
        "last monthly report",
        "gpt-4o-2024-08-06",
        "wait 5s mar",
        "how long may a request hang",
        "port 2024",
        "13月",
        "February 30",
        "march on",
    ] {
        assert_eq!(days(query), None, "{query}");
    }
}
