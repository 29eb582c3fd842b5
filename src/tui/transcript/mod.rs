use super::context::{Context, SessionRef};
pub fn open(_: &mut Context, _: SessionRef) {}
