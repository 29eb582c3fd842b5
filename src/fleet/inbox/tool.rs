//! What agents' calls of the `lobster` tool say about gates.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Origin, Standing, Trace};
use crate::lobster::{Envelope, Token};
use crate::protocol::Millis;
use crate::protocol::message::ToolUse;

/// The calls that have no result yet. They are saved, since a later creel may read the result and never the call.
#[derive(Debug, Default)]
pub struct Calls {
    /// By session and call id.
    open: HashMap<String, Call>,
    unsaved: HashSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Call {
    origin: Origin,
    /// The gate that it resumes.
    resumes: Option<String>,
}

impl Calls {
    /// What is now known, by gate id. A result whose call was missed is completed when both are read again.
    pub fn learn(&mut self, session: &str, tool: &ToolUse, at: Millis) -> Vec<(String, Trace)> {
        let name = format!("{session} {}", tool.call_id);
        self.open.extend(tool.arguments.map(|arguments| (name.clone(), Call::read(arguments))));
        self.unsaved.insert(name.clone());
        let Some(result) = &tool.result else { return Vec::new() };
        let Call { origin, resumes } = self.open.remove(&name).unwrap_or_default();
        let envelope = result.details.and_then(Envelope::from_value).or_else(|| Envelope::from_text(&result.text));
        let used = resumes.iter().filter(|_| envelope.is_some()).map(|id| (id.clone(), Trace::with(Standing::Used)));
        let mut traces: Vec<_> = used.collect();
        if let Some(Envelope::Halted(gate)) = envelope {
            let origin = Origin { session: Some(session.into()), ..origin };
            traces.push((gate.token.id(), Trace { after: resumes, ..Trace::raised(*gate, origin, at) }));
        }
        traces
    }

    pub fn restore(&mut self, saved: Vec<(String, Call)>) {
        self.open.extend(saved.into_iter().filter(|(name, _)| !self.unsaved.contains(name)));
    }

    pub fn take_unsaved(&mut self) -> Vec<(String, Option<Call>)> {
        self.unsaved.drain().map(|name| (name.clone(), self.open.get(&name).cloned())).collect()
    }
}

impl Call {
    fn read(arguments: &Value) -> Self {
        let text =
            |name: &str| arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        let origin = Origin { cwd: text("cwd"), ..Origin::default() };
        if arguments["action"] != "resume" {
            return Self {
                origin: Origin { pipeline: text("pipeline"), args: text("argsJson"), ..origin },
                resumes: None,
            };
        }
        // Given both, Lobster obeys the id.
        Self { origin, resumes: text("approvalId").or_else(|| Some(Token::from_paste(&text("token")?).ok()?.id())) }
    }
}
