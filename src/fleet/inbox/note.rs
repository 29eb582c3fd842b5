//! The note that creel leaves in a transcript after a decision, for people and for other panels.
//!
//! The gateway masks whatever looks like a secret in a note, and can spoil a line in doing so. The one line
//! that matters therefore holds nothing of an agent's.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::lobster::{Gate, Token};

const NEXT: &str = "creel-next ";
const LINK: &str = "creel-gate ";
/// Keeps a note well under the 8,000 characters at which transcripts are cut for display.
const TEXT_LIMIT: usize = 1_500;

#[derive(Debug, PartialEq)]
pub struct Note {
    /// The id of the gate that was used.
    pub settled: String,
    /// The gate that the run stopped at, which is in no event and no tool result.
    pub next: Option<Gate>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    settled: String,
    /// Under Lobster's own name for it, as in a tool result.
    #[serde(skip_serializing_if = "Option::is_none")]
    resume_token: Option<Token>,
}

impl Note {
    /// `words` for people, then a line or two for programs.
    pub fn write(self, words: &str) -> String {
        let link = Link { settled: self.settled, resume_token: self.next.as_ref().map(|next| next.token) };
        let next = self.next.map(|mut next| {
            next.preview = next.preview.filter(|preview| preview.len() <= TEXT_LIMIT);
            next.cut |= next.items.len() > TEXT_LIMIT;
            next.items.truncate(next.items.floor_char_boundary(TEXT_LIMIT));
            format!("{NEXT}{}\n", json!(next))
        });
        format!("{words}\n\n{}{LINK}{}", next.unwrap_or_default(), json!(link))
    }

    /// Only the last lines count, since the words above them quote an agent.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut lines = text.trim_end().lines().rev();
        let link: Link = read(lines.next(), LINK)?;
        let next = link.resume_token.map(|token| read(lines.next(), NEXT).unwrap_or_else(|| Gate::bare(token)));
        Some(Self { settled: link.settled, next })
    }
}

fn read<T: DeserializeOwned>(line: Option<&str>, mark: &str) -> Option<T> {
    serde_json::from_str(line?.strip_prefix(mark)?).ok()
}
