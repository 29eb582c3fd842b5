//! What the `lobster` tool answers.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Token, plain};

#[derive(Debug, Clone, PartialEq)]
pub enum Envelope {
    /// Ran to its end, with this output, an item a line.
    Finished(String),
    Cancelled,
    Halted(Box<Gate>),
}

/// A run that has stopped to ask a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// The gateway would mask a field named `token` in a note.
    #[serde(rename = "resumeToken")]
    pub token: Token,
    /// Lobster's own short id, which agents quote.
    pub approval_id: Option<String>,
    pub prompt: String,
    /// What the question is about, an item a line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub items: String,
    /// Some items are missing, because the text that they came in was cut.
    #[serde(default)]
    pub cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// Whom the gate wants as its approver, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approver: Option<String>,
    /// Set when the gate wants an answer, not an approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Input>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub schema: Value,
    pub defaults: Value,
}

impl Envelope {
    /// Reads a tool result's text. `None` for an error, which says nothing about what ran.
    pub fn from_text(text: &str) -> Option<Self> {
        match serde_json::from_str(text) {
            Ok(envelope) => Self::from_value(&envelope),
            Err(_) => Self::from_cut_text(text),
        }
    }

    /// Reads a whole tool result, which has the envelope as `details` and again as text.
    pub fn from_result(result: &Value) -> Option<Self> {
        Self::from_value(&result["details"]).or_else(|| Self::from_text(result["content"][0]["text"].as_str()?))
    }

    pub fn from_value(envelope: &Value) -> Option<Self> {
        let halted = |request: &Value, input| {
            let token = Token::from_paste(request["resumeToken"].as_str()?).ok()?;
            Some(Self::Halted(Box::new(Gate::new(token, request, input))))
        };
        match envelope["status"].as_str()? {
            "ok" => Some(Self::Finished(lines(&envelope["output"]))),
            "cancelled" => Some(Self::Cancelled),
            "needs_approval" => halted(&envelope["requiresApproval"], false),
            "needs_input" => halted(&envelope["requiresInput"], true),
            _ => None,
        }
    }

    /// The gateway stores only the head and tail of a long result. That is no longer JSON, but it is still
    /// pretty-printed, so a field is known by its indent, which no text inside an item can imitate.
    fn from_cut_text(text: &str) -> Option<Self> {
        let after = |indent: usize, name: &str| Some(text.split_once(&format!("\n{:indent$}\"{name}\": ", ""))?.1);
        let field = |indent, name| serde_json::Deserializer::from_str(after(indent, name)?).into_iter().next()?.ok();
        let status: Value = field(2, "status")?;
        if status == "ok" {
            return Some(Self::Finished(String::new()));
        }
        let whole_fields = ["prompt", "resumeToken", "approvalId", "responseSchema", "defaults", "requiredApprover"];
        let request: Map<_, _> =
            whole_fields.into_iter().filter_map(|name| Some((name.to_owned(), field(4, name)?))).collect();
        let token = Token::from_paste(request.get("resumeToken")?.as_str()?).ok()?;
        let items = after(4, "items").unwrap_or_default().lines().skip(1);
        let items = items
            .take_while(|line| !line.starts_with("    ]") && !line.starts_with("    \""))
            .filter(|line| !line.is_empty())
            .map(|line| line.strip_prefix("      ").unwrap_or(line).trim_end_matches(','))
            .join("\n");
        let gate = Gate { items, cut: true, ..Gate::new(token, &request.into(), status == "needs_input") };
        Some(Self::Halted(Box::new(gate)))
    }
}

impl Gate {
    /// A gate of which nothing is known but its token.
    pub fn bare(token: Token) -> Self {
        Self::new(token, &Value::Null, false)
    }

    /// From the fields of `requiresApproval` or `requiresInput`.
    pub(super) fn new(token: Token, request: &Value, input: bool) -> Self {
        let text = |name| request.get(name).filter(|value| !value.is_null()).map(plain);
        let other = (request["requireDifferentApprover"] == true)
            .then(|| format!("someone other than {}", text("initiatedBy").unwrap_or("its initiator".into())));
        Self {
            token,
            approval_id: text("approvalId"),
            prompt: text("prompt").unwrap_or_default(),
            items: lines(&request[if input { "subject" } else { "items" }]),
            cut: false,
            preview: text("preview"),
            approver: text("requiredApprover").or(other),
            input: input
                .then(|| Input { schema: request["responseSchema"].clone(), defaults: request["defaults"].clone() }),
        }
    }

    /// Takes from another account of the same gate what this one lacks.
    pub fn complete_from(&mut self, other: &Self) {
        if self.prompt.is_empty() {
            self.prompt.clone_from(&other.prompt);
        }
        if (self.cut && !other.cut || self.items.is_empty()) && !other.items.is_empty() {
            (self.items, self.cut) = (other.items.clone(), other.cut);
        }
        for (mine, theirs) in [
            (&mut self.approval_id, &other.approval_id),
            (&mut self.preview, &other.preview),
            (&mut self.approver, &other.approver),
        ] {
            *mine = mine.take().or_else(|| theirs.clone());
        }
        if self.input.as_ref().is_none_or(|input| input.schema.is_null()) && other.input.is_some() {
            self.input.clone_from(&other.input);
        }
    }
}

/// Each item as JSON on a line of its own.
fn lines(items: &Value) -> String {
    match items {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().join("\n"),
        one => one.to_string(),
    }
}
