use super::context::{Context, SessionRef};
pub fn manage(_: &mut Context, _: SessionRef) {}
