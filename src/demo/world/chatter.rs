//! Single events with no script behind them, for load.

use serde_json::json;

use super::{Body, Id, ToolCall, World};

pub enum Chatter {
    Row,
    /// Billed and stored, like any other.
    Message,
    Delta,
    SwarmNote,
    Command(String),
}

impl World {
    pub fn chatter(&mut self, id: Id, chatter: Chatter) {
        let run_id = self.run_id(id);
        match chatter {
            Chatter::Row => self.changed_with(id, json!({"phase": "model", "runId": run_id})),
            Chatter::Message => {
                let usage = self.bill(id);
                self.record(id, run_id, Body::Reply { text: "Another job.".into(), calls: Vec::new(), usage });
            }
            Chatter::Delta => self.chat(id, json!({"state": "delta", "deltaText": "Next.", "replace": true}), false),
            Chatter::SwarmNote => {
                let group = format!("swarm:{}:{}", self[id].key, run_id.unwrap_or_default());
                let note =
                    json!({"reason": "swarm-note", "kind": "log", "text": "A job ended.", "swarmGroupId": group});
                self.changed_with(id, note);
            }
            Chatter::Command(command) => {
                let (call_id, args) = (format!("call_{}", self.hex(8)), json!({"command": command}));
                self.tool_started(id, &ToolCall { id: call_id, name: "exec", args, parent: None });
            }
        }
    }
}
