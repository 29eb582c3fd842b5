//! Exec, plugin and system approvals, questions, and tool calls.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Millis, Request};

/// Something starts or stops waiting for a person.
#[derive(Debug, Clone)]
pub enum ApprovalEvent {
    Requested(ApprovalKind, Box<Approval>),
    Asked(Box<QuestionRecord>),
    /// Decided, answered, cancelled or expired.
    Settled {
        id: String,
    },
}

impl ApprovalEvent {
    /// `None` for any other event.
    pub fn parse(name: &str, payload: &RawValue) -> Option<Self> {
        #[derive(Deserialize)]
        struct Settled {
            id: String,
        }
        let (subject, phase) = name.rsplit_once('.')?;
        let kind = match subject {
            "exec.approval" => Some(ApprovalKind::Exec),
            "plugin.approval" => Some(ApprovalKind::Plugin),
            "openclaw.approval" => Some(ApprovalKind::System),
            "question" => None,
            _ => return None,
        };
        let payload = payload.get();
        Some(match (phase, kind) {
            ("requested", Some(kind)) => Self::Requested(kind, serde_json::from_str(payload).ok()?),
            ("requested", None) => Self::Asked(serde_json::from_str(payload).ok()?),
            ("resolved", _) => Self::Settled { id: serde_json::from_str::<Settled>(payload).ok()?.id },
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ApprovalKind {
    Exec,
    Plugin,
    #[serde(rename = "system-agent")]
    System,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    AllowOnce,
    AllowAlways,
    Deny,
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub request: ApprovalRequest,
    pub created_at_ms: Option<Millis>,
    pub expires_at_ms: Option<Millis>,
}

/// What is asked for. An exec approval has a command; the other kinds have a title and a description.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalRequest {
    pub session_key: Option<String>,
    pub allowed_decisions: Option<Vec<Decision>>,
    pub command: Option<String>,
    pub command_argv: Option<Vec<String>>,
    pub resolved_path: Option<String>,
    pub env_keys: Option<Vec<String>>,
    pub cwd: Option<String>,
    pub host: Option<String>,
    pub node_id: Option<String>,
    pub warning_text: Option<String>,
    pub command_analysis: Option<CommandAnalysis>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub detail: Option<String>,
    pub severity: Option<String>,
    pub plugin_id: Option<String>,
    pub tool_name: Option<String>,
    /// How far the action reaches: a payment's amount, a message's recipients. Each kind has its own fields.
    pub scope: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CommandAnalysis {
    pub warning_lines: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QuestionRecord {
    pub id: String,
    pub questions: Vec<Question>,
    pub session_key: Option<String>,
    pub created_at_ms: Option<Millis>,
    pub expires_at_ms: Option<Millis>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Question {
    pub question_id: String,
    pub question: String,
    pub options: Vec<QuestionOption>,
    pub multi_select: bool,
    /// Free text is accepted beside the options.
    pub is_other: bool,
    pub is_secret: bool,
    /// Where the gateway will keep a secret answer, and which hosts may be sent it.
    pub secret_store: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    pub description: Option<String>,
}

macro_rules! list {
    ($name:ident, $method:literal, $reply:ty) => {
        #[derive(Debug, Serialize)]
        pub struct $name {}

        impl Request for $name {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        }
    };
}

list!(ListExecApprovals, "exec.approval.list", Vec<Approval>);
list!(ListPluginApprovals, "plugin.approval.list", Vec<Approval>);
list!(ListSystemApprovals, "openclaw.approval.list", Vec<Approval>);
list!(ListQuestions, "question.list", Questions);

#[derive(Debug, Deserialize)]
pub struct Questions {
    pub questions: Vec<QuestionRecord>,
}

#[derive(Debug, Serialize)]
pub struct ResolveApproval {
    pub id: String,
    pub kind: ApprovalKind,
    pub decision: Decision,
}

impl Request for ResolveApproval {
    const METHOD: &'static str = "approval.resolve";
    type Reply = Resolution;
}

#[derive(Debug, Deserialize)]
pub struct Resolution {
    /// False when the approval was settled already; `approval` then says how.
    pub applied: bool,
    pub approval: Status,
}

#[derive(Debug, Deserialize)]
pub struct Status {
    pub status: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ResolveQuestion {
    Answer { id: String, answers: Answers },
    Cancel { id: String, cancel: bool },
}

#[derive(Serialize)]
pub struct Answers {
    /// A list of texts for each question's id.
    pub answers: Value,
}

impl Request for ResolveQuestion {
    const METHOD: &'static str = "question.resolve";
    type Reply = Status;
}

#[derive(Serialize)]
pub struct GetApproval {
    pub id: String,
}

impl Request for GetApproval {
    const METHOD: &'static str = "approval.get";
    type Reply = Found;
}

#[derive(Serialize)]
pub struct GetQuestion {
    pub id: String,
}

impl Request for GetQuestion {
    const METHOD: &'static str = "question.get";
    type Reply = Found;
}

#[derive(Debug, Deserialize)]
pub struct Found {
    #[serde(rename = "approval", alias = "question")]
    pub record: Status,
}

/// Runs a tool as a session would, outside any turn.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InvokeTool {
    pub name: &'static str,
    pub session_key: String,
    pub args: Value,
}

impl Request for InvokeTool {
    const METHOD: &'static str = "tools.invoke";
    type Reply = Invoked;
}

#[derive(Debug, Deserialize)]
pub struct Invoked {
    #[serde(default)]
    pub output: Value,
    pub error: Option<ToolError>,
}

#[derive(Debug, Deserialize)]
pub struct ToolError {
    pub code: String,
    pub message: String,
}

/// Adds a note to a transcript. People see it, and the model does not.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inject {
    pub session_key: String,
    pub label: &'static str,
    pub message: String,
}

impl Request for Inject {
    const METHOD: &'static str = "chat.inject";
    type Reply = serde::de::IgnoredAny;
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(name: &str, payload: Value) -> Option<ApprovalEvent> {
        ApprovalEvent::parse(name, &serde_json::value::to_raw_value(&payload).unwrap())
    }

    #[test]
    fn nulls_and_unknown_decisions_do_not_drop_an_approval() {
        let request = json!({"command": "ls", "cwd": null, "scope": null, "allowedDecisions": ["deny", "allow-today"]});
        let Some(ApprovalEvent::Requested(ApprovalKind::Exec, approval)) =
            parse("exec.approval.requested", json!({"id": "a", "request": request, "novel": 1}))
        else {
            panic!("dropped")
        };
        assert_eq!(approval.request.allowed_decisions.unwrap(), [Decision::Deny, Decision::Other]);
    }

    #[test]
    fn every_kind_settles_and_other_events_pass() {
        for subject in ["exec.approval", "plugin.approval", "openclaw.approval", "question"] {
            let event = parse(&format!("{subject}.resolved"), json!({"id": "a"}));
            assert!(matches!(event, Some(ApprovalEvent::Settled { id }) if id == "a"), "{subject}");
        }
        assert!(parse("device.pair.resolved", json!({"id": "a"})).is_none());
    }
}
