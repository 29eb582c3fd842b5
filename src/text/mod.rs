//! Untrusted text made safe to show, and figures put into words.

mod columns;
mod figures;
pub mod html;
pub mod progress;
mod safe;
#[cfg(test)]
pub(crate) mod tests;

use std::path::Path;
use std::{fs, io};

pub use columns::{fit, grapheme_width, pad, width};
pub use figures::{ago, clock, count, date_time, dollars, duration, plural, tokens};
pub use safe::{block, is_unsafe, json, line, visible};

/// Reads a UTF-8 text file, with or without a byte order mark.
pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}
