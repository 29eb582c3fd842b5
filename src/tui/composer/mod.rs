use super::context::{Context, SessionRef};
pub fn message(_: &mut Context, _: SessionRef) {}
pub fn resume(_: &mut Context, _: SessionRef) {}
pub fn new_session(_: &mut Context, _: Option<SessionRef>) {}
