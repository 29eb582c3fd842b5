//! Tables that wrap their cells, and become records where columns cannot fit.

use pulldown_cmark::Alignment;
use ratatui::text::{Line, Span};

use crate::look::{Role, Theme, wrap};
use crate::text;

const GUTTER: usize = 2;
const NARROWEST_COLUMN: usize = 6;

pub struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, the header first. The parser gives every row the same number.
    cells: Vec<Line<'static>>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self { alignments, cells: Vec::new() }
    }

    pub fn push(&mut self, cell: Line<'static>) {
        self.cells.push(cell);
    }

    pub fn lines(&self, room: u16, theme: &Theme) -> Vec<Line<'static>> {
        let Some(widths) = self.column_widths(room.into()) else { return self.records() };
        let rules: Vec<_> = widths.iter().map(|&width| theme.span(Role::Border, "─".repeat(width)).into()).collect();
        let mut rows = self.cells.chunks(widths.len());
        let header = rows.next();
        header.into_iter().chain([&rules[..]]).chain(rows).flat_map(|row| self.row(row, &widths)).collect()
    }

    /// Narrow columns get all they need, and wide ones share the rest.
    fn column_widths(&self, room: usize) -> Option<Vec<usize>> {
        let count = self.alignments.len();
        let mut widths = vec![1; count];
        for (index, cell) in self.cells.iter().enumerate() {
            widths[index % count] = widths[index % count].max(line_width(cell));
        }
        let mut left = room.checked_sub(GUTTER * count.checked_sub(1)?)?;
        let mut narrowest_first: Vec<_> = widths.iter_mut().collect();
        narrowest_first.sort();
        for (done, width) in narrowest_first.into_iter().enumerate() {
            let share = left / (count - done);
            if share < NARROWEST_COLUMN.min(*width) {
                return None;
            }
            *width = share.min(*width);
            left -= *width;
        }
        Some(widths)
    }

    fn row(&self, cells: &[Line<'static>], widths: &[usize]) -> Vec<Line<'static>> {
        let mut lines: Vec<Line> = Vec::new();
        let mut start = 0;
        for ((cell, &width), alignment) in cells.iter().zip(widths).zip(&self.alignments) {
            for (index, part) in wrap(cell.clone(), width as u16).into_iter().enumerate() {
                let slack = width.saturating_sub(line_width(&part));
                let offset = match alignment {
                    Alignment::Right => slack,
                    Alignment::Center => slack / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                if index == lines.len() {
                    lines.push(Line::default());
                }
                let line = &mut lines[index];
                line.push_span(" ".repeat((start + offset).saturating_sub(line_width(line))));
                line.spans.extend(part.spans);
            }
            start += width + GUTTER;
        }
        lines
    }

    /// A `heading: value` line for each cell.
    fn records(&self) -> Vec<Line<'static>> {
        let (header, body) = self.cells.split_at(self.alignments.len().min(self.cells.len()));
        if body.is_empty() {
            return header.to_vec();
        }
        let mut lines = Vec::new();
        for row in body.chunks(header.len()) {
            lines.extend((!lines.is_empty()).then(Line::default));
            for (name, value) in header.iter().zip(row).filter(|(_, value)| !value.spans.is_empty()) {
                lines.push([&name.spans[..], &[Span::raw(": ")], &value.spans].concat().into());
            }
        }
        lines
    }
}

fn line_width(line: &Line) -> usize {
    line.iter().map(|span| text::width(&span.content)).sum()
}
