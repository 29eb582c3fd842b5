//! Lays blocks out under the margins of the lists and quotes around them.

use ratatui::text::{Line, Span};

use crate::look::wrap;
use crate::text;

struct Margin {
    /// Shown once, as a bullet is.
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

pub struct Page {
    width: u16,
    lines: Vec<Line<'static>>,
    margins: Vec<Margin>,
    /// Levels of nesting that got no margin, so that half the width is always left for the text.
    too_deep: usize,
    gap: bool,
}

impl Page {
    pub fn new(width: u16) -> Self {
        Self { width, lines: Vec::new(), margins: Vec::new(), too_deep: 0, gap: false }
    }

    /// The columns inside the margins.
    pub fn room(&self) -> u16 {
        self.width - self.margins.iter().map(|margin| text::width(&margin.rest.content) as u16).sum::<u16>()
    }

    pub fn indent(&mut self, first: Span<'static>, rest: Span<'static>) {
        if self.too_deep > 0 || usize::from(self.room()) <= usize::from(self.width / 2) + text::width(&rest.content) {
            self.too_deep += 1;
        } else {
            self.margins.push(Margin { first: Some(first), rest });
        }
    }

    pub fn outdent(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
        } else {
            self.margins.pop();
        }
    }

    /// Leaves a blank line, if anything follows.
    pub fn gap(&mut self) {
        self.gap = !self.lines.is_empty();
    }

    pub fn write(&mut self, line: Line) {
        if std::mem::take(&mut self.gap) {
            let begun = self.margins.iter().take_while(|margin| margin.first.is_none());
            self.lines.push(begun.map(|margin| margin.rest.clone()).collect());
        }
        for line in wrap(line, self.room()) {
            let margins = self.margins.iter_mut().map(|it| it.first.take().unwrap_or_else(|| it.rest.clone()));
            self.lines.push(margins.chain(line.spans).collect());
        }
    }

    pub fn into_lines(self) -> Vec<Line<'static>> {
        self.lines
    }
}
