//! Keeps text from acting on a terminal or hiding from its reader.

use std::borrow::Cow;
use std::fmt::Write;
use std::iter::{self, Peekable};
use std::str::Chars;

use serde::Serialize;

/// Whether a terminal would obey `c` rather than show it: a control, a line separator or a change of direction.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One safe line: escape sequences and controls are gone, and line breaks and tabs are spaces.
pub fn line(text: &str) -> Cow<'_, str> {
    if text.contains(is_unsafe) { line_chars(text).collect() } else { text.into() }
}

/// Like [`line`], but keeps line breaks, as `\n`, and widens a tab to four spaces.
pub fn block(text: &str) -> Cow<'_, str> {
    if !text.contains(|c| c != '\n' && is_unsafe(c)) {
        return text.into();
    }
    safe_chars(text).flat_map(|c| if c == '\t' { iter::repeat_n(' ', 4) } else { iter::repeat_n(c, 1) }).collect()
}

/// One line with nothing dropped and nothing hidden, for text that a person is about to approve.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        match c {
            '\n' => shown.push('↵'),
            '\t' => shown.push('⇥'),
            '\u{fe0f}' if is_pictograph(previous) => shown.push(c),
            '\u{200d}' if is_pictograph(previous) || shown.ends_with('\u{fe0f}') => shown.push(c),
            _ if is_invisible(c) => _ = write!(shown, "‹U+{:04X}›", u32::from(c)),
            _ => shown.push(c),
        }
        previous = c;
    }
    shown.into()
}

/// One line of JSON that loses nothing and is safe to print.
///
/// # Panics
/// If the value has no JSON form, as a map with compound keys has not.
pub fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("the value has a JSON form");
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // Inside a string these are escaped already, so this is the layout of an embedded raw value.
            '\n' | '\r' | '\t' => {}
            _ if is_unsafe(c) => _ = write!(escaped, "\\u{:04x}", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    escaped
}

pub(super) fn line_chars(text: &str) -> impl Iterator<Item = char> {
    safe_chars(text).map(|c| if matches!(c, '\n' | '\t') { ' ' } else { c })
}

/// The characters worth showing, with `\n` for every kind of line break and `\t` left in.
fn safe_chars(text: &str) -> impl Iterator<Item = char> {
    let mut chars = text.chars().peekable();
    iter::from_fn(move || {
        loop {
            match chars.next()? {
                '\r' if chars.peek() == Some(&'\n') => {}
                '\n' | '\r' | '\u{2028}' | '\u{2029}' => return Some('\n'),
                '\x1b' => skip_escape(&mut chars),
                '\u{9b}' => skip_control_sequence(&mut chars),
                '\u{90}' | '\u{98}' | '\u{9d}'..='\u{9f}' => skip_control_string(&mut chars),
                c if c == '\t' || !is_unsafe(c) => return Some(c),
                _ => {}
            }
        }
    })
}

fn skip_escape(chars: &mut Peekable<Chars>) {
    if chars.next_if_eq(&'[').is_some() {
        skip_control_sequence(chars);
    } else if chars.next_if(|c| matches!(c, ']' | 'P' | 'X' | '^' | '_')).is_some() {
        skip_control_string(chars);
    } else {
        while chars.next_if(|c| matches!(c, '!'..='/')).is_some() {}
        chars.next_if(|c| matches!(c, '0'..='~'));
    }
}

fn skip_control_sequence(chars: &mut Peekable<Chars>) {
    while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
    chars.next_if(|c| matches!(c, '@'..='~'));
}

/// Stops at any control, so that a string with no terminator cannot swallow the lines after it.
fn skip_control_string(chars: &mut Peekable<Chars>) {
    while chars.next_if(|c| !c.is_control()).is_some() {}
}

/// Unicode's default-ignorable characters, and those that pass for a space.
fn is_invisible(c: char) -> bool {
    is_unsafe(c)
        || (c.is_whitespace() && c != ' ')
        || matches!(u32::from(c),
            0xad | 0x34f | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x180b..=0x180f | 0x200b..=0x200d | 0x2060..=0x206f
            | 0x2800 | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffb | 0x1bca0..=0x1bca3
            | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

fn is_pictograph(c: char) -> bool {
    matches!(u32::from(c), 0x2190..=0x27bf | 0x2b00..=0x2bff | 0x1f000..=0x1faff)
}
