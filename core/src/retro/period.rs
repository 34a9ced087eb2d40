//! Days, ISO weeks, months, quarters and years, in the machine's time zone.

use jiff::ToSpan;
use jiff::civil::{Date, ISOWeekDate, Weekday};

use crate::support::{Error, Result, Timestamp, When, quoted};
use crate::text::dates::{Tense, resolve, whole_day};

word_enum! {
    /// How long a retrospective's period is.
    Level as "period" {
        /// One day, in the machine's time zone.
        Daily = "daily" | "day",
        /// An ISO week, from Monday to Sunday.
        Weekly = "weekly" | "week",
        /// A calendar month.
        Monthly = "monthly" | "month",
        /// A calendar quarter, such as January to March.
        Quarterly = "quarterly" | "quarter",
        /// A calendar year.
        Yearly = "yearly" | "year",
    }
}

/// A range of days, with `first` and `last` both included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    pub level: Level,
    pub first: Date,
    pub last: Date,
}

impl Period {
    /// The requested period. `date` is any time in it, or a name such as `2026-W23`, `2026-06`,
    /// `2026-Q2` or `2026`, which also implies a level.
    pub fn find(level: Option<Level>, date: Option<&When>, now: Timestamp) -> Result<Self> {
        let spelling = date
            .map(|date| date.spelling().to_string())
            .unwrap_or_default();
        let today = now.zoned().date();
        let (own_level, day) = match named(&spelling).or_else(|| relative(&spelling, today)) {
            Some(named) => named,
            None => {
                let advice = "is no day or period; write one such as 2026-06-01, yesterday, \
                    2026-W23, 2026-06, 2026-Q2, 2026 or \"last week\"";
                let at = resolve("date", date, Tense::Past, now)
                    .map_err(|_| Error::invalid(format!("{} {advice}", quoted(&spelling))))?;
                (Level::Daily, at.unwrap_or(now).zoned().date())
            }
        };
        if let Some(level) = level.filter(|level| (*level as usize) < own_level as usize) {
            return Err(Error::invalid(format!(
                "{} holds many {level} periods; name a day in the one that you mean",
                quoted(&spelling)
            )));
        }
        if !(1000..9000).contains(&day.year()) {
            return Err(Error::invalid(
                "the date is out of range; give one such as 2026-06-01",
            ));
        }
        Ok(Self::containing(level.unwrap_or(own_level), day))
    }

    /// The period of this level that contains `day`.
    pub fn containing(level: Level, day: Date) -> Self {
        let first = match level {
            Level::Daily => day,
            Level::Weekly => {
                day.saturating_sub(i64::from(day.weekday().to_monday_zero_offset()).days())
            }
            Level::Monthly => day.first_of_month(),
            Level::Quarterly => day
                .first_of_month()
                .saturating_sub(i64::from((day.month() - 1) % 3).months()),
            Level::Yearly => day.first_of_year(),
        };
        let length = [1.day(), 7.days(), 1.month(), 3.months(), 1.year()][level as usize];
        Self {
            level,
            first,
            last: first.saturating_add(length).saturating_sub(1.day()),
        }
    }

    pub fn name(self) -> String {
        let year = self.first.year();
        let month = self.first.month();
        let week = self.first.iso_week_date();
        match self.level {
            Level::Daily => self.first.to_string(),
            Level::Weekly => format!("{}-W{:02}", week.year(), week.week()),
            Level::Monthly => format!("{year}-{month:02}"),
            Level::Quarterly => format!("{year}-Q{}", (month + 2) / 3),
            Level::Yearly => year.to_string(),
        }
    }

    /// The periods of the level below. A week that runs over a month's end is cut there.
    pub fn parts(self) -> Vec<Self> {
        let Some(level) = (self.level as usize)
            .checked_sub(1)
            .map(|below| Level::ALL[below])
        else {
            return Vec::new();
        };
        let part = |first: Date| Self {
            level,
            first,
            last: Self::containing(level, first).last.min(self.last),
        };
        let next = |part_before: &Self| {
            (part_before.last < self.last).then(|| part(part_before.last.saturating_add(1.day())))
        };
        std::iter::successors(Some(part(self.first)), next).collect()
    }

    /// The full period, for a week that `parts` cut at a month's boundary.
    pub fn whole(self) -> Self {
        Self::containing(self.level, self.first)
    }

    pub fn days(self) -> impl Iterator<Item = Self> {
        self.first
            .series(1.day())
            .take_while(move |day| *day <= self.last)
            .map(|day| Self::containing(Level::Daily, day))
    }

    /// The period's first instant, and the first instant after it.
    pub fn span(self) -> (Timestamp, Timestamp) {
        let start_of = |day: Date| whole_day(day, Tense::Past).unwrap_or(Timestamp::from_micros(0));
        (
            start_of(self.first),
            start_of(self.last.saturating_add(1.day())),
        )
    }

    /// How many lines each section keeps.
    pub fn lines_per_section(self) -> usize {
        [40, 15, 20, 20, 25][self.level as usize]
    }
}

/// Parses "this week", "last month" and the like into a level and a day in that period.
fn relative(words: &str, today: Date) -> Option<(Level, Date)> {
    let parts =
        pattern!(r"(?i)^(this|last)[ -](week|month|quarter|year)$").captures(words.trim())?;
    let current = Period::containing(parts[2].to_lowercase().parse().ok()?, today);
    Some((
        current.level,
        if parts[1].eq_ignore_ascii_case("last") {
            current.first.yesterday().ok()?
        } else {
            today
        },
    ))
}

/// Parses `2026-W23`, `2026-06`, `2026-Q2` or `2026` into a level and the period's first day.
fn named(name: &str) -> Option<(Level, Date)> {
    let parts = pattern!(r"(?i)^([0-9]{4})(?:-(W|Q)?([0-9]{1,2}))?$").captures(name.trim())?;
    let year = parts[1].parse().ok()?;
    let number = parts
        .get(3)
        .map_or(Ok(1), |number| number.as_str().parse::<i8>())
        .ok()?;
    Some(
        match (
            parts
                .get(2)
                .map(|mark| mark.as_str().eq_ignore_ascii_case("w")),
            parts.get(3),
        ) {
            (Some(true), _) => (
                Level::Weekly,
                ISOWeekDate::new(year, number, Weekday::Monday).ok()?.date(),
            ),
            (Some(false), _) => (
                Level::Quarterly,
                Date::new(year, number.checked_mul(3)? - 2, 1).ok()?,
            ),
            (None, Some(_)) => (Level::Monthly, Date::new(year, number, 1).ok()?),
            (None, None) => (Level::Yearly, Date::new(year, 1, 1).ok()?),
        },
    )
}

#[cfg(test)]
#[test]
fn weeks_are_iso_weeks_and_are_cut_at_a_months_end() {
    let find = |level, date: &str| {
        Period::find(level, Some(&date.into()), Timestamp::from_micros(0)).unwrap()
    };
    let names = [
        (Level::Weekly, "2027-01-03"),
        (Level::Weekly, "2024-12-30"),
        (Level::Quarterly, "2026-12-31"),
    ]
    .map(|(level, day)| find(Some(level), day).name());
    assert_eq!(
        relative("last month", jiff::civil::date(2026, 1, 15)),
        Some((Level::Monthly, jiff::civil::date(2025, 12, 31)))
    );
    for (level, date) in [
        (Some(Level::Weekly), "2026"),
        (None, "2025-W53"),
        (None, "2026-Q5"),
    ] {
        assert!(
            Period::find(level, Some(&date.into()), Timestamp::from_micros(0))
                .unwrap_err()
                .message()
                .contains("period")
        );
    }
    assert_eq!(names, ["2026-W53", "2025-W01", "2026-Q4"]);
    assert!(
        ["2026-W53", "2026-02", "2026-Q3", "2026", "2026-02-28"]
            .iter()
            .all(|name| find(None, name).name() == *name)
    );
    assert_eq!(
        find(None, "2026-07")
            .parts()
            .iter()
            .map(|week| week.days().count())
            .collect::<Vec<_>>(),
        [5, 7, 7, 7, 5]
    );
}
