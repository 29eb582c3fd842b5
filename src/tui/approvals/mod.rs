//! The Approvals tab.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::context::Context;
use super::view::{Hint, View};

#[derive(Default)]
pub struct Approvals {}

impl View for Approvals {
    fn draw(&mut self, _: Rect, _: &mut Buffer, _: &Context) {}

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![]
    }
}

pub fn approve(_: &mut Context, _: Option<super::context::SessionRef>) {}
pub fn deny(_: &mut Context, _: Option<super::context::SessionRef>) {}
pub fn paste_token(_: &mut Context, _: Option<super::context::SessionRef>) {}
pub fn strip(_: u16, _: &Context) -> Option<ratatui::text::Line<'static>> {
    None
}
