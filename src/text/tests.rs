use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

pub(crate) fn seeded() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Any characters, mixed with the fragments most likely to upset a terminal, a ruler or a parser.
pub(crate) fn awkward() -> impl Strategy<Value = String> {
    const FRAGMENTS: &str = "\x1b[31m¦\x1b]0;¦\x07¦\u{9b}¦\u{202e}¦\r¦\t¦\n¦\n\n¦ ¦    ¦word¦漢字¦ｶﾞ¦привет¦لا¦👩‍👩‍👧¦❤¦\u{fe0f}¦🇺¦\u{301}¦\
        \u{200d}¦\n# ¦\n- ¦\n10. ¦> ¦- [x] ¦**¦`¦\n```\n¦\n---\n¦\n\n|a|b|\n|-|-:|\n|¦|¦[a](http://b)¦![a](b)¦&#27;¦&#x202e;¦&#10;¦\
        <progress value=1 max=3 aria-label='&#27;漢'>¦<progress>¦</progress>¦<script>¦</script>¦<div>¦<br>¦<!--";
    let fragment = prop::sample::select(FRAGMENTS.split('¦').collect::<Vec<_>>()).prop_map(String::from);
    prop::collection::vec(prop_oneof![6 => fragment, 1 => any::<char>().prop_map(String::from)], 0..40)
        .prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_unsafe_gets_through(text in awkward()) {
        for shown in [&*line(&text), &block(&text).replace('\n', ""), &visible(&text), &json(&text)] {
            prop_assert!(!shown.contains(is_unsafe), "{shown:?}");
        }
        prop_assert_eq!(serde_json::from_str::<String>(&json(&text)).unwrap(), text);
    }

    #[test]
    fn fitted_text_fits(text in awkward(), columns in 0..60usize) {
        prop_assert!(width(&fit(&text, columns)) <= columns);
        prop_assert_eq!(width(&pad(&text, columns)), columns);
        if width(&line(&text)) < columns {
            prop_assert_eq!(fit(&text, columns), line(&text));
        }
    }
}

#[test]
fn escape_sequences_go_whole() {
    assert_eq!(line("\x1b[1;31mred\x1b[0m \x1b]52;c;aGk=\x07a\x1b]8;;http://x\x1b\\b\x1b(B\u{9b}2J\u{202e}"), "red ab");
    assert_eq!(line("a\r\nb\tc 👩‍👩‍👧"), "a b c 👩‍👩‍👧");
    assert_eq!(block("a\x1b]never ends\r\n\tb"), "a\n    b");
}

#[test]
fn what_is_approved_hides_nothing() {
    assert_eq!(visible("ls\x1b[8m\nrm\u{200b}\u{a0}x"), "ls‹U+001B›[8m↵rm‹U+200B›‹U+00A0›x");
    assert_eq!(visible("👩‍👩‍👧 ❤️ a\u{200d}b"), "👩‍👩‍👧 ❤️ a‹U+200D›b");
}

#[test]
fn text_is_cut_between_graphemes() {
    assert_eq!(
        [fit("hello", 5), fit("hello!", 5), fit("漢字漢字", 6), fit("👩‍👩‍👧abc", 3)],
        ["hello", "hell…", "漢字…", "👩‍👩‍👧…"]
    );
    assert_eq!(pad("漢字漢字", 6), "漢字… ");
}

#[test]
fn figures_read_well() {
    assert_eq!(
        [-5, 51_000, 242_000, 11_100_000, 187_200_000].map(duration),
        ["0s", "51s", "4m 02s", "3h 05m", "2d 4h"]
    );
    assert_eq!([-5, 180_000, 7_200_000, 86_400_000].map(ago), ["just now", "3 min ago", "2 h ago", "1 day ago"]);
    assert_eq!([850, 17_096, 999_999, 2_700_000].map(tokens), ["850", "17.1k", "1.0M", "2.7M"]);
    assert_eq!([0.0, 1e-7, 0.004, 0.0099, 1204.0].map(dollars), ["$0.00", "<$0.001", "$0.004", "$0.01", "$1,204.00"]);
    assert_eq!([plural(1, "child", "children"), plural(12_001, "child", "children")], ["1 child", "12,001 children"]);
    assert_eq!(clock(i64::MAX), "?");
}

#[test]
fn a_byte_order_mark_is_not_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}a = 1").unwrap();
    assert_eq!(read(file.path()).unwrap(), "a = 1");
}

#[test]
fn progress_follows_html() {
    for (attributes, value, max) in [
        ("value=3 max=7", Some(3.0), 7.0),
        ("max=7", None, 7.0),
        ("value=.5", Some(0.5), 1.0),
        ("value=9 max=7", Some(7.0), 7.0),
        ("value=-1 max=0", Some(0.0), 1.0),
        ("value=soon max=NaN", Some(0.0), 1.0),
        ("value max=1e999", Some(0.0), 1.0),
        ("VALUE=' +12 files' max='1e2%'", Some(12.0), 100.0),
        ("value=2e max=4. value=3", Some(2.0), 4.0),
    ] {
        let found = progress::first(&format!("<progress {attributes}></progress>")).unwrap();
        assert_eq!((found.value, found.max), (value, max), "{attributes}");
    }
}

#[test]
fn the_first_real_bar_is_found() {
    let card =
        "`<progress value=1>`\n\n<!-- <progress> -->\n\n<div><progress\n aria-label='A &amp; B' value=.29></div>";
    let found = progress::first(card).unwrap();
    assert_eq!((found.label.as_str(), found.percent()), ("A & B", Some(29)));
    assert_eq!(progress::first("<progress value=999 max=1000>").unwrap().percent(), Some(99));
    assert_eq!(progress::first("```\n<progress>\n```"), None);
}
