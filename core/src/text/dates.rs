//! Reads times as people and spreadsheets write them.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::support::{Error, Result, Timestamp, When, quoted};

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

word_enum! {
    /// The order of day, month and year in an ambiguous date such as 03/04/2026.
    DateOrder as "date order" {
        /// Day, month, year: 03/04/2026 is 3 April 2026.
        DayFirst = "dmy",
        /// Month, day, year: 03/04/2026 is 4 March 2026.
        MonthFirst = "mdy",
        /// Year, month, day: 26/04/03 is 3 April 2026.
        YearFirst = "ymd",
    }
}

/// What a time is used for, which decides what `7d` and a bare date mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    /// `7d` is a week ago, and a date is its first instant.
    Past,
    /// `7d` is a week ago, and a date is its last instant.
    Until,
    /// `7d` is a week from now.
    Future,
}

/// Resolves a relative or absolute time. `field` names the argument in an error.
pub fn resolve(
    field: &str,
    when: Option<&When>,
    sense: Tense,
    now: Timestamp,
) -> Result<Option<Timestamp>> {
    match when {
        None => Ok(None),
        Some(When::At(at)) => Ok(Some(*at)),
        Some(When::Text(text)) => match relative(text.trim(), sense, now) {
            Some(at) => Ok(Some(at)),
            None => absolute(text, sense, None)
                .map(Some)
                .map_err(|error| error.about(field)),
        },
    }
}

fn relative(text: &str, sense: Tense, now: Timestamp) -> Option<Timestamp> {
    let text = text.to_ascii_lowercase();
    let today = || now.zoned().date();
    match text.as_str() {
        "now" => return Some(now),
        "today" => return whole_day(today(), sense),
        "yesterday" => return whole_day(today().yesterday().ok()?, sense),
        "tomorrow" => return whole_day(today().tomorrow().ok()?, sense),
        _ => {}
    }
    let (span, direction) = match (text.strip_prefix('+'), text.strip_suffix(" ago")) {
        (Some(span), _) => (span, 1.0),
        (_, Some(span)) => (span, -1.0),
        _ => (
            text.as_str(),
            if sense == Tense::Future { 1.0 } else { -1.0 },
        ),
    };
    let (number, unit) = span.split_at(span.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let days = match unit.trim() {
        "s" | "sec" | "second" | "seconds" => 1.0 / 86_400.0,
        "m" | "min" | "minute" | "minutes" => 1.0 / 1440.0,
        "h" | "hour" | "hours" => 1.0 / 24.0,
        "d" | "day" | "days" => 1.0,
        "w" | "week" | "weeks" => 7.0,
        "mo" | "month" | "months" => 30.0,
        "y" | "year" | "years" => 365.0,
        _ => return None,
    };
    Some(now.plus_days(direction * days * number.parse::<f64>().ok()?))
}

/// The last instant of a local day for `Tense::Until`, and its first instant otherwise.
pub fn whole_day(date: Date, sense: Tense) -> Option<Timestamp> {
    let time = if sense == Tense::Until {
        Time::MAX
    } else {
        Time::MIN
    };
    in_zone(date.to_datetime(time), TimeZone::system())
}

fn in_zone(time: DateTime, zone: TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(time).ok().map(Timestamp::from_jiff)
}

/// Reads a date or time that does not depend on the present.
pub fn absolute(text: &str, sense: Tense, order: Option<DateOrder>) -> Result<Timestamp> {
    let folded: String = text.trim().chars().take(100).nfkc().collect();
    // PowerShell wraps milliseconds, and JavaScript names the zone after giving its offset.
    let wrapped =
        pattern!(r"^\\?/Date\(([0-9]+)(?:[+-][0-9]{4})?\)\\?/$|^(.*[+-][0-9]{4}) \(.*\)$")
            .captures(&folded);
    let text = wrapped
        .as_ref()
        .and_then(|found| found.get(1).or(found.get(2)))
        .map_or(folded.as_str(), |inner| inner.as_str());
    let unreadable = || {
        Error::invalid(format!(
            "{} is not a time; write one such as 2026-06-01, 2026-06-01T09:00:00Z or 7d",
            quoted(text)
        ))
    };
    if let Some(at) = text.parse().ok().or_else(|| epoch(text)) {
        return Ok(at);
    }
    if text.len() > 80 {
        return Err(unreadable());
    }
    // git puts the year between the time and its offset.
    let reordered = pattern!(r"( [0-9]{1,2}:[0-9]{2}:[0-9]{2})( [0-9]{4})( [+-][0-9]{4})$")
        .replace(text, "$2$1$3");
    let (date_text, clock) = split_time_of_day(&reordered).ok_or_else(unreadable)?;
    let date = match possible_dates(&date_text, order).as_slice() {
        [] => return Err(unreadable()),
        [first, others @ ..] if others.iter().all(|other| other == first) => *first,
        _ => {
            let advice = "write it as year-month-day, or import with the option `date_order` as \
                dmy, mdy or ymd";
            return Err(Error::invalid(format!(
                "{} is ambiguous: its parts could be in more than one order; {advice}",
                quoted(text)
            )));
        }
    };
    match clock {
        Some((time, zone)) => in_zone(date.to_datetime(time), zone),
        None => whole_day(date, sense),
    }
    .ok_or_else(|| {
        Error::invalid(format!(
            "{} is out of range; for never, leave it out",
            quoted(text)
        ))
    })
}

/// Like [`absolute`], for a spreadsheet cell, where a five-digit number is a serial day number.
pub fn in_cell(text: &str, order: Option<DateOrder>) -> Result<Timestamp> {
    let days = text
        .trim()
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|days| (20_000.0..80_000.0).contains(days));
    let since = |days: f64| {
        jiff::civil::date(1899, 12, 30)
            .at(0, 0, 0, 0)
            .checked_add(jiff::SignedDuration::from_secs(
                (days * 86_400.0).round() as i64
            ))
            .ok()
    };
    days.and_then(since)
        .and_then(|time| in_zone(time, TimeZone::system()))
        .map_or_else(|| absolute(text, Tense::Past, order), Ok)
}

/// Seconds, milliseconds or microseconds since 1970, told apart by their magnitude.
fn epoch(text: &str) -> Option<Timestamp> {
    let number = text.parse::<f64>().ok()?;
    let micros_per_unit = [(1e8..1e11, 1e6), (1e11..1e14, 1e3), (1e14..1e17, 1.0)]
        .into_iter()
        .find(|(sizes, _)| sizes.contains(&number))?
        .1;
    Some(Timestamp::from_micros(
        (number * micros_per_unit).round() as i64
    ))
}

/// The text without its time of day, and that time with its zone.
fn split_time_of_day(text: &str) -> Option<(String, Option<(Time, TimeZone)>)> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)(?:T|(上午|下午|오전|오후) *)?([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]{1,9}))?)? *([ap]\.?m\.?)? *(z|utc|gmt)? *(?:([+-])([0-9]{2}):?([0-9]{2})?)?";
        Regex::new(pattern).expect("a built-in pattern is valid")
    });
    let Some(found) = text.contains(':').then(|| CLOCK.captures(text)).flatten() else {
        return Some((text.to_owned(), None));
    };
    let group = |index: usize| found.get(index).map(|group| group.as_str());
    let number = |index: usize| {
        group(index)
            .and_then(|digits| digits.parse::<i8>().ok())
            .unwrap_or(0)
    };
    let hour = match group(1).or(group(6)) {
        Some(half) if half.starts_with(['p', 'P', '下']) || half == "오후" => {
            number(2) % 12 + 12
        }
        Some(_) => number(2) % 12,
        None => number(2),
    };
    let nanos = format!("{:0<9}", group(5).unwrap_or("0")).parse().ok()?;
    let zone = match (group(8), group(7)) {
        (Some(sign), _) => {
            let seconds = i32::from(number(9)) * 3600 + i32::from(number(10)) * 60;
            TimeZone::fixed(
                Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok()?,
            )
        }
        (None, Some(_)) => TimeZone::UTC,
        (None, None) => TimeZone::system(),
    };
    let span = found.get_match().range();
    Some((
        format!("{} {}", &text[..span.start], &text[span.end..]),
        Some((Time::new(hour, number(3), number(4), nanos).ok()?, zone)),
    ))
}

/// Every real date that the text could mean.
fn possible_dates(text: &str, order: Option<DateOrder>) -> Vec<Date> {
    const WEEKDAYS: [&str; 7] = [
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
    ];
    let text = text.to_lowercase();
    let mut numbers = Vec::new();
    let mut month_name = None;
    for piece in text
        .split(|c: char| " ,./-年月日년월일\u{a0}\u{202f}".contains(c))
        .filter(|piece| !piece.is_empty())
    {
        let digits = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| piece.strip_suffix(ending))
            .unwrap_or(piece);
        let names = |names: &[&str]| {
            names
                .iter()
                .position(|name| piece.len() >= 3 && name.starts_with(piece))
        };
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            numbers.push(digits);
        } else if let Some(month) = names(&MONTHS) {
            month_name = Some((month + 1).to_string());
        } else if names(&WEEKDAYS).is_none() && piece != "at" {
            return Vec::new();
        }
    }
    let candidates = match (numbers.as_slice(), month_name.as_deref()) {
        (&[packed], None) if packed.len() == 8 => vec![(&packed[..4], &packed[4..6], &packed[6..])],
        (&[year, day], Some(month)) if year.len() == 4 => vec![(year, month, day)],
        (&[day, year], Some(month)) => vec![(year, month, day)],
        (&[year, month, day], None) if year.len() == 4 => vec![(year, month, day)],
        (&[a, b, c], None) => match order {
            Some(DateOrder::DayFirst) => vec![(c, b, a)],
            Some(DateOrder::MonthFirst) => vec![(c, a, b)],
            Some(DateOrder::YearFirst) => vec![(a, b, c)],
            // Nobody puts the month first between dots.
            None if text.contains('.') && c.len() == 4 => vec![(c, b, a)],
            None if c.len() == 4 => vec![(c, b, a), (c, a, b)],
            None => vec![(c, b, a), (c, a, b), (a, b, c)],
        },
        _ => Vec::new(),
    };
    candidates
        .into_iter()
        .filter_map(|(year, month, day)| {
            Date::new(full_year(year)?, month.parse().ok()?, day.parse().ok()?).ok()
        })
        .collect()
}

fn full_year(digits: &str) -> Option<i16> {
    match (digits.len(), digits.parse().ok()?) {
        (4, year) => Some(year),
        (2, year @ 0..69) => Some(2000 + year),
        (2, year) => Some(1900 + year),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Timestamp {
        absolute(text, Tense::Past, None).unwrap()
    }

    #[test]
    fn common_spellings_give_one_time() {
        for text in [
            "30/Sep/21 17:20",
            "2021/9/30 17:20:00",
            "Sep 30, 2021 5:20 PM",
            "30.09.2021 17:20",
            "9/30/2021 17:20",
            "2021年9月30日 下午5:20",
            "2021. 9. 30. 오후 5:20",
            "２０２１－０９－３０ １７：２０",
            "Thursday, 30th September 2021 at 17:20",
        ] {
            assert_eq!(read(text), read("2021-09-30T17:20:00"), "{text}");
        }
        assert_eq!(
            in_cell("44469,5", None).unwrap(),
            read("2021-09-30T12:00:00")
        );
        for text in [
            "1633022400",
            "1633022400000",
            "2021-09-30 17:20 UTC",
            "Thu, 30 Sep 2021 19:20:00 +0200",
        ] {
            assert_eq!(read(text).to_string(), "2021-09-30T17:20:00Z", "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_refused_until_an_order_is_given() {
        assert!(
            absolute("03/04/2026", Tense::Past, None)
                .unwrap_err()
                .message()
                .contains("the option `date_order`")
        );
        assert_eq!(
            absolute("03/04/2026", Tense::Past, Some(DateOrder::DayFirst)).unwrap(),
            read("2026-04-03")
        );
        for text in ["2026-02-30", "soon", "7", "", "2026-06-01 09:00 PST"] {
            assert!(absolute(text, Tense::Past, None).is_err(), "{text}");
        }
    }

    #[test]
    fn spans_and_days_follow_their_sense() {
        let now = read("2026-06-10T12:00:00");
        let at = |text: &str, sense| {
            resolve("time", Some(&text.into()), sense, now)
                .unwrap()
                .unwrap()
        };
        assert_eq!(at("7d", Tense::Past), now.plus_days(-7.0));
        assert_eq!(at("7d", Tense::Future), now.plus_days(7.0));
        assert_eq!(at("yesterday", Tense::Past), read("2026-06-09"));
        assert_eq!(
            at("2026-06-09", Tense::Until).as_micros(),
            read("2026-06-10").as_micros() - 1
        );
    }
}
