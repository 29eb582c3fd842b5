//! The note that creel leaves in a transcript after a decision, for people and for other panels.

use serde::{Deserialize, Serialize};

use crate::lobster::Gate;

const MARK: &str = "creel-gate ";
/// Keeps a note well under the 8,000 characters at which transcripts are cut for display.
const TEXT_LIMIT: usize = 1_500;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// The id of the gate that was used.
    pub settled: String,
    /// The gate that the run stopped at, which is in no event and no tool result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Gate>,
}

impl Note {
    /// `words` for people, then one line for programs.
    pub fn write(mut self, words: &str) -> String {
        if let Some(next) = &mut self.next {
            next.preview = next.preview.take().filter(|preview| preview.len() <= TEXT_LIMIT);
            if next.items.len() > TEXT_LIMIT {
                next.items.truncate(next.items.floor_char_boundary(TEXT_LIMIT));
                next.cut = true;
            }
        }
        format!("{words}\n\n{MARK}{}", serde_json::json!(self))
    }

    /// Only the last line counts, since the words above it quote an agent.
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text.trim_end().lines().next_back()?.strip_prefix(MARK)?).ok()
    }
}
