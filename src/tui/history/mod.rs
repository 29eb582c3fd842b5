//! The History tab.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::context::Context;
use super::view::{Hint, View};

#[derive(Default)]
pub struct History {}

impl View for History {
    fn draw(&mut self, _: Rect, _: &mut Buffer, _: &Context) {}

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![]
    }
}
