use proptest::prelude::*;
use ratatui::style::Modifier;

use super::*;
use crate::look::tests::assert_safe_within;
use crate::text::tests::{awkward, seeded};

fn plain(markdown: &str, width: u16) -> Vec<String> {
    render(markdown, width, &Theme::default()).iter().map(|line| line.to_string().trim_end().to_owned()).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_document_fits_any_width(markdown in awkward(), width in 0..50u16) {
        let theme = Theme::default();
        assert_safe_within(&render(&markdown, width, &theme), width);
        assert_safe_within(&render_message(&markdown, width, &theme), width);
        let fraction = text::progress::first(&markdown).and_then(|progress| progress.fraction());
        prop_assert!(fraction.is_none_or(|fraction| (0.0..=1.0).contains(&fraction)));
    }
}

#[test]
fn blocks_keep_their_shape() {
    let markdown =
        "# Plan\n\n9. one two three four\n10. b\n    - [x] c\n\n> said\n\n```\n  x <b>\n```\n[docs](http://d)";
    assert_eq!(
        plain(markdown, 18),
        [
            "Plan",
            "",
            "9. one two three",
            "   four",
            "10. b",
            "    • ✓ c",
            "",
            "▎ said",
            "",
            "│   x <b>",
            "",
            "docs (http://d)"
        ]
    );
}

#[test]
fn emphasis_nests() {
    let lines = render("**a *b***", 20, &Theme::default());
    let modifiers: Vec<_> = lines[0].iter().map(|span| span.style.add_modifier).collect();
    assert_eq!(modifiers, [Modifier::BOLD, Modifier::BOLD | Modifier::ITALIC]);
}

#[test]
fn every_progress_is_a_bar() {
    let markdown =
        "<progress aria-label=\"Пакеты · 3/10\" value=3 max=10>30%</progress> next\n\n<progress max=2 />\nmore";
    assert_eq!(plain(markdown, 15), ["Пакеты · 3/10", "███░░░░░░░  30%", "next", "", "▒▒▒▒▒▒▒▒▒▒    ?", "more"]);
}

#[test]
fn other_html_is_dropped_from_cards_and_kept_in_messages() {
    assert_eq!(plain("<script>\nalert(1)\n</script>\n\na <b>b</b><style>c</style><br>d<!-- e -->", 20), ["a b", "d"]);
    assert_eq!(render_message("a Vec<String>", 20, &Theme::default())[0].to_string(), "a Vec<String>");
}

#[test]
fn tables_align_wrap_and_fall_back_to_records() {
    let table = "|name|n|\n|-|-:|\n|漢字 пакет|7|\n|👩‍👩‍👧|120|";
    assert_eq!(plain(table, 30), ["name          n", "──────────  ───", "漢字 пакет    7", "👩‍👩‍👧          120"]);
    assert_eq!(plain(table, 11), ["name      n", "──────  ───", "漢字      7", "пакет", "👩‍👩‍👧      120"]);
    assert_eq!(plain(table, 10), ["name: 漢字", "пакет", "n: 7", "", "name: 👩‍👩‍👧", "n: 120"]);
}

#[test]
fn deep_nesting_leaves_room_for_the_text() {
    assert_eq!(plain(&format!("{}deep", "> ".repeat(5000)), 12), ["▎ ▎ deep"]);
}
