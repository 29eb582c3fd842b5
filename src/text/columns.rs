//! Measures and cuts text in terminal columns.

use std::iter;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::safe::line_chars;

/// More than any real script or emoji needs. It bounds the work spent on a pile of combining marks.
const MAX_CHARS_PER_COLUMN: usize = 8;

/// The columns that safe text takes on screen.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

/// Agrees with ratatui, which gives the half-width kana sound marks a column of their own as terminals do.
pub fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.width() + grapheme.matches(['\u{ff9e}', '\u{ff9f}']).count() }
}

/// One safe line of at most `columns`, ending in an ellipsis if it was cut.
pub fn fit(text: &str, columns: usize) -> String {
    let mut chars = line_chars(text).peekable();
    let mut head: String = chars.by_ref().take(columns.saturating_add(2)).collect();
    if !head.is_ascii() {
        head.extend(chars.by_ref().take(columns.saturating_mul(MAX_CHARS_PER_COLUMN)));
    }
    if chars.peek().is_none() && width(&head) <= columns {
        return head;
    }
    let Some(room) = columns.checked_sub(1) else { return String::new() };
    let mut used = 0;
    let kept = head.graphemes(true).take_while(|grapheme| {
        used += grapheme_width(grapheme);
        used <= room
    });
    kept.chain(["…"]).collect()
}

/// [`fit`], then filled with spaces to exactly `columns`.
pub fn pad(text: &str, columns: usize) -> String {
    let mut fitted = fit(text, columns);
    fitted.extend(iter::repeat_n(' ', columns.saturating_sub(width(&fitted))));
    fitted
}
