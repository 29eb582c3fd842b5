//! A progress card, drawn at a width that depends on its length.
#![no_main]

use std::sync::LazyLock;

use creel::look::{Theme, markdown};
use creel::text;

static THEME: LazyLock<Theme> = LazyLock::new(Theme::default);

libfuzzer_sys::fuzz_target!(|card: &str| {
    let width = card.len() % 60;
    for line in markdown::render(card, width as u16, &THEME) {
        let columns: usize = line.spans.iter().map(|span| text::width(&span.content)).sum();
        assert!(columns <= width && !line.to_string().contains(text::is_unsafe), "{line:?} at {width}");
    }
    let fraction = text::progress::first(card).and_then(|progress| progress.fraction());
    assert!(fraction.is_none_or(|fraction| (0.0..=1.0).contains(&fraction)));
});
