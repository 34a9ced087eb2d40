//! Finds the period that a query names, such as "in May 2023", "last week", 上周 or 지난주.

use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::Date;

use super::dates::{Tense, whole_day};
use super::period_cues::{word_after, word_before};
use super::{period_dates, period_phrases, period_subject};
use crate::support::Timestamp;

/// What joins the ends of a range. So does "and" after "between".
const RANGE_WORDS: [&str; 11] = [
    "to", "until", "till", "through", "-", "–", "~", "到", "至", "부터", "에서",
];

#[derive(Debug, Clone, PartialEq)]
pub struct Period {
    pub first: Timestamp,
    pub last: Timestamp,
    /// The byte range of a phrase such as "last week", which is not searched as keywords. Empty for
    /// a calendar date or a plain weekday, because a text may quote that.
    pub phrase: Range<usize>,
    /// The byte range of the words that name the period, of whatever kind.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    pub fn before(self, day: Date, count: i16) -> Option<Date> {
        let span = match self {
            Self::Day => count.days(),
            Self::Week => count.weeks(),
            Self::Month => count.months(),
            Self::Year => count.years(),
        };
        day.checked_sub(span).ok()
    }

    /// The first and last days of the unit that holds `day`.
    pub fn around(self, day: Date) -> Option<(Date, Date)> {
        Some(match self {
            Self::Day => (day, day),
            Self::Week => {
                let monday = Self::Day.before(day, day.weekday().to_monday_zero_offset().into())?;
                (monday, monday.checked_add(6.days()).ok()?)
            }
            Self::Month => (day.first_of_month(), day.last_of_month()),
            Self::Year => (day.first_of_year(), day.last_of_year()),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its meaning moves with the present, so a text that quotes it means another time.
    Phrase,
    /// A full date, or a plain weekday.
    Name,
    /// A day or month without a year.
    Yearless,
}

/// The days that some words of a query name.
#[derive(Clone)]
pub(super) struct Mention {
    pub first: Date,
    pub last: Date,
    pub span: Range<usize>,
    pub kind: Kind,
}

impl Mention {
    pub fn new(unit: Unit, day: Date, span: Range<usize>, kind: Kind) -> Option<Self> {
        let (first, last) = unit.around(day)?;
        Some(Self {
            first,
            last,
            span,
            kind,
        })
    }

    /// The same day or month in another year.
    pub fn in_year(&self, year: i16) -> Option<Self> {
        let is_day = self.first == self.last;
        let unit = if is_day { Unit::Day } else { Unit::Month };
        let day = self.first.with().year(year).build().ok()?;
        Self::new(unit, day, self.span.clone(), self.kind)
    }
}

/// Reading the time zone takes time, which a query without a period need not pay.
pub(super) type Today<'a> = &'a dyn Fn() -> Date;

/// The period that the query names, if any, in the local time zone.
pub fn named_in(query: &str, now: Timestamp) -> Option<Period> {
    let today = &|| now.zoned().date();
    let one = mention(query, today)?;
    let lower = query.to_ascii_lowercase();
    let found = range_from(query, &lower, &one, today)
        .or_else(|| range_to(query, &lower, &one, today))
        .or_else(|| since(&lower, &one, today))
        .unwrap_or(one);
    Some(Period {
        first: whole_day(found.first, Tense::Past)?,
        last: whole_day(found.last, Tense::Until)?,
        phrase: match found.kind {
            Kind::Phrase => found.span.clone(),
            Kind::Name | Kind::Yearless => 0..0,
        },
        span: found.span,
    })
}

/// What a query asks about, apart from the period that [`named_in`] found in it. Empty if it only
/// asks what happened then.
pub fn subject_of(query: &str, period: &Period) -> String {
    let before = query.get(..period.span.start).unwrap_or(query);
    let after = query.get(period.span.end..).unwrap_or("");
    period_subject::around(before, after)
}

fn mention(query: &str, today: Today<'_>) -> Option<Mention> {
    let lower = query.to_ascii_lowercase();
    period_dates::find(query, &lower, today).or_else(|| period_phrases::find(&lower, today))
}

/// The range that begins with `start`, as in "from 3 March to 5 March" and "March 3-5".
fn range_from(query: &str, lower: &str, start: &Mention, today: Today<'_>) -> Option<Mention> {
    let has_between = word_before(lower, start.span.start, &["between"]).is_some();
    let at = word_after(lower, start.span.end, &RANGE_WORDS)
        .or_else(|| word_after(lower, start.span.end, &["and"]).filter(|_| has_between))?;
    let at = query.len() - query[at..].trim_start().len();
    let mut end = mention(&query[at..], today)
        .filter(|end| end.span.start == 0)
        .or_else(|| period_dates::short_end(&lower[at..], start))?;
    end.span = at..at + end.span.end;
    joined(start, &end)
}

/// The range that finishes with `end`, as in "between 3 and 5 March".
fn range_to(query: &str, lower: &str, end: &Mention, today: Today<'_>) -> Option<Mention> {
    let and = word_before(lower, end.span.start, &["and"]);
    let at = and.or_else(|| word_before(lower, end.span.start, &RANGE_WORDS))?;
    let at = query[..at].trim_end().len();
    let start = mention(&query[..at], today)
        .filter(|start| start.span.end == at)
        .or_else(|| period_dates::short_start(&lower[..at], end, today))?;
    let has_between = word_before(lower, start.span.start, &["between"]).is_some();
    joined(&start, end).filter(|_| and.is_none() || has_between)
}

/// An end without a year takes the one that makes the range shortest.
fn joined(start: &Mention, end: &Mention) -> Option<Mention> {
    let (first, last) = if end.kind == Kind::Yearless {
        let ends = [0, 1].map(|later| end.in_year(start.first.year() + later));
        let mut lasts = ends.into_iter().flatten().map(|end| end.last);
        (start.first, lasts.find(|last| *last >= start.first)?)
    } else if start.kind == Kind::Yearless {
        let starts = [0, 1].map(|back| start.in_year(end.last.year() - back));
        let mut firsts = starts.into_iter().flatten().map(|start| start.first);
        (firsts.find(|first| *first <= end.last)?, end.last)
    } else {
        (start.first, end.last)
    };
    let is_phrase = start.kind == Kind::Phrase && end.kind == Kind::Phrase;
    (first <= last).then_some(Mention {
        first,
        last,
        span: start.span.start..end.span.end,
        kind: if is_phrase { Kind::Phrase } else { Kind::Name },
    })
}

/// The days from `start` until today, as in "since March 3".
fn since(lower: &str, start: &Mention, today: Today<'_>) -> Option<Mention> {
    const AFTER: [&str; 7] = ["以来", "以來", "至今", "到现在", "부터", "이후", "이래"];
    let is_open = word_before(lower, start.span.start, &["since"]).is_some()
        || word_after(lower, start.span.end, &AFTER).is_some();
    // A full timestamp points at an event, whose own day is what matters.
    let is_timestamp = lower[start.span.clone()].contains(':');
    (is_open && !is_timestamp).then(|| Mention {
        last: today().max(start.first),
        ..start.clone()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn period(query: &str) -> Option<Period> {
        // A Wednesday.
        let now = crate::text::dates::absolute("2026-06-10 12:00", Tense::Past, None).unwrap();
        named_in(query, now)
    }

    fn days(query: &str) -> Option<String> {
        period(query)
            .map(|period| format!("{} {}", period.first.local_date(), period.last.local_date()))
    }

    fn assert_days(cases: &[(&[&str], &str)]) {
        for (queries, expected) in cases {
            for query in *queries {
                assert_eq!(days(query).as_deref(), Some(*expected), "{query}");
            }
        }
    }

    #[test]
    fn periods_are_found_in_three_languages() {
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
            "明年三月",
            "in March next year",
            "每周二、周四",
            "on Mondays",
            "every Monday",
            "next Tuesday",
            "this Friday",
            "the Friday deploy",
            "on Monday next week",
            "the last Friday of the month",
            "每周一",
            "下周二",
            "一周三次",
            "两周一次",
            "매주 월요일",
            "다음 주 화요일",
            "월요일마다",
            "the last 3 commits",
            "the last 3 days of the sprint",
            "the last day",
            "past weekly reports",
            "it can last for days",
            "附近三天",
            "这一天",
            "지난 3일",
            "최근 3일정",
            "years ago",
            "many days ago",
            "a few days ago",
            "half a year ago",
            "1.5 years ago",
            "forty-two days ago",
            "一百天前",
            "三天前端",
            "统一月报",
            "一月一次",
            "三个月",
            "3/4/2026",
            "3.4.2026",
            "13/13/2026",
            "3/3/26",
            "2024.1.2",
            "v2026.03.03",
            "version 2026.03.03",
            "logs/2026/03/03/app.log",
            "10.3.3.2026",
            "2026/03-03",
            "since 2000 requests",
            "between 3 and 5",
            "from 3 to 5",
            "sept",
            "5000年",
        ] {
            assert_eq!(days(query), None, "{query}");
        }
    }

    #[test]
    fn weekdays_are_in_the_past() {
        assert_days(&[
            (
                &[
                    "last Tuesday",
                    "on tuesday",
                    "周二",
                    "这周二",
                    "星期二的会",
                    "지난 화요일",
                    "화요일에",
                    "이번 주 화요일",
                ],
                "2026-06-09 2026-06-09",
            ),
            (
                &[
                    "on Monday",
                    "周一",
                    "周一下午",
                    "版本周一发布",
                    "this Monday",
                ],
                "2026-06-08 2026-06-08",
            ),
            (&["last Wednesday", "on Wednesday"], "2026-06-03 2026-06-03"),
            (
                &[
                    "上周二",
                    "上个星期二",
                    "지난주 화요일",
                    "Tuesday last week",
                    "last week on Tuesday",
                ],
                "2026-06-02 2026-06-02",
            ),
            (
                &["上周日", "星期天", "last Sunday"],
                "2026-06-07 2026-06-07",
            ),
            (
                &["上周一直在改", "上周日志", "上周三个问题"],
                "2026-06-01 2026-06-07",
            ),
        ]);
    }

    #[test]
    fn lengths_count_back_from_today() {
        assert_days(&[
            (
                &[
                    "the last 3 days",
                    "past three days",
                    "the last few days",
                    "last 72 hours",
                    "最近三天",
                    "过去3天",
                    "这几天",
                    "최근 3일",
                    "지난 3일간",
                    "최근 사흘 동안",
                ],
                "2026-06-07 2026-06-10",
            ),
            (
                &[
                    "past week",
                    "in the last week",
                    "最近一周",
                    "近7天",
                    "최근 일주일",
                ],
                "2026-06-03 2026-06-10",
            ),
            (
                &[
                    "past two weeks",
                    "the last couple of weeks",
                    "过去两个星期",
                    "최근 2주",
                ],
                "2026-05-27 2026-06-10",
            ),
            (
                &["the past month", "最近一个月", "지난 한 달"],
                "2026-05-10 2026-06-10",
            ),
            (
                &["two days ago", "a couple of days ago", "两天前", "이틀 전"],
                "2026-06-08 2026-06-08",
            ),
            (&["三天前", "3天之前", "사흘 전에"], "2026-06-07 2026-06-07"),
            (
                &["twenty-one days ago", "二十一天前"],
                "2026-05-20 2026-05-20",
            ),
            (
                &["a week ago", "一周前", "일주일 전"],
                "2026-06-01 2026-06-07",
            ),
            (
                &["two weeks ago", "两周前", "2주 전"],
                "2026-05-25 2026-05-31",
            ),
            (
                &[
                    "2 years ago",
                    "two years ago",
                    "两年前",
                    "2년 전",
                    "2024年",
                    "2024년에",
                ],
                "2024-01-01 2024-12-31",
            ),
        ]);
    }

    #[test]
    fn dates_are_read_as_typed() {
        assert_days(&[
            (
                &[
                    "3/3/2026",
                    "3.3.2026",
                    "2026/03/03",
                    "2026/3/3",
                    "2026.03.03",
                    "on 2026.03.03.",
                    "三月三日",
                    "2026年3月3号",
                    "3 March 10:00",
                ],
                "2026-03-03 2026-03-03",
            ),
            (
                &["25/3/2026", "3/25/2026", "25.03.2026", "三月二十五日"],
                "2026-03-25 2026-03-25",
            ),
            (&["Sept 3", "3 Sept.", "Sep. 3rd"], "2025-09-03 2025-09-03"),
            (&["2026年3月", "三月份"], "2026-03-01 2026-03-31"),
            (
                &["in March last year", "去年3月", "작년 3월"],
                "2025-03-01 2025-03-31",
            ),
        ]);
    }

    #[test]
    fn ranges_have_both_ends() {
        assert_days(&[
            (
                &[
                    "between 3 and 5 March",
                    "between March 3 and March 5",
                    "from 3 March to 5 March",
                    "3 March - 5 March",
                    "3-5 March",
                    "March 3-5",
                    "from 2026-03-03 to 2026-03-05",
                    "3月3日到5日",
                    "3월 3일부터 3월 5일까지",
                    "3월 3일부터 5일까지",
                ],
                "2026-03-03 2026-03-05",
            ),
            (
                &[
                    "March 3-5, 2024",
                    "from 3 March to 5 March 2024",
                    "3 to 5 March 2024",
                ],
                "2024-03-03 2024-03-05",
            ),
            (
                &[
                    "since March 3",
                    "3月3日以来",
                    "3월 3일부터",
                    "from March 3 until today",
                ],
                "2026-03-03 2026-06-10",
            ),
            (
                &["since Monday", "from last Monday to today"],
                "2026-06-08 2026-06-10",
            ),
            (&["since last week"], "2026-06-01 2026-06-10"),
            (
                &[
                    "from March to May",
                    "between March and May 2026",
                    "3月到5月",
                ],
                "2026-03-01 2026-05-31",
            ),
            (&["from 20 December to 5 January"], "2025-12-20 2026-01-05"),
            (
                &["from June 1 to June 20", "1-20 June"],
                "2026-06-01 2026-06-20",
            ),
            (
                &["raised on March 3 to 5 workers", "March 3 and March 5"],
                "2026-03-03 2026-03-03",
            ),
        ]);
    }

    #[test]
    fn only_relative_words_are_a_phrase() {
        for (query, phrase, span) in [
            ("bugs last week?", "last week", "last week"),
            ("bugs last Tuesday", "last Tuesday", "last Tuesday"),
            ("bugs on Tuesday", "", "Tuesday"),
            ("bugs on 3rd of March, 2026?", "", "3rd of March, 2026"),
            ("bugs from 3 to 5 March", "", "3 to 5 March"),
        ] {
            let period = period(query).unwrap();
            assert_eq!((&query[period.phrase], &query[period.span]), (phrase, span));
        }
    }

    #[test]
    fn a_question_about_time_alone_has_no_subject() {
        for query in [
            "what happened on 3 March",
            "what did we do last week?",
            "what did I work on yesterday",
            "anything new this month",
            "summarise last week",
            "what was decided in May 2026",
            "3 March",
            "2026-03-03",
            "What’s been going on since Monday?",
            "give me a recap of the past two weeks",
            "what changed between 3 and 5 March",
            "yesterday's notes",
            "what happened at 2026-03-03T10:00",
            "上周我们做了什么",
            "3月3日发生了什么",
            "昨天都干了啥",
            "总结一下最近三天的工作",
            "从3月3日到5日有什么进展？",
            "지난주에 뭐 했지?",
            "3월 3일에 무슨 일이 있었어?",
            "어제 한 일",
            "어제 뭐했어",
            "지난주 작업 요약해줘",
            "3월 3일부터 5일까지 결정된 것",
        ] {
            assert_eq!(subject_of(query, &period(query).unwrap()), "", "{query}");
        }
    }

    #[test]
    fn other_questions_keep_their_subject() {
        for (query, subject) in [
            ("what did we do about billing last week", "billing"),
            ("what's the weather today", "weather"),
            ("yesterday's deploy", "deploy"),
            ("what happened to work_queue on 3 March?", "work_queue"),
            ("C++ changes in May 2026", "C++"),
            ("今天天气怎么样", "天气"),
            ("上周我们对billing做了什么", "billing"),
            ("昨天的事务", "事务"),
            ("上周的工作流", "工作流"),
            ("오늘 날씨 어때", "날씨"),
            ("어제 한도", "한도"),
            ("지난주 일정", "일정"),
            ("어제 billing에 대해 뭐 했지", "billing"),
        ] {
            assert_eq!(subject_of(query, &period(query).unwrap()), subject);
        }
    }
}
