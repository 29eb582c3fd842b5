//! Stand-ins for colours that a terminal lacks.

use ratatui::style::Color;

const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const CUBE_START: u8 = 16;
const GREYS_START: u8 = 232;

/// `None` for the first 16 colours, which are whatever the user made them.
pub(super) fn rgb(color: Color) -> Option<[u8; 3]> {
    match color {
        Color::Rgb(r, g, b) => Some([r, g, b]),
        Color::Indexed(index @ GREYS_START..) => Some([8 + 10 * (index - GREYS_START); 3]),
        Color::Indexed(index @ CUBE_START..) => {
            Some([36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - CUBE_START) / step % 6)]))
        }
        _ => None,
    }
}

pub(super) fn to_256(color: Color) -> Color {
    let Color::Rgb(r, g, b) = color else { return color };
    let level = |channel: u8| if channel < 48 { 0 } else { channel.saturating_sub(35).max(40) / 40 };
    let cube = Color::Indexed(CUBE_START + 36 * level(r) + 6 * level(g) + level(b));
    let grey = Color::Indexed(GREYS_START + (mean([r, g, b]).saturating_sub(3) / 10).min(23));
    let distance = |other: &Color| {
        rgb(*other).map(|other| other.iter().zip([r, g, b]).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>())
    };
    std::cmp::min_by_key(cube, grey, distance)
}

/// Goes by hue, since the nearest of 16 colours to any pastel is grey.
pub(super) fn to_16(color: Color) -> Color {
    let Some(channels @ [r, g, b]) = rgb(color) else { return color };
    let (low, high) = (r.min(g).min(b), r.max(g).max(b));
    if high - low < 56 {
        return match mean(channels) {
            ..56 => Color::Black,
            56..140 => Color::DarkGray,
            140..208 => Color::Gray,
            _ => Color::White,
        };
    }
    let (dark, bright) = match channels.map(|channel| channel > low.midpoint(high)) {
        [true, false, false] => (Color::Red, Color::LightRed),
        [false, true, false] => (Color::Green, Color::LightGreen),
        [true, true, false] => (Color::Yellow, Color::LightYellow),
        [true, false, true] => (Color::Magenta, Color::LightMagenta),
        [false, true, true] => (Color::Cyan, Color::LightCyan),
        _ => (Color::Blue, Color::LightBlue),
    };
    if mean(channels) > 128 { bright } else { dark }
}

fn mean(channels: [u8; 3]) -> u8 {
    (channels.into_iter().map(u16::from).sum::<u16>() / 3) as u8
}
