//! Moving through more rows than fit.

use std::ops::Range;

use crossterm::event::{Event, MouseEventKind};
use ratatui::layout::{Position, Rect};

use crate::tui::action::Action;

/// Where a movement leads from `from`, before it is held to the end of the rows.
fn moved(action: Action, from: usize, page: Rect) -> Option<usize> {
    let page = usize::from(page.height.saturating_sub(1).max(1));
    Some(match action {
        Action::Up => from.saturating_sub(1),
        Action::Down => from.saturating_add(1),
        Action::PageUp => from.saturating_sub(page),
        Action::PageDown => from.saturating_add(page),
        Action::Top => 0,
        Action::Bottom => usize::MAX,
        _ => return None,
    })
}

fn mouse_over(event: &Event, area: Rect) -> Option<(MouseEventKind, usize)> {
    let mouse = event.as_mouse_event().filter(|mouse| area.contains(Position::new(mouse.column, mouse.row)))?;
    Some((mouse.kind, usize::from(mouse.row - area.y)))
}

/// A window on text.
#[derive(Default)]
pub struct Scroll {
    top: usize,
    last_top: usize,
    area: Rect,
}

impl Scroll {
    pub fn act(&mut self, action: Action) -> bool {
        moved(action, self.top, self.area).map(|top| self.top = top.min(self.last_top)).is_some()
    }

    /// Takes the wheel while the pointer is over the text.
    pub fn wheel(&mut self, event: &Event) -> bool {
        match mouse_over(event, self.area) {
            Some((MouseEventKind::ScrollUp, _)) => (0..3).all(|_| self.act(Action::Up)),
            Some((MouseEventKind::ScrollDown, _)) => (0..3).all(|_| self.act(Action::Down)),
            _ => false,
        }
    }

    /// The rows to draw in `area`.
    pub fn window(&mut self, rows: usize, area: Rect) -> Range<usize> {
        (self.area, self.last_top) = (area, rows.saturating_sub(area.height.into()));
        self.top = self.top.min(self.last_top);
        self.top..rows.min(self.top + usize::from(area.height))
    }
}

/// A selected row, kept in view.
#[derive(Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    area: Rect,
}

impl Cursor {
    pub fn act(&mut self, action: Action, rows: usize) -> bool {
        moved(action, self.at, self.area).map(|at| self.at = at.min(rows.saturating_sub(1))).is_some()
    }

    /// Takes a click on a row.
    pub fn click(&mut self, event: &Event, rows: usize) -> bool {
        let Some((MouseEventKind::Down(_), row)) = mouse_over(event, self.area) else { return false };
        (self.top + row < rows).then(|| self.at = self.top + row).is_some()
    }

    /// The rows to draw in `area`.
    pub fn window(&mut self, rows: usize, area: Rect) -> Range<usize> {
        let height = usize::from(area.height);
        (self.area, self.at) = (area, self.at.min(rows.saturating_sub(1)));
        self.top = self.top.min(self.at).max((self.at + 1).saturating_sub(height)).min(rows.saturating_sub(height));
        self.top..rows.min(self.top + height)
    }
}
