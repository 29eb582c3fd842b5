//! Keeping the inbox in step, and deciding what is in it.

use super::Link;

pub async fn restore(_: &Link) {}
pub async fn backfill(_: &Link) {}
pub async fn follow(_: Link) {}
pub fn save(_: &Link) {}
