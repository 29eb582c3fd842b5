//! Lobster tokens and checkpoints, and what a gate will run.

mod checkpoint;
mod envelope;
mod folder;
#[cfg(test)]
mod tests;
mod token;
mod workflow;

use serde_json::Value;

pub use checkpoint::{Plan, Step};
pub use envelope::{Envelope, Gate, Input};
pub use folder::{Folder, Listing, Pending, Presence};
pub use token::{Token, TokenError, mask_tokens};

/// A string as itself, anything else as JSON. Lobster puts any value where a text is expected.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
