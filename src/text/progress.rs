//! The `<progress>` element, read by HTML's rules.

use pulldown_cmark::{Event, Options, Parser, TagEnd};

use super::html::{self, Piece};

/// The Markdown that agents write.
pub const DIALECT: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    /// The `aria-label` as one safe line; empty without one.
    pub label: String,
    /// From zero to `max`, or `None` when the amount is unknown.
    pub value: Option<f64>,
    /// Above zero.
    pub max: f64,
}

impl Progress {
    pub(super) fn from_attributes(label: Option<&str>, value: Option<&str>, max: Option<&str>) -> Self {
        let positive = |text| leading_number(text).filter(|number| *number > 0.0);
        let max = max.and_then(positive).unwrap_or(1.0);
        Self {
            label: super::line(label.unwrap_or_default()).trim().to_owned(),
            value: value.map(|value| positive(value).unwrap_or(0.0).min(max)),
            max,
        }
    }

    /// From 0 to 1, or `None` when the amount is unknown.
    pub fn fraction(&self) -> Option<f64> {
        self.value.map(|value| value / self.max)
    }

    /// Rounded down, so that 100 means finished.
    pub fn percent(&self) -> Option<u8> {
        // The nudge undoes binary rounding: 0.29 * 100 is 28.999…
        self.fraction().map(|done| if done < 1.0 { ((done * 100.0 + 1e-9) as u8).min(99) } else { 100 })
    }
}

/// The first bar of a document. One that is quoted as code does not count.
pub fn first(markdown: &str) -> Option<Progress> {
    let find = |html: &str| {
        html::pieces(html).find_map(|piece| if let Piece::Progress(progress) = piece { Some(progress) } else { None })
    };
    let mut block = String::new();
    Parser::new_ext(&super::block(markdown), DIALECT).find_map(|event| match event {
        Event::Html(line) => {
            block.push_str(&line);
            None
        }
        Event::End(TagEnd::HtmlBlock) => find(&std::mem::take(&mut block)),
        Event::InlineHtml(tag) => find(&tag),
        _ => None,
    })
}

/// HTML's "rules for parsing floating-point number values", which ignore whatever follows the number.
fn leading_number(text: &str) -> Option<f64> {
    let text = text.trim_ascii_start();
    let bytes = text.as_bytes();
    let sign = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'+' | b'-')));
    let digits = |at: usize| at + bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut end = digits(sign(0));
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1);
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) && digits(sign(end + 1)) > sign(end + 1) {
        end = digits(sign(end + 1));
    }
    text[..end].parse().ok().filter(|number: &f64| number.is_finite())
}
