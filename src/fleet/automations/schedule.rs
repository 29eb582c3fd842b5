//! Schedules in words. A cron expression that words would not describe exactly is shown as it is.

use itertools::Itertools;
use jiff::Timestamp;

use crate::protocol::Millis;
use crate::protocol::automation::Schedule;
use crate::text;

const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

impl Schedule {
    /// Untrusted.
    pub fn in_words(&self) -> String {
        match self {
            Self::At { at } => {
                let local = at.parse().map(|time: Timestamp| text::date_time(time.as_millisecond()));
                format!("once, at {}", local.as_ref().unwrap_or(at))
            }
            Self::Every { every_ms } => every(*every_ms),
            Self::Cron { expr, tz } => {
                let words = cron(expr).unwrap_or_else(|| format!("cron {expr}"));
                format!("{words} ({})", tz.as_deref().unwrap_or("gateway time"))
            }
            Self::OnExit { command } => format!("when `{command}` exits"),
            Self::Stream { command } => format!("on output from `{}`", command.join(" ")),
            Self::Unknown => "on a schedule that this creel does not know".into(),
        }
    }
}

fn every(ms: Millis) -> String {
    let units = [(604_800_000, "week"), (86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second")];
    match units.into_iter().find(|(length, _)| ms % length == 0) {
        Some((length, unit)) if ms == length => format!("every {unit}"),
        Some((length, unit)) => format!("every {} {unit}s", ms / length),
        None => format!("every {ms} ms"),
    }
}

fn cron(expr: &str) -> Option<String> {
    let fields = expr.split_whitespace().collect_vec();
    let ([minute, hour, day, "*", weekday] | ["0", minute, hour, day, "*", weekday]) = fields[..] else { return None };
    // A step starts again with each hour or day, so only one that divides it is an even interval.
    let step = |field: &str, period: Millis| match field {
        "*" => Some(1),
        _ => field.strip_prefix("*/")?.parse().ok().filter(|step| *step > 0 && period % step == 0),
    };
    let days = match (day, weekday) {
        ("*", "*") => None,
        ("*", _) => Some(weekdays(weekday)?),
        (_, "*") => Some(format!("day {} of each month", numbers(day, 31)?.iter().join(", "))),
        _ => return None,
    };
    let interval = match (step(minute, 60), step(hour, 24)) {
        (Some(minutes), Some(1)) => every(minutes * 60_000),
        (None, Some(hours)) => {
            format!(
                "{} at {}",
                every(hours * 3_600_000),
                numbers(minute, 59)?.iter().map(|it| format!(":{it:02}")).join(", ")
            )
        }
        _ => {
            let times = numbers(hour, 23)?.into_iter().cartesian_product(numbers(minute, 59)?).collect_vec();
            let words = times.iter().map(|(hour, minute)| format!("{hour:02}:{minute:02}")).join(", ");
            return (times.len() <= 4).then(|| format!("{} at {words}", days.as_deref().unwrap_or("every day")));
        }
    };
    Some(days.map_or(interval.clone(), |days| format!("{interval} on {days}")))
}

fn weekdays(field: &str) -> Option<String> {
    let numeric = (DAYS.iter().enumerate()).fold(field.to_lowercase(), |field, (number, day)| {
        field.replace(&day[..3].to_lowercase(), &number.to_string())
    });
    Some(match numbers(&numeric, 7)?.into_iter().map(|day| day % 7).sorted().dedup().collect_vec()[..] {
        [1, 2, 3, 4, 5] => "weekdays".into(),
        [0, 6] => "weekends".into(),
        ref days => days.iter().map(|&day| format!("{}s", DAYS[day])).join(", "),
    })
}

/// Reads `1,3-5`.
fn numbers(field: &str, max: usize) -> Option<Vec<usize>> {
    // In a cron expression `+1` is not 1.
    let number = |text: &str| text.parse().ok().filter(|number| *number <= max && !text.starts_with('+'));
    let ranges = field.split(',').map(|part| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
    });
    Some(ranges.collect::<Option<Vec<_>>>()?.into_iter().flatten().sorted().dedup().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_schedules_become_words() {
        for (expr, words) in [
            ("0 9 * * *", "every day at 09:00"),
            ("0 30 8,17 * * MON-FRI", "weekdays at 08:30, 17:30"),
            ("*/15 * * * 6,7", "every 15 minutes on weekends"),
            ("5 */6 * * *", "every 6 hours at :05"),
            ("0 0 1,15 * *", "day 1, 15 of each month at 00:00"),
            ("0 7 * * 1,4", "Mondays, Thursdays at 07:00"),
        ] {
            assert_eq!(cron(expr).as_deref(), Some(words));
        }
        assert_eq!([604_800_000, 5_400_000, 1500].map(every), ["every week", "every 90 minutes", "every 1500 ms"]);
    }

    #[test]
    fn what_words_would_get_wrong_stays_cron() {
        for expr in
            ["*/7 * * * *", "*/0 * * * *", "0 9 15 * 1", "0 9 * * +1", "0 9 * 6 *", "30 0 9 * * *", "0 9 L * *", ""]
        {
            let schedule = Schedule::Cron { expr: expr.into(), tz: Some("UTC".into()) };
            assert_eq!(schedule.in_words(), format!("cron {expr} (UTC)"));
        }
    }
}
