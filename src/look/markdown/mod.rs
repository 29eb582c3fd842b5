//! Markdown as terminal lines, with `<progress>` drawn as a bar.

mod page;
mod table;
#[cfg(test)]
mod tests;

use std::mem::take;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use self::page::Page;
use self::table::Table;
use super::{Role, Theme, bar};
use crate::text;
use crate::text::html::{self, Piece};
use crate::text::progress::{DIALECT, Progress};

const CELL_BAR_WIDTH: u16 = 10;

/// Renders a card or a document. HTML other than `<progress>` is dropped.
pub fn render(markdown: &str, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    Renderer::new(width, theme).run(markdown)
}

/// Renders a message, where `Vec<String>` is more likely meant than markup: HTML is shown as it was written.
pub fn render_message(markdown: &str, width: u16, theme: &Theme) -> Vec<Line<'static>> {
    Renderer { literal_html: true, ..Renderer::new(width, theme) }.run(markdown)
}

struct Renderer<'a> {
    theme: &'a Theme,
    literal_html: bool,
    page: Page,
    /// The paragraph or table cell being gathered.
    spans: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// The next number of each open list; `None` for bullets.
    lists: Vec<Option<u64>>,
    links: Vec<String>,
    table: Option<Table>,
    /// The source of the code or HTML block being gathered.
    raw: Option<String>,
    /// Where in `spans` an element began whose content is dropped once it closes.
    hidden_from: Option<usize>,
}

impl<'a> Renderer<'a> {
    fn new(width: u16, theme: &'a Theme) -> Self {
        Self {
            theme,
            literal_html: false,
            page: Page::new(width),
            spans: Vec::new(),
            styles: Vec::new(),
            lists: Vec::new(),
            links: Vec::new(),
            table: None,
            raw: None,
            hidden_from: None,
        }
    }

    fn run(mut self, markdown: &str) -> Vec<Line<'static>> {
        for event in Parser::new_ext(&text::block(markdown.trim_start_matches('\u{feff}')), DIALECT) {
            match event {
                Event::Start(tag) => self.start(tag),
                Event::End(tag) => self.end(tag),
                Event::Text(text) | Event::Html(text) => match &mut self.raw {
                    Some(raw) => raw.push_str(&text),
                    None => self.push(&text, Style::new()),
                },
                Event::Code(code) => self.push(&code, self.theme.style(Role::Code)),
                Event::InlineHtml(tag) => self.html(&tag),
                // Agents write for chat, where a new line is a new line.
                Event::SoftBreak | Event::HardBreak => self.flush(),
                Event::TaskListMarker(true) => self.push("✓ ", self.theme.style(Role::Success)),
                Event::TaskListMarker(false) => self.push("○ ", self.theme.style(Role::Muted)),
                Event::Rule => {
                    self.flush();
                    self.page.write(self.theme.span(Role::Border, "─".repeat(self.page.room().into())).into());
                    self.page.gap();
                }
                _ => {}
            }
        }
        self.page.into_lines()
    }

    fn start(&mut self, tag: Tag) {
        let theme = self.theme;
        match tag {
            Tag::Emphasis => self.style(Style::new().italic()),
            Tag::Strong => self.style(Style::new().bold()),
            Tag::Strikethrough => self.style(Style::new().crossed_out()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.style(theme.style(Role::Link));
                self.links.push(dest_url.into_string());
            }
            Tag::Heading { level, .. } => {
                self.flush();
                let style = theme.style(Role::Heading);
                self.style(if level == HeadingLevel::H1 { style.underlined() } else { style });
            }
            Tag::BlockQuote(_) => {
                self.flush();
                self.page.indent(theme.span(Role::Faint, "▎ "), theme.span(Role::Faint, "▎ "));
                self.style(theme.style(Role::Muted));
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".to_owned(),
                };
                let hanging = " ".repeat(text::width(&marker));
                self.page.indent(theme.span(Role::Accent, marker), hanging.into());
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => {
                self.flush();
                self.raw = Some(String::new());
            }
            Tag::Table(alignments) => {
                self.flush();
                self.table = Some(Table::new(alignments));
            }
            Tag::TableHead => self.style(theme.style(Role::Heading)),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead => _ = self.styles.pop(),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                // A link's text can lie about where it leads.
                let target = self.links.pop().unwrap_or_default();
                if !target.is_empty() && self.spans.last().is_none_or(|label| label.content != target) {
                    self.push(&format!(" ({target})"), self.theme.style(Role::Muted));
                }
            }
            TagEnd::Paragraph => self.end_block(),
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) => {
                self.styles.pop();
                self.page.outdent();
                self.page.gap();
            }
            TagEnd::Item => {
                self.flush();
                self.page.outdent();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.page.gap();
                }
            }
            TagEnd::CodeBlock => {
                let code = self.raw.take().unwrap_or_default();
                let edge = self.theme.span(Role::Border, "│ ");
                self.page.indent(edge.clone(), edge);
                self.page.write(self.theme.span(Role::Code, code.trim_end()).into());
                self.page.outdent();
                self.page.gap();
            }
            TagEnd::HtmlBlock => {
                let html = self.raw.take().unwrap_or_default();
                self.html(html.trim_end());
                self.end_block();
            }
            TagEnd::TableCell => {
                self.hidden_from = None;
                if let Some(table) = &mut self.table {
                    table.push(take(&mut self.spans).into());
                }
            }
            TagEnd::Table => {
                for line in self.table.take().map(|it| it.lines(self.page.room(), self.theme)).unwrap_or_default() {
                    self.page.write(line);
                }
                self.page.gap();
            }
            _ => {}
        }
    }

    fn html(&mut self, source: &str) {
        if self.literal_html {
            return self.push(source, Style::new());
        }
        for piece in html::pieces(source) {
            match piece {
                Piece::Text(text) => self.push(&text.replace('\n', " "), Style::new()),
                Piece::Break if self.table.is_some() => self.push(" ", Style::new()),
                Piece::Break => self.flush(),
                Piece::Progress(progress) => {
                    self.progress(&progress);
                    self.hidden_from = Some(self.spans.len());
                }
                Piece::Hide => self.hidden_from = Some(self.spans.len()),
                Piece::EndHide => self.spans.truncate(self.hidden_from.take().unwrap_or(usize::MAX)),
            }
        }
    }

    fn progress(&mut self, progress: &Progress) {
        let theme = self.theme;
        let figure = progress.percent().map_or_else(|| "    ?".to_owned(), |percent| format!(" {percent:>3}%"));
        let gauge = |width: u16| {
            let mut spans = match progress.fraction() {
                Some(done) => bar(done, width, if done < 1.0 { Role::Accent } else { Role::Success }, theme),
                None => vec![theme.span(Role::Faint, "▒".repeat(width.into()))],
            };
            spans.push(theme.span(Role::Muted, figure.clone()));
            spans
        };
        if self.table.is_some() {
            self.spans.extend(gauge(CELL_BAR_WIDTH));
            if !progress.label.is_empty() {
                self.push(&format!(" {}", progress.label), Style::new());
            }
        } else {
            self.flush();
            self.push(&progress.label, Style::new());
            self.flush();
            self.page.write(gauge(self.page.room().saturating_sub(figure.len() as u16)).into());
        }
    }

    fn style(&mut self, style: Style) {
        self.styles.push(self.current_style().patch(style));
    }

    fn current_style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn push(&mut self, text: &str, style: Style) {
        // Sanitised again, because a character reference can spell a control.
        let text = text::block(if self.spans.is_empty() { text.trim_start() } else { text });
        if !text.is_empty() {
            self.spans.push(Span::styled(text.into_owned(), self.current_style().patch(style)));
        }
    }

    fn flush(&mut self) {
        self.hidden_from = self.hidden_from.map(|_| 0);
        if !self.spans.is_empty() {
            self.page.write(take(&mut self.spans).into());
        }
    }

    fn end_block(&mut self) {
        self.flush();
        self.hidden_from = None;
        self.page.gap();
    }
}
