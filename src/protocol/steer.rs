//! Talking to a session: messages, goals, new sessions, and the view of a transcript that shows what became of them.

use std::str::FromStr;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::message::Message;
use super::session::{Address, Goal, Key};
use super::{Millis, Request, lenient};

/// A session as the `chat.*` and goal methods name it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    pub session_key: Key,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<Box<str>>,
}

impl From<Address> for Chat {
    fn from(Address { key, agent_id }: Address) -> Self {
        Self { session_key: key, agent_id }
    }
}

/// Names one action, so that the gateway knows a retry from a repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ticket {
    #[serde(rename = "operationId")]
    pub id: String,
    pub issued_at_ms: Millis,
}

impl Ticket {
    pub fn new(now: Millis) -> Self {
        Self { id: format!("creel-{now}-{:016x}", fastrand::u64(..)), issued_at_ms: now }
    }
}

impl FromStr for Ticket {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let issued = id.strip_prefix("creel-").and_then(|rest| rest.split_once('-')?.0.parse().ok());
        Ok(Self { id: id.to_owned(), issued_at_ms: issued.ok_or("give the id that the first attempt printed")? })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SendMessage {
    #[serde(flatten)]
    chat: Chat,
    message: String,
    idempotency_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    intent: Option<Intent>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Intent {
    kind: &'static str,
    version: u8,
    issued_at_ms: Millis,
}

impl SendMessage {
    pub fn new(chat: Chat, message: &str, ticket: &Ticket) -> Self {
        Self { chat, message: message.to_owned(), idempotency_key: ticket.id.clone(), intent: None }
    }

    pub fn starting_goal(chat: Chat, objective: &str, ticket: &Ticket) -> Self {
        let intent = Intent { kind: "session-goal-start", version: 1, issued_at_ms: ticket.issued_at_ms };
        Self { intent: Some(intent), ..Self::new(chat, objective, ticket) }
    }
}

impl Request for SendMessage {
    const METHOD: &'static str = "chat.send";
    type Reply = Receipt;
}

/// Its `status` says `started` for a message that steered or queued as well, so it is not read.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// Present when the text, such as "stop", was taken as an order to abort and not as a message.
    pub aborted: Option<bool>,
    pub goal: Option<Goal>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClearGoal {
    #[serde(flatten)]
    pub chat: Chat,
    pub goal_id: String,
    #[serde(flatten)]
    pub ticket: Ticket,
}

impl Request for ClearGoal {
    const METHOD: &'static str = "sessions.goal.clear";
    type Reply = Receipt;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateGoal {
    #[serde(flatten)]
    pub chat: Chat,
    pub goal_id: String,
    #[serde(flatten)]
    pub ticket: Ticket,
    pub action: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<String>,
}

impl Request for UpdateGoal {
    const METHOD: &'static str = "sessions.goal.update";
    type Reply = Receipt;
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateSession {
    pub agent_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub idempotency_key: String,
}

impl Request for CreateSession {
    const METHOD: &'static str = "sessions.create";
    type Reply = Created;
}

#[derive(Deserialize)]
pub struct Created {
    pub key: Key,
}

/// Carries a session that restart recovery has given up on into a new one.
#[derive(Serialize)]
pub struct Recover(pub Address);

impl Request for Recover {
    const METHOD: &'static str = "sessions.recover";
    type Reply = Recovered;
}

#[derive(Deserialize)]
pub struct Recovered {
    pub key: Key,
    pub continuation: Continuation,
}

#[derive(Deserialize)]
pub struct Continuation {
    pub error: Option<super::frame::Refusal>,
}

#[derive(Serialize)]
pub struct ListAgents {}

impl Request for ListAgents {
    const METHOD: &'static str = "agents.list";
    type Reply = Agents;
}

#[derive(Debug, Deserialize)]
pub struct Agents {
    #[serde(deserialize_with = "lenient::items")]
    pub agents: Vec<Agent>,
}

#[derive(Debug, Deserialize)]
pub struct Agent {
    pub id: String,
    /// `system` for an agent that is not for people to talk to.
    pub kind: Option<String>,
}

/// A page of a transcript, with what waits to enter it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReadChat {
    #[serde(flatten)]
    pub chat: Chat,
    /// Counted back from the end.
    pub offset: u64,
    pub limit: u64,
    pub max_chars: usize,
    /// Messages to report on in `input_receipts`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub input_run_ids: Vec<String>,
}

impl Request for ReadChat {
    const METHOD: &'static str = "chat.history";
    type Reply = ChatPage;
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ChatPage {
    pub session_id: Option<String>,
    #[serde(deserialize_with = "lenient::items")]
    pub messages: Vec<Message>,
    /// Includes entries that are not shown, so it is the last entry's `seq`.
    pub total_messages: u64,
    pub next_offset: Option<u64>,
    #[serde(deserialize_with = "lenient::field")]
    pub pending_inputs: PendingInputs,
    #[serde(deserialize_with = "lenient::items")]
    pub input_receipts: Vec<InputReceipt>,
    #[serde(deserialize_with = "lenient::field")]
    pub in_flight_run: Option<RunInFlight>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct PendingInputs {
    /// The latest 20 at most.
    pub items: Vec<PendingInput>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PendingInput {
    pub run_id: Option<String>,
    pub state: InputState,
    pub message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputState {
    Cancelled,
    Interrupted,
    #[serde(other)]
    Queued,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InputReceipt {
    pub run_id: String,
    /// Present once the message has entered the transcript as part of another.
    pub consumed_by_event_id: Option<IgnoredAny>,
}

/// While a message waits to steer, this names the message and not the run that is going on.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunInFlight {
    pub run_id: String,
    pub text: String,
}

/// One transcript entry, uncut.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GetMessage {
    #[serde(flatten)]
    pub chat: Chat,
    pub message_id: String,
    pub max_chars: usize,
}

impl Request for GetMessage {
    const METHOD: &'static str = "chat.message.get";
    type Reply = WholeMessage;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WholeMessage {
    pub message: Option<Message>,
    pub unavailable_reason: Option<String>,
}
