//! Dates as headers and reports give them: in UTC.

use hookward_sys::clock;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub const DAY: u64 = 86_400;

/// `YYYY-MM-DDTHH:MM:SSZ`, from seconds since 1970.
pub fn stamp(seconds: u64) -> String {
    Timestamp::from_second(seconds as i64)
        .unwrap_or(Timestamp::MAX)
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

pub fn now() -> String {
    stamp(clock::now())
}

pub fn today() -> String {
    now()[..10].to_owned()
}

/// Seconds since 1970, from a timestamp or a date.
#[expect(
    clippy::disallowed_methods,
    reason = "`None` says that the text is no date"
)]
pub fn parse(text: &str) -> Option<u64> {
    let midnight = || {
        Some(
            text.parse::<Date>()
                .ok()?
                .to_zoned_datetime(TimeZone::UTC)
                .ok()?
                .timestamp(),
        )
    };
    u64::try_from(
        text.parse::<Timestamp>()
            .ok()
            .or_else(midnight)?
            .as_second(),
    )
    .ok()
}

pub fn days_since(seconds: u64) -> u64 {
    clock::now().saturating_sub(seconds) / DAY
}
