//! Untrusted text made safe to show, and figures put into words.

mod columns;
mod figures;
mod file;
pub mod html;
pub mod progress;
mod safe;
#[cfg(test)]
pub(crate) mod tests;

pub use columns::{fit, grapheme_width, pad, width};
pub use figures::{ago, clock, count, date_time, dollars, duration, plural, tokens};
pub use file::read;
pub use safe::{block, is_unsafe, json, line, visible};
