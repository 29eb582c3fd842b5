//! The Automations tab.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::context::Context;
use super::view::{Hint, View};

#[derive(Default)]
pub struct Automations {}

impl View for Automations {
    fn draw(&mut self, _: Rect, _: &mut Buffer, _: &Context) {}

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![]
    }
}
