//! The time at which a usage limit ends, as a CLI's notice words it.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;

use crate::engine::Time;

static WORDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix) (?<instant> \d{4}-\d\d-\d\dT[\d:.]+ (?: Z | [+-]\d\d:\d\d ))
        | \b(?: in | after )\s+ (?<span> (?: \d+(?:\.\d+)? \s* (?: days?|d|hours?|h|minutes?|mins?|m|seconds?|secs?|s ) \s* )+ ) \b
        | \b(?: at | resets? )\s+ (?: (?<day> [a-z]{3} \s \d\d? ) (?: st|nd|rd|th )? , \s (?<year> \d{4} ) \s )?
          (?<hour> \d\d? ) (?: :(?<minute> \d\d ))? (?: \s* (?<half> [ap]m ))? \b (?: \s* \(? (?<zone> UTC | \w+/[\w/]+ ))?",
    )
    .expect("a valid pattern")
});

/// Reads `2027-01-02T15:00:00Z`, `in 2h 30m`, `at 15:00` and `resets 3pm (Asia/Seoul)`.
pub fn named_in(notice: &str, now: &ZonedDateTime) -> Option<Time> {
    let at = WORDING.captures_iter(notice).find_map(|found| {
        let part = |name| found.name(name).map(|part| part.as_str());
        if let Some(instant) = part("instant") {
            return instant.parse::<Timestamp>().ok();
        }
        if let Some(span) = part("span") {
            return now.timestamp().checked_add(humantime::parse_duration(&span.to_lowercase()).ok()?).ok();
        }
        // A bare number is no time of day.
        part("minute").or(part("half"))?;
        let hour: i8 = part("hour")?.parse().ok()?;
        let hour = part("half").map_or(hour, |half| hour % 12 + if half.eq_ignore_ascii_case("pm") { 12 } else { 0 });
        let time = jiff::civil::Time::new(hour, part("minute").map_or(Ok(0), str::parse).ok()?, 0, 0).ok()?;
        let zone = part("zone").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(|| now.time_zone().clone());
        let today = now.with_time_zone(zone).with().time(time).build().ok()?;
        if let (Some(day), Some(year)) = (part("day"), part("year")) {
            let date = jiff::civil::Date::strptime("%b %d %Y", format!("{day} {year}")).ok()?;
            return Some(today.with().date(date).build().ok()?.timestamp());
        }
        // A notice gives no seconds, so the present minute means its end.
        let minute_end = today.timestamp().checked_add(SignedDuration::from_mins(1)).ok()?;
        Some(match now.timestamp() {
            now if now < today.timestamp() => today.timestamp(),
            now if now < minute_end => minute_end,
            _ => today.tomorrow().ok()?.timestamp(),
        })
    })?;
    at.as_millisecond().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_name_their_reset_in_several_ways() {
        let now = "2027-01-02T10:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(TimeZone::UTC);
        let minutes = |notice| Some((named_in(notice, &now)? as i64 - now.timestamp().as_millisecond()) / 60_000);
        assert_eq!(minutes("usage limit; resets at 2027-01-02T12:00:00+01:00"), Some(60));
        assert_eq!(minutes("Try again in 2h 30m."), Some(150));
        assert_eq!(minutes("retry after 120 seconds"), Some(2));
        assert_eq!(minutes("You’ve hit your usage limit. Try again at 11:02 AM."), Some(62));
        assert_eq!(minutes("try again at Jan 4th, 2027 10:30 AM"), Some(48 * 60 + 30));
        assert_eq!(minutes("limit reached, resets 9am"), Some(23 * 60));
        assert_eq!(minutes("resets 8pm (Asia/Seoul)"), Some(60));
        assert_eq!(minutes("usage limit at 100 percent in 3 models, at 99:99"), None);
    }
}
