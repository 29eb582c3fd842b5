//! Word wrap for styled text.

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::text;

struct Glyph<'a> {
    text: &'a str,
    /// The index of the span it came from.
    span: usize,
    width: usize,
}

/// Breaks a line into safe lines of at most `width` columns: at line breaks, at spaces and between wide characters,
/// and inside a word only if it is longer than a line.
pub fn wrap(line: Line<'_>, width: u16) -> Vec<Line<'static>> {
    let width = usize::from(width);
    if width == 0 {
        return Vec::new();
    }
    let texts: Vec<_> = line.spans.iter().map(|span| text::block(&span.content)).collect();
    let assemble = |row: &[Glyph]| Line {
        spans: (row.chunk_by(|a, b| a.span == b.span))
            .map(|run| Span::styled(run.iter().map(|it| it.text).collect::<String>(), line.spans[run[0].span].style))
            .collect(),
        style: line.style,
        alignment: line.alignment,
    };

    let mut lines = Vec::new();
    let mut row: Vec<Glyph> = Vec::new();
    let (mut used, mut word_start, mut has_words, mut spilled) = (0, 0, false, false);
    for (span, text) in texts.iter().enumerate().flat_map(|(span, text)| text.graphemes(true).map(move |it| (span, it)))
    {
        if text == "\n" {
            lines.push(assemble(&row));
            row.clear();
            (used, word_start, has_words, spilled) = (0, 0, false, false);
            continue;
        }
        let glyph = match text::grapheme_width(text) {
            columns if columns > width => Glyph { text: "…", span, width: 1 },
            columns => Glyph { text, span, width: columns },
        };
        let (space, wide) = (text == " ", glyph.width > 1);
        if space && used == width {
            spilled = true;
            continue;
        }
        if used + glyph.width > width || spilled {
            let word = row.split_off(if word_start == 0 || wide || spilled { row.len() } else { word_start });
            while row.pop_if(|last| last.text == " ").is_some() {}
            lines.push(assemble(&row));
            row = word;
            (used, word_start, spilled) = (row.iter().map(|it| it.width).sum(), 0, false);
        }
        used += glyph.width;
        row.push(glyph);
        // Indentation is no place to break.
        has_words |= !space;
        if has_words && (space || wide) {
            word_start = row.len();
        }
    }
    lines.push(assemble(&row));
    lines
}
