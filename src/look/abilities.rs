//! What the terminal can show, and the last pass that holds each frame to it.

use std::env;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_segmentation::UnicodeSegmentation;

use super::theme::SELECTED;
use super::{ascii, palette};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Colors {
    None,
    Ansi16,
    Ansi256,
    #[default]
    True,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Abilities {
    pub colors: Colors,
    pub ascii: bool,
}

impl Abilities {
    /// Reads the environment. `ascii` asks for ASCII even where the locale allows more.
    pub fn detect(ascii: bool) -> Self {
        Self::from_env(ascii, |name| env::var(name).unwrap_or_default())
    }

    pub(super) fn from_env(ascii: bool, var: impl Fn(&str) -> String) -> Self {
        let term = var("TERM");
        let colors = if !var("NO_COLOR").is_empty() || term == "dumb" {
            Colors::None
        } else if matches!(&*var("COLORTERM"), "truecolor" | "24bit")
            || ["direct", "kitty", "ghostty", "alacritty", "wezterm", "foot"].iter().any(|name| term.contains(name))
        {
            Colors::True
        } else if term.contains("256") {
            Colors::Ansi256
        } else {
            Colors::Ansi16
        };
        // An unset or "C" locale says nothing of the terminal: containers have one and show UTF-8 well.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().map(var).find(|locale| !locale.is_empty());
        let other_charset =
            locale.is_some_and(|locale| locale.contains('.') && !locale.to_lowercase().contains(".utf"));
        Self { colors, ascii: ascii || other_charset }
    }

    /// Call it last on every frame.
    pub fn finish(&self, buffer: &mut Buffer) {
        // Neighbours mostly share their colours, so one remembered answer saves nearly all the work.
        let mut last = ((Color::Reset, Color::Reset), (Color::Reset, Color::Reset));
        for cell in &mut buffer.content {
            self.finish_symbol(cell);
            if last.0 != (cell.fg, cell.bg) {
                last = ((cell.fg, cell.bg), self.reduce(cell.fg, cell.bg));
            }
            (cell.fg, cell.bg) = last.1;
            if std::mem::take(&mut cell.underline_color) == SELECTED {
                if matches!(self.colors, Colors::None | Colors::Ansi16) {
                    cell.modifier |= Modifier::REVERSED;
                }
                // Reversed, each colour of text would become a patch of background.
                if cell.modifier.contains(Modifier::REVERSED) {
                    (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
                    cell.modifier -= Modifier::DIM;
                }
            }
        }
    }

    fn finish_symbol(&self, cell: &mut Cell) {
        let symbol = cell.symbol();
        if matches!(symbol.as_bytes(), [b' '..=b'~']) {
            return;
        }
        if symbol.contains(text::is_unsafe) {
            // A direction mark has no width, so it shares its cell with a letter that should stay.
            let rest = symbol.replace(text::is_unsafe, "");
            cell.set_symbol(if rest.graphemes(true).count() == 1 { &rest } else { " " });
        }
        if self.ascii {
            cell.set_char(cell.symbol().chars().next().map_or(' ', ascii::stand_in));
        }
    }

    fn reduce(&self, fg: Color, bg: Color) -> (Color, Color) {
        match self.colors {
            Colors::True => (fg, bg),
            Colors::Ansi256 => (palette::to_256(fg), palette::to_256(bg)),
            Colors::Ansi16 => match (palette::to_16(fg), palette::to_16(bg)) {
                (Color::DarkGray, Color::DarkGray) => (Color::Gray, Color::DarkGray),
                (near_fg, near_bg) if near_fg == near_bg && fg != bg => (Color::DarkGray, near_bg),
                near => near,
            },
            Colors::None => (Color::Reset, Color::Reset),
        }
    }
}
