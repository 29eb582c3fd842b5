//! Times and amounts as people read them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// `51s`, `4m 02s`, `3h 05m`, `2d 4h`.
pub fn duration(ms: i64) -> String {
    match ms.max(0) / 1000 {
        s @ ..MINUTE => format!("{s}s"),
        s @ ..HOUR => format!("{}m {:02}s", s / MINUTE, s % MINUTE),
        s @ ..DAY => format!("{}h {:02}m", s / HOUR, s % HOUR / MINUTE),
        s => format!("{}d {}h", s / DAY, s % DAY / HOUR),
    }
}

/// An age: `just now`, `3 min ago`, `5 h ago`, `2 days ago`.
pub fn ago(ms: i64) -> String {
    match ms / 1000 {
        ..MINUTE => "just now".into(),
        s @ ..HOUR => format!("{} min ago", s / MINUTE),
        s @ ..DAY => format!("{} h ago", s / HOUR),
        s => format!("{} ago", plural(s / DAY, "day", "days")),
    }
}

/// `09:41:07`, in local time.
pub fn clock(epoch_ms: i64) -> String {
    local(epoch_ms, "%H:%M:%S")
}

/// `2026-03-14 09:41:07`, in local time.
pub fn date_time(epoch_ms: i64) -> String {
    local(epoch_ms, "%Y-%m-%d %H:%M:%S")
}

fn local(epoch_ms: i64, format: &str) -> String {
    Timestamp::from_millisecond(epoch_ms)
        .map_or_else(|_| "?".into(), |time| time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string())
}

/// `850`, `17.1k`, `2.7M`.
pub fn tokens(n: u64) -> String {
    // Each bound is where rounding would print 1000.0 of the smaller unit.
    match n {
        ..1_000 => n.to_string(),
        1_000..999_950 => format!("{:.1}k", n as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", n as f64 / 1e6),
        _ => format!("{:.1}B", n as f64 / 1e9),
    }
}

/// `12,001`.
pub fn count(n: u64) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", count(n / 1000), n % 1000) }
}

/// `$4.12`, `$1,204.00`, `$0.004`. Only zero is `$0.00`.
pub fn dollars(amount: f64) -> String {
    if !amount.is_finite() {
        "$?".into()
    } else if amount < 0.0 {
        format!("-{}", dollars(-amount))
    } else if amount == 0.0 || amount >= 0.0095 {
        let cents = (amount * 100.0).round() as u64;
        format!("${}.{:02}", count(cents / 100), cents % 100)
    } else if amount >= 0.001 {
        format!("${amount:.3}")
    } else {
        "<$0.001".into()
    }
}

/// `1 child`, `2 children`, for any kind of integer.
pub fn plural(n: impl TryInto<u64>, one: &str, many: &str) -> String {
    let n = n.try_into().unwrap_or(0);
    format!("{} {}", count(n), if n == 1 { one } else { many })
}
