//! Reading the small text files that people edit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 16 << 20;

/// The text of a settings file, without the byte order mark that some editors put first.
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("the file is larger than 16 MiB, the limit for a settings file"));
    }
    // UTF-16 without a byte order mark is valid UTF-8, with a NUL beside each letter.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| io::Error::other("the file is not UTF-8 text; save it with the UTF-8 encoding"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
