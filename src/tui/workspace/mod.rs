use super::context::{Context, SessionRef};
pub fn browse(_: &mut Context, _: SessionRef) {}
#[derive(Default)]
pub struct Pinned {}
impl Pinned {
    pub fn update(&mut self, _: Option<&SessionRef>, _: &mut Context) {}
    pub fn section(&self, _: u16, _: &Context) -> Option<super::widget::Section> {
        None
    }
}
