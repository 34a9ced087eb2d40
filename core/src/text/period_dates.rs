//! Finds calendar dates in a query, such as "8 May", 2026/03/03 or 三月三日.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::dates::MONTHS;
use super::period_cues::{
    NUMERALS, is_unit, is_verb_may, is_whole_date, number, word_after, word_before,
};
use super::periods::{Kind, Mention, Today, Unit};
use crate::support::builtin_regex;

const YEARS: Range<i16> = 1970..2100;

/// A date as written, before its year is known.
struct Parts {
    year: Option<i16>,
    month: Option<i16>,
    day: Option<i16>,
    span: Range<usize>,
}

/// Finds a calendar day, month or year. A date without a year means its latest occurrence.
pub fn find(query: &str, lower: &str, today: Today<'_>) -> Option<Mention> {
    let mut parts = in_figures(query)
        .or_else(|| with_cjk_units(query))
        .or_else(|| in_words(query, lower))?;
    let Some(month) = parts.month else {
        let year = parts.year.filter(|year| *year <= today().year())?;
        return Mention::new(Unit::Year, date(year, 1, 1)?, parts.span, Kind::Name);
    };
    if parts.year.is_none() {
        const NOT_PAST: [&str; 6] = ["next year", "every year", "明年", "每年", "내년", "매년"];
        let before = word_before(lower, parts.span.start, &NOT_PAST);
        if before
            .or(word_after(lower, parts.span.end, &NOT_PAST))
            .is_some()
        {
            return None;
        }
        take_relative_year(lower, &mut parts, today);
    }
    let in_year = |year| date(year, month, parts.day.unwrap_or(1));
    let (day, kind) = match parts.year {
        Some(year) => (in_year(year)?, Kind::Name),
        None => {
            let mut days = (0..2).filter_map(|back| in_year(today().year() - back));
            (days.find(|day| *day <= today())?, Kind::Yearless)
        }
    };
    let unit = parts.day.map_or(Unit::Month, |_| Unit::Day);
    Mention::new(unit, day, parts.span, kind)
}

fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Reads the year of "in March last year" or 去年3月.
fn take_relative_year(lower: &str, parts: &mut Parts, today: Today<'_>) {
    const PHRASES: [&[&str]; 2] = [
        &["this year", "of this year", "今年", "올해"],
        &["last year", "of last year", "去年", "작년", "지난해"],
    ];
    for (phrases, back) in PHRASES.into_iter().zip(0..) {
        let start = word_before(lower, parts.span.start, phrases);
        let end = word_after(lower, parts.span.end, phrases);
        if start.or(end).is_some() {
            parts.year = Some(today().year() - back);
            parts.span = start.unwrap_or(parts.span.start)..end.unwrap_or(parts.span.end);
        }
    }
}

/// Finds 2026-03-03, 2026/3/3 or 2026.03.03, and 25/3/2026 if only one order makes it a date.
fn in_figures(query: &str) -> Option<Parts> {
    static FIGURES: LazyLock<Regex> = LazyLock::new(|| {
        builtin_regex("([0-9]{1,4})([-/.])([0-9]{1,2})([-/.])([0-9]{1,4})(?:T[0-9:.+Z]*)?")
    });
    let is_year = |four: &[u8]| four.iter().all(u8::is_ascii_digit);
    let has_cue = query.as_bytes().windows(5).any(|five| {
        (b"-/.".contains(&five[4]) && is_year(&five[..4]))
            || (b"-/.".contains(&five[0]) && is_year(&five[1..]))
    });
    let mut matches = has_cue.then(|| FIGURES.captures_iter(query))?;
    matches.find_map(|found| {
        let (_, [a, separator, b, second_separator, c]) = found.extract();
        let span = found.get_match().range();
        if separator != second_separator || !is_whole_date(query, &span, separator) {
            return None;
        }
        let (year, month, day) = match [number(a)?, number(b)?, number(c)?] {
            // 2024.1.2 is more often a version.
            _ if a.len() == 4 && separator == "." && b.len() + c.len() != 4 => return None,
            [year, month, day] if a.len() == 4 => (year, month, day),
            [day, month, year] if day > 12 || day == month => (year, month, day),
            [month, day, year] if day > 12 => (year, month, day),
            _ => return None,
        };
        date(year, month, day).filter(|_| YEARS.contains(&year))?;
        Some(Parts {
            year: Some(year),
            month: Some(month),
            day: Some(day),
            span,
        })
    })
}

/// Finds 2026年3月, 三月三日, 3월 3일 or 2025년.
fn with_cjk_units(query: &str) -> Option<Parts> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let count = format!("([0-9]{{1,2}}|[{NUMERALS}]+)");
        builtin_regex(&format!(
            "(?:([0-9]{{4}}) ?[年년] ?)?{count} ?[月월](?: ?{count} ?[日号號일])?|([0-9]{{4}}) ?[年년]"
        ))
    });
    let has_cue = query
        .match_indices(['月', '월', '年', '년'])
        .any(|(at, _)| {
            let before = query[..at].trim_end();
            before.ends_with(|c: char| c.is_ascii_digit() || NUMERALS.contains(c))
        });
    let mut matches = has_cue.then(|| DATE.captures_iter(query))?;
    matches.find_map(|found| {
        let part = |group| number(found.get(group)?.as_str());
        let span = found.get_match().range();
        let only_year = part(4).filter(|year| YEARS.contains(year));
        // 一月一次 is "once a month".
        let is_rate = ["一次", "两次"]
            .iter()
            .any(|times| query[span.end..].starts_with(times));
        let is_date = part(2).or(only_year).is_some() && !is_rate;
        (is_date && is_whole_date(query, &span, "")).then(|| Parts {
            year: part(1).or(only_year),
            month: part(2),
            day: part(3),
            span,
        })
    })
}

/// The runs of ASCII letters and digits, with where each starts.
fn words(lower: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .filter(|word| !word.is_empty())
        .map(move |word| (word.as_ptr().addr() - lower.as_ptr().addr(), word))
}

fn month_of(word: &str) -> Option<i16> {
    let is_short = word.len() == 3 || word == "sept";
    let is_named = |month: &str| month == word || (is_short && month.starts_with(word));
    let mut months = MONTHS.into_iter().zip(1..);
    months.find_map(|(month, number)| is_named(month).then_some(number))
}

fn day_of(word: &str) -> Option<i16> {
    let mut endings = ["st", "nd", "rd", "th"].iter();
    let digits = endings.find_map(|ending| word.strip_suffix(ending));
    let day = digits.unwrap_or(word).parse().ok()?;
    (1..=31).contains(&day).then_some(day)
}

fn year_of(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| YEARS.contains(year))
}

/// Finds a date such as "8 May, 2023", "May 8th", "in May" or "in 2023". A month's name alone does
/// not count, because it is too often another word.
fn in_words(query: &str, lower: &str) -> Option<Parts> {
    const PREPOSITIONS: [&str; 7] = ["in", "during", "last", "early", "late", "mid", "since"];
    let words: Vec<_> = words(lower).filter(|(_, word)| *word != "of").collect();
    let word = |at: usize| words.get(at).map(|(_, word)| *word);
    let span = |first: usize, last: usize| words[first].0..words[last].0 + words[last].1.len();
    let day = |at: usize| Some((at, day_of(word(at)?)?));
    let year = |at: usize| Some((at, year_of(word(at)?)?));
    let follows = |at: usize, others: &[&str]| at > 0 && others.contains(&words[at - 1].1);

    let with_month = (0..words.len()).find_map(|at| {
        let month = month_of(words[at].1)?;
        if words[at].1 == "may" && is_verb_may(&query[span(at, at)], word(at + 1)) {
            return None;
        }
        // The later number is not the day in "3 March - 5 March" or "3 March 10:00".
        let is_next_day = |(next, _): &(usize, i16)| {
            lower[span(at, at).end..words[*next].0].trim().is_empty()
                && !lower[span(at, *next).end..].starts_with(':')
        };
        let day = day(at + 1)
            .filter(is_next_day)
            .or_else(|| day(at.checked_sub(1)?))
            .or(day(at + 1));
        let year = year(at + 1).or(year(at + 2));
        let starts_range =
            follows(at, &["from", "between"]) && word(at + 2).and_then(month_of).is_some();
        let places = [day, year].into_iter().flatten().map(|(at, _)| at);
        (day.or(year).is_some() || follows(at, &PREPOSITIONS) || starts_range).then(|| Parts {
            year: year.map(|(_, year)| year),
            month: Some(month),
            day: day.map(|(_, day)| day),
            span: span(
                places.clone().fold(at, usize::min),
                places.fold(at, usize::max),
            ),
        })
    });
    with_month.or_else(|| {
        let is_year =
            |at: &usize| follows(*at, &PREPOSITIONS) && !word(at + 1).is_some_and(is_unit);
        let (at, year) = (0..words.len()).filter(is_year).find_map(year)?;
        Some(Parts {
            year: Some(year),
            month: None,
            day: None,
            span: span(at, at),
        })
    })
}

/// Reads the end of a range that `text` begins with, if it is only a day or a month's name, as in
/// "March 3-5, 2025", 3月3日到5日 or "from March to May".
pub fn short_end(text: &str, start: &Mention) -> Option<Mention> {
    let mut words = words(text);
    let (_, word) = words.next().filter(|(at, _)| *at == 0)?;
    let mut end = completed(word, start)?;
    let cjk_unit = word_after(text, word.len(), &["日", "号", "號", "일"]);
    end.span = 0..cjk_unit.unwrap_or(word.len());
    let next = words.next().filter(|_| cjk_unit.is_none());
    let is_quantity = next.is_some_and(|(at, next)| at == word.len() + 1 && is_unit(next));
    if end.first < start.first && end.first == end.last || is_quantity {
        return None;
    }
    if let Some((at, next)) = next
        && let Some(year) = year_of(next)
    {
        end = end.in_year(year)?;
        (end.span.end, end.kind) = (at + next.len(), Kind::Name);
    }
    Some(end)
}

/// Like [`short_end`], for the start of a range that `text` ends with, as in "3-5 March".
pub fn short_start(text: &str, end: &Mention, today: Today<'_>) -> Option<Mention> {
    let (at, word) = words(text).last()?;
    let mut start = completed(word, end)?;
    let is_in_order = start.first != start.last || start.first < end.first;
    // The range may have begun this year though its end is still to come.
    if end.kind == Kind::Yearless {
        let this_year = start.in_year(today().year());
        start = this_year
            .filter(|start| start.first <= today())
            .unwrap_or(start);
    }
    (at + word.len() == text.len() && is_in_order).then_some(Mention {
        span: at..text.len(),
        ..start
    })
}

/// The day or month that a word names, with what it lacks taken from the range's other end.
fn completed(word: &str, other: &Mention) -> Option<Mention> {
    let (year, month) = (other.first.year(), other.first.month().into());
    let (unit, day) = match other.kind {
        Kind::Phrase => return None,
        _ if other.first == other.last => (Unit::Day, date(year, month, day_of(word)?)?),
        _ => (Unit::Month, date(year, month_of(word)?, 1)?),
    };
    Mention::new(unit, day, 0..0, Kind::Yearless)
}
