//! What the gateway pushes.

use serde_json::value::RawValue;

#[derive(Debug)]
pub enum Event {
    Ignored,
}

impl Event {
    pub fn parse(_name: &str, _payload: &RawValue) -> Self {
        Self::Ignored
    }
}
