//! What agents' calls of the `lobster` tool say about gates.

use std::collections::VecDeque;

use serde_json::Value;

use super::{Origin, Standing, Trace};
use crate::lobster::{Envelope, Token};
use crate::protocol::Millis;
use crate::protocol::message::ToolUse;

/// Far more calls than are ever between their two halves at once.
const OPEN_LIMIT: usize = 2_000;

/// Pairs calls with results. Transcripts are read from their end, so either may come first.
#[derive(Debug, Default)]
pub struct Calls(VecDeque<Call>);

#[derive(Debug, Default)]
struct Call {
    session: String,
    id: String,
    /// Where it runs, and the gate that it resumes.
    request: Option<(Origin, Option<String>)>,
    result: Option<(Option<Envelope>, Millis)>,
}

impl Calls {
    /// What is now known, by gate id.
    pub fn learn(&mut self, session: &str, tool: &ToolUse, at: Millis) -> Vec<(String, Trace)> {
        let earlier = self.0.iter().rposition(|call| call.id == tool.call_id && call.session == session);
        let mut call = earlier.and_then(|index| self.0.remove(index)).unwrap_or_default();
        (call.session, call.id) = (session.into(), tool.call_id.into());
        call.request = tool.arguments.map(request).or(call.request);
        if let Some(result) = &tool.result {
            let envelope = result.details.and_then(Envelope::from_value).or_else(|| Envelope::from_text(&result.text));
            call.result = Some((envelope, at));
        }
        let traces = call.traces();
        if call.request.is_none() || call.result.is_none() {
            self.0.push_back(call);
            self.0.drain(..self.0.len().saturating_sub(OPEN_LIMIT));
        }
        traces
    }
}

impl Call {
    fn traces(&self) -> Vec<(String, Trace)> {
        let Some((Some(envelope), at)) = &self.result else { return Vec::new() };
        let (origin, resumed) = self.request.clone().unwrap_or_default();
        let mut traces: Vec<_> = resumed.iter().map(|id| (id.clone(), Trace::with(Standing::Used))).collect();
        if let Envelope::Halted(gate) = envelope {
            let origin = Origin { session: Some(self.session.as_str().into()), ..origin };
            traces.push((gate.token.id(), Trace { after: resumed, ..Trace::raised((**gate).clone(), origin, *at) }));
        }
        traces
    }
}

fn request(arguments: &Value) -> (Origin, Option<String>) {
    let text = |name: &str| arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    if arguments["action"] != "resume" {
        return (Origin { session: None, pipeline: text("pipeline"), args: text("argsJson"), cwd: text("cwd") }, None);
    }
    // Given both, Lobster obeys the id.
    let resumed = text("approvalId").or_else(|| Some(Token::from_paste(&text("token")?).ok()?.id()));
    (Origin { cwd: text("cwd"), ..Origin::default() }, resumed)
}
