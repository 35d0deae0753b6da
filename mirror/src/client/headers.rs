//! The values of HTTP headers (RFC 9110).

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

/// The range and the whole size in `bytes 5-9/10`.
pub fn content_range(value: &str) -> Option<(Range<u64>, Option<u64>)> {
    let value = value.to_ascii_lowercase();
    let (range, total) = value.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let range = first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?;
    (!range.is_empty()).then(|| (range, total.parse().ok()))
}

/// The wait that `Retry-After` asks for, in seconds or as a date. A date is counted from the
/// answer's own `Date`, since the two clocks may differ.
pub fn retry_after(value: &str, date: Option<&str>) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let time = |text: &str| DateTimeParser::new().parse_timestamp(text).ok();
    let now = date.and_then(time).unwrap_or_else(Timestamp::now);
    time(value)?.duration_since(now).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_content_range_is_read_in_any_case_and_refused_when_invalid() {
        assert_eq!(content_range("bytes 5-9/10"), Some((5..10, Some(10))));
        assert_eq!(content_range("Bytes 5-5/*"), Some((5..6, None)));
        for invalid in ["bytes 5-4/10", "bytes */10", "bytes 5-/10", "pages 5-9/10"] {
            assert_eq!(content_range(invalid), None, "{invalid}");
        }
    }

    #[test]
    fn a_wait_is_a_number_or_a_date_on_the_servers_clock() {
        let now = Some("Sat, 04 Jan 2020 09:00:00 GMT");
        for (value, seconds) in [
            ("7", Some(7)),
            ("Sat, 04 Jan 2020 09:01:00 GMT", Some(60)),
            ("Sat, 04 Jan 2020 08:59:00 GMT", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(value, now), seconds.map(Duration::from_secs));
        }
    }
}
