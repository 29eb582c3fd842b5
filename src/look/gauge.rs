//! Amounts as shapes.

use ratatui::text::Span;

use super::{Role, Theme};

/// A bar of exactly `width` columns. It is empty only at 0 and full only at 1.
pub fn bar(fraction: f64, width: u16, role: Role, theme: &Theme) -> Vec<Span<'static>> {
    let width = usize::from(width);
    let filled = if fraction >= 1.0 {
        width
    } else if fraction > 0.0 {
        ((fraction * width as f64).round() as usize).max(1).min(width.saturating_sub(1))
    } else {
        0
    };
    vec![theme.span(role, "█".repeat(filled)), theme.span(Role::Faint, "░".repeat(width - filled))]
}

/// A column for each value, scaled from zero to the largest. Only zero gets the lowest.
pub fn sparkline(values: &[f64]) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let top = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    values.iter().map(|value| LEVELS[((value / top * 7.0).ceil() as usize).min(7)]).collect()
}
