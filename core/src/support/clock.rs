//! Instants, and the injectable source of "now".

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{Error, Result, quoted};

const MICROS_PER_DAY: f64 = 86_400e6;

// The years 1 to 9999, less a margin for time zones: what every binding's date type can hold.
const EARLIEST: i64 = -62_135_510_400_000_000;
const LATEST: i64 = 253_402_128_000_000_000;

/// An instant in UTC, to the microsecond. It prints as RFC 3339, and serialises so in text formats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant this many microseconds after 1970, clamped to the years 1 to 9999.
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(EARLIEST, LATEST))
    }

    /// Microseconds since 1970.
    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// This instant moved by a number of days, which may be negative or fractional.
    #[must_use]
    pub fn plus_days(self, days: f64) -> Self {
        Self::from_micros(self.0.saturating_add((days * MICROS_PER_DAY) as i64))
    }

    /// Days from `earlier` to this instant.
    pub fn days_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0) as f64 / MICROS_PER_DAY
    }

    /// The calendar date in the machine's time zone, as `2026-06-01`.
    pub fn local_date(self) -> String {
        self.zoned().date().to_string()
    }

    /// The date and time of day in the machine's time zone, as `2026-06-01 09:30`.
    pub fn local_minute(self) -> String {
        let zoned = self.zoned();
        format!("{} {:02}:{:02}", zoned.date(), zoned.hour(), zoned.minute())
    }

    pub(crate) fn zoned(self) -> jiff::ZonedDateTime {
        self.to_jiff()
            .to_zoned_datetime(jiff::tz::TimeZone::system())
    }

    pub(crate) fn from_jiff(instant: jiff::Timestamp) -> Self {
        Self::from_micros(instant.as_microsecond())
    }

    fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or(jiff::Timestamp::UNIX_EPOCH)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let micros = |span: Duration| i64::try_from(span.as_micros()).unwrap_or(i64::MAX);
        Self::from_micros(
            time.duration_since(SystemTime::UNIX_EPOCH)
                .map_or_else(|before| -micros(before.duration()), micros),
        )
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        time.to_jiff().try_into().unwrap_or(Self::UNIX_EPOCH)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Python before 3.11 reads only 0, 3 or 6 digits of fraction.
        let digits = if self.0 % 1_000_000 == 0 { 0 } else { 6 };
        write!(f, "{:.digits$}", self.to_jiff())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::from_jiff).map_err(|_| {
            Error::invalid(format!(
                "{} is not an RFC 3339 time such as 2026-06-01T09:00:00Z",
                quoted(text)
            ))
        })
    }
}

schema_of!(Timestamp, {"type": "string", "format": "date-time"});

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_newtype_struct("Timestamp", &self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self::from_micros);
        }
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

/// A time as a caller gives it: an instant, or text such as `2026-06-01`, `7d` or `yesterday`.
///
/// The store reads text against its clock. Text without an offset is in the machine's time zone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// An exact instant.
    At(Timestamp),
    /// A date, a time, a duration or a word, which is parsed when the call runs.
    Text(String),
}

impl When {
    /// The time as the caller wrote it. For a relative time such as `7d`, this stays the same from
    /// day to day while the instant does not.
    pub(crate) fn spelling(&self) -> String {
        match self {
            Self::At(at) => at.to_string(),
            Self::Text(text) => text.clone(),
        }
    }
}

impl From<Timestamp> for When {
    fn from(at: Timestamp) -> Self {
        Self::At(at)
    }
}

impl From<SystemTime> for When {
    fn from(at: SystemTime) -> Self {
        Self::At(at.into())
    }
}

impl From<&str> for When {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for When {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

schema_of!(When, {
    "description": "An instant, epoch seconds, or text such as `2026-06-01`, `7d` or `yesterday`.",
    "type": ["string", "number"],
    "format": "when",
});

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self::Text(text)),
            serde_json::Value::Number(epoch) => Ok(Self::Text(epoch.to_string())),
            _ => Err(serde::de::Error::custom(
                "expected a time such as 2026-06-01T09:00:00Z",
            )),
        }
    }
}

/// Where a store gets the time.
pub trait Clock: Send + Sync {
    /// Returns the current time.
    fn now(&self) -> Timestamp;
}

/// The machine's clock.
#[derive(Debug, Clone, Copy, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        SystemTime::now().into()
    }
}

/// A clock that moves only when told to, for tests and simulations.
#[derive(Debug)]
pub struct ManualClock(AtomicI64);

impl ManualClock {
    /// Creates a clock that shows `start` until it is advanced.
    pub fn new(start: Timestamp) -> Self {
        Self(AtomicI64::new(start.0))
    }

    /// Moves the clock, backwards if `days` is negative.
    pub fn advance_days(&self, days: f64) {
        self.0.store(self.now().plus_days(days).0, Ordering::SeqCst);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.load(Ordering::SeqCst))
    }
}
