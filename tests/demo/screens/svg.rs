//! Screens as SVG. Each word and symbol is placed on the grid, and lines and blocks are drawn, so no font can skew them.

use std::collections::BTreeMap;

use itertools::Itertools;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use super::stage::visible;

const WIDE: usize = 9;
const HIGH: usize = 19;
const MARGIN: usize = 12;
const STYLE: &str = "text{font:15px 'DejaVu Sans Mono',Menlo,'Liberation Mono','Courier New',monospace}\
    .b{font-weight:bold}.i{font-style:italic}.u{text-decoration:underline}.d{opacity:.6}";

/// The screen's rows, each defined once however often it is used.
#[derive(Default)]
struct Sheet {
    rows: Vec<String>,
}

pub fn picture(screen: &Buffer) -> String {
    let mut sheet = Sheet::default();
    let body = sheet.screen(screen);
    sheet.document(size(screen), &body)
}

/// Shows each frame for its seconds, for ever. A viewer that cannot animate shows the first.
pub fn animation(frames: &[(Buffer, f64)]) -> String {
    let (mut sheet, mut body, mut start) = (Sheet::default(), String::new(), 0.0);
    let length: f64 = frames.iter().map(|(_, seconds)| seconds).sum();
    for (index, (screen, seconds)) in frames.iter().enumerate() {
        let times = format!("0;{:.4};{:.4}", start / length, (start + seconds) / length);
        let display = if index == 0 { "inline" } else { "none" };
        body += &format!(
            "<g display=\"{display}\"><animate attributeName=\"display\" values=\"none;inline;none\" keyTimes=\"{times}\" \
             calcMode=\"discrete\" dur=\"{length:.1}s\" repeatCount=\"indefinite\"/>{}</g>\n",
            sheet.screen(screen)
        );
        start += seconds;
    }
    sheet.document(size(&frames[0].0), &body)
}

/// Screens of one size, two abreast, each under its name.
pub fn gallery(screens: &[(String, Buffer)]) -> String {
    const CAPTION: usize = 36;
    let (width, height) = size(&screens[0].1);
    let (mut sheet, mut body) = (Sheet::default(), String::new());
    for (index, (name, screen)) in screens.iter().enumerate() {
        let (x, y) = (index % 2 * (width + MARGIN), index / 2 * (height + CAPTION) + CAPTION);
        let caption = format!(r##"<text x="{MARGIN}" y="-9" fill="#808890" class="b">{name}</text>"##);
        body += &format!("<g transform=\"translate({x} {y})\">{caption}{}</g>\n", sheet.screen(screen));
    }
    sheet.document((2 * width + MARGIN, screens.len().div_ceil(2) * (height + CAPTION)), &body)
}

fn size(screen: &Buffer) -> (usize, usize) {
    (usize::from(screen.area.width) * WIDE + 2 * MARGIN, usize::from(screen.area.height) * HIGH + 2 * MARGIN)
}

impl Sheet {
    fn screen(&mut self, screen: &Buffer) -> String {
        let ((width, height), ground) = (size(screen), colours(&screen.content[0]).1);
        let mut drawn = format!(r#"<rect width="{width}" height="{height}" rx="8" fill="{ground}"/>"#);
        for (line, cells) in screen.content.chunks(screen.area.width.into()).enumerate() {
            let row = row(cells, &ground);
            let id = self.rows.iter().position(|known| *known == row).unwrap_or_else(|| {
                self.rows.push(row);
                self.rows.len() - 1
            });
            drawn += &format!(r##"<use href="#r{id}" x="{MARGIN}" y="{}"/>"##, MARGIN + line * HIGH);
        }
        drawn
    }

    fn document(&self, (width, height): (usize, usize), body: &str) -> String {
        let rows = self.rows.iter().enumerate().map(|(id, row)| format!("<g id=\"r{id}\">{row}</g>\n")).join("");
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
             <style>{STYLE}</style>\n<defs>\n{rows}</defs>\n{body}</svg>\n"
        )
    }
}

fn row(cells: &[Cell], ground: &str) -> String {
    let mut drawn = String::new();
    let grounds = visible(cells).dedup_by(|a, b| colours(a.1).1 == colours(b.1).1).map(|(at, it)| (at, colours(it).1));
    for ((from, fill), (to, _)) in grounds.chain([(cells.len(), String::new())]).tuple_windows() {
        if fill != ground {
            drawn += &format!(r#"<path d="M{} 0h{}v{HIGH}H{0}z" fill="{fill}"/>"#, from * WIDE, (to - from) * WIDE);
        }
    }
    // Keyed by the element's attributes, so that all of a row that looks alike is one element.
    let (mut shapes, mut words) = (BTreeMap::<String, String>::new(), BTreeMap::<String, String>::new());
    let runs = visible(cells).map(|(column, cell)| (column, cell, cell.symbol().to_owned(), 1)).coalesce(|a, b| {
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic());
        let joins = is_word(&a.2) && is_word(&b.2) || a.1.symbol() == b.2 && "─━█░".contains(&b.2);
        if joins && a.1.style() == b.1.style() { Ok((a.0, a.1, a.2 + &b.2, a.3 + 1)) } else { Err((a, b)) }
    });
    for (column, cell, text, count) in runs.filter(|run| !run.2.trim().is_empty()) {
        let (x, ink) = (column * WIDE, colours(cell).0);
        if let Some((paint, path)) = shape(cell.symbol(), x, count * WIDE, &ink) {
            *shapes.entry(paint + &classes(cell)).or_default() += &path;
        } else {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            *words.entry(format!(r#"fill="{ink}"{}"#, classes(cell))).or_default() +=
                &format!(r#"<tspan x="{x}">{text}</tspan>"#);
        }
    }
    drawn.extend(shapes.iter().map(|(paint, path)| format!(r#"<path {paint} d="{path}"/>"#)));
    drawn.extend(words.iter().map(|(paint, spans)| format!(r#"<text y="14" {paint}>{spans}</text>"#)));
    drawn
}

/// The paint and the path of a box-drawing or block character that starts at `x` and is repeated for `width`.
fn shape(symbol: &str, x: usize, width: usize, ink: &str) -> Option<(String, String)> {
    let (middle, end) = (x as f64 + 4.5, x + width);
    let line = |path: String| Some((format!(r#"fill="none" stroke="{ink}""#), path));
    let thick = |path: String| Some((format!(r#"stroke="{ink}" stroke-width="3""#), path));
    let block = |eighths_wide: u32, eighths_high: u32, paint: &str| {
        let (width, height) = (width as f64 * f64::from(eighths_wide) / 8.0, eighths_high * 2);
        Some((format!(r#"fill="{ink}"{paint}"#), format!("M{x} 17v-{height}h{width}V17z")))
    };
    let upright = format!("M{middle} 0v{HIGH}");
    match symbol.chars().exactly_one().ok()? {
        '─' => line(format!("M{x} 9.5H{end}")),
        '━' => thick(format!("M{x} 9.5H{end}")),
        '│' => line(upright),
        '┃' => thick(upright),
        '├' => line(format!("{upright}M{middle} 9.5H{end}")),
        '┤' => line(format!("{upright}M{middle} 9.5H{x}")),
        '└' => line(format!("M{middle} 0V9.5H{end}")),
        '╭' => line(format!("M{middle} {HIGH}V14q0-4.5 4.5-4.5")),
        '╮' => line(format!("M{middle} {HIGH}V14q0-4.5-4.5-4.5")),
        '╰' => line(format!("M{middle} 0V5q0 4.5 4.5 4.5")),
        '╯' => line(format!("M{middle} 0V5q0 4.5-4.5 4.5")),
        '░' => block(8, 8, r#" fill-opacity=".3""#),
        rising @ '▁'..='█' => block(8, u32::from(rising) - 0x2580, ""),
        narrowing @ '▉'..='▏' => block(0x2590 - u32::from(narrowing), 8, ""),
        _ => None,
    }
}

fn classes(cell: &Cell) -> String {
    let all = [(Modifier::BOLD, "b"), (Modifier::ITALIC, "i"), (Modifier::UNDERLINED, "u"), (Modifier::DIM, "d")];
    let names = all.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier)).map(|(_, name)| name).join(" ");
    if names.is_empty() { names } else { format!(r#" class="{names}""#) }
}

/// The ink and the ground.
fn colours(cell: &Cell) -> (String, String) {
    let (ink, ground) = (colour(cell.fg, "#d0d0d0"), colour(cell.bg, "#1c1c1c"));
    if cell.modifier.contains(Modifier::REVERSED) { (ground, ink) } else { (ink, ground) }
}

/// The named colours are those of a common terminal palette.
fn colour(colour: Color, default: &str) -> String {
    match colour {
        Color::Rgb(red, green, blue) => return format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Reset | Color::Indexed(_) => default,
        Color::Black => "#000000",
        Color::Red | Color::LightRed => "#ef5350",
        Color::Green | Color::LightGreen => "#66bb6a",
        Color::Yellow | Color::LightYellow => "#e5c07b",
        Color::Blue | Color::LightBlue => "#61afef",
        Color::Magenta | Color::LightMagenta => "#c678dd",
        Color::Cyan | Color::LightCyan => "#56b6c2",
        Color::DarkGray => "#707070",
        Color::Gray => "#c0c0c0",
        Color::White => "#ffffff",
    }
    .into()
}
