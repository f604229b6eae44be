//! Reads and writes the dates in headers and reports, which are in UTC.

use hookward_sys::clock;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// The number of seconds in a day.
pub const DAY: u64 = 86_400;

/// Formats seconds since 1970 as `YYYY-MM-DDTHH:MM:SSZ`.
pub fn stamp(seconds: u64) -> String {
    Timestamp::from_second(seconds as i64)
        .unwrap_or(Timestamp::MAX)
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

/// Returns the current time as `YYYY-MM-DDTHH:MM:SSZ`.
pub fn now() -> String {
    stamp(clock::now())
}

/// Returns the current date as `YYYY-MM-DD`.
pub fn today() -> String {
    now()[..10].to_owned()
}

/// Parses a timestamp, or a date as its midnight, into seconds since 1970.
#[expect(
    clippy::disallowed_methods,
    reason = "`None` says that the text is no date"
)]
pub fn parse(text: &str) -> Option<u64> {
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time,
        Err(_) => {
            let date: Date = text.parse().ok()?;
            date.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp()
        }
    };
    u64::try_from(time.as_second()).ok()
}

/// Returns the number of whole days since a time, which is 0 for one in the future.
pub fn days_since(seconds: u64) -> u64 {
    clock::now().saturating_sub(seconds) / DAY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_and_its_date_are_read_back() {
        let mut random = fastrand::Rng::with_seed(25);
        for _ in 0..200 {
            let seconds = random.u64(..4_000_000_000);
            let text = stamp(seconds);
            assert_eq!(parse(&text), Some(seconds));
            assert_eq!(parse(&text[..10]), Some(seconds - seconds % DAY));
        }
        assert_eq!((parse("1969-12-31"), parse("soon")), (None, None));
    }
}
