//! A session and what it holds.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::Value;

use super::run::{Input, Run};
use super::tools::Output;
use super::{Id, Millis};
use crate::demo::scripts::{Card, Model, Quirk, Script, Usage};

#[derive(Default)]
pub struct Session {
    pub key: String,
    pub session_id: String,
    pub label: Option<String>,
    /// `parentSessionKey` of a session that an operator made. It is only for navigation.
    pub filed_under: Option<String>,
    pub created_at: Millis,
    pub(super) updated_at: Millis,
    pub spawn: Option<Spawn>,
    pub children: Vec<Id>,

    pub script: Option<Script>,
    /// A child's prompt, which reaches the transcript only when it starts.
    pub task: Option<String>,
    /// How many of the script's steps have been taken.
    pub turn: usize,
    pub run: Option<Box<Run>>,
    /// `None` before the first run. After one that yielded, a child has none and a root is still `Running`.
    pub status: Option<Status>,
    pub started_at: Option<Millis>,
    pub ended: Option<Ended>,
    /// Messages that wait for the run, and those that an abort has cancelled.
    pub inputs: Vec<Input>,
    /// The ids of the runs that are to deliver children's results.
    pub announcements: VecDeque<String>,

    pub transcript: Vec<Entry>,
    /// The tokens that the transcript adds to a prompt.
    pub context: u64,
    pub context_when_ended: u64,
    pub last_spend: Option<Usage>,
    /// How much of the transcript the lazy usage cache has read, and when.
    pub usage_read: Option<(usize, Millis)>,
    pub goal: Option<Goal>,
    pub card: Option<PostedCard>,
}

pub struct Spawn {
    pub parent_key: String,
    pub depth: usize,
    pub run_id: String,
    /// Set for a swarm's lane.
    pub group: Option<String>,
    /// An operator has sent it a message of its own since, so its root's abort no longer reaches it.
    pub continued: bool,
    /// Its result has been handed to its parent, or never will be.
    pub reported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Queued,
    Running,
    Done,
    Failed,
    Killed,
}

pub struct Ended {
    pub at: Millis,
    pub run_id: String,
    pub error: Option<String>,
}

pub struct Entry {
    pub id: String,
    pub at: Millis,
    pub run_id: Option<String>,
    pub body: Body,
}

pub enum Body {
    /// `steered` names the run that took the message in.
    User {
        text: String,
        from_operator: bool,
        steered: Option<String>,
    },
    /// The hidden prompt that wakes a parent which has yielded.
    Settled,
    /// An automation's prompt.
    Scheduled {
        text: String,
        job_name: String,
    },
    Reply {
        text: String,
        calls: Vec<ToolCall>,
        usage: Usage,
    },
    Failure(String),
    /// Written by the gateway: a note, or what an aborted run had said so far.
    Injected {
        text: String,
        aborted: bool,
    },
    Result {
        call: Box<ToolCall>,
        output: Box<Output>,
    },
    /// A tool called from Code Mode, with its result.
    Nested {
        call: Box<ToolCall>,
        output: Box<Output>,
    },
}

#[derive(Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: &'static str,
    pub args: Value,
    /// The Code Mode call that made this one.
    pub parent: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    schema_version: u8,
    pub id: String,
    pub objective: String,
    pub status: GoalStatus,
    created_at: Millis,
    pub updated_at: Millis,
    /// Follows the session's own context, so it is far below the bill.
    pub tokens_used: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_budget: Option<u64>,
    continuation_turns: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_status_note: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalStatus {
    Active,
    Paused,
    Blocked,
    BudgetLimited,
    Complete,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PostedCard {
    pub session_key: String,
    pub revision: u64,
    pub updated_at: Millis,
    #[serde(flatten)]
    pub card: Card,
}

impl Session {
    pub fn new(key: String, session_id: String, now: Millis) -> Self {
        Self { key, session_id, created_at: now, updated_at: now, ..Self::default() }
    }

    pub fn updated_at(&self) -> Millis {
        self.updated_at
    }

    pub fn agent(&self) -> &str {
        self.key.split(':').nth(1).unwrap_or("main")
    }

    /// What the ground truth calls it.
    pub fn name(&self) -> &str {
        self.script.as_ref().map_or("unscripted", |script| &script.name)
    }

    pub fn model(&self) -> Model {
        self.script.as_ref().map_or(Model::SCRIPTED, |script| script.model)
    }

    pub fn quirk(&self) -> Option<Quirk> {
        self.script.as_ref()?.quirk
    }

    pub fn group(&self) -> Option<&str> {
        self.spawn.as_ref()?.group.as_deref()
    }

    pub fn has_yielded(&self) -> bool {
        matches!(self.status, None | Some(Status::Running)) && self.ended.is_some()
    }

    pub fn last_words(&self) -> Option<&str> {
        self.transcript.iter().rev().find_map(|entry| match &entry.body {
            Body::Reply { text, .. } if !text.is_empty() => Some(text.as_str()),
            _ => None,
        })
    }
}

impl Body {
    pub fn text(&self) -> &str {
        match self {
            Self::User { text, .. }
            | Self::Scheduled { text, .. }
            | Self::Reply { text, .. }
            | Self::Failure(text)
            | Self::Injected { text, .. } => text,
            Self::Result { output, .. } | Self::Nested { output, .. } => &output.text,
            Self::Settled => "[Subagent Context] Every subagent spawned from this session has now settled.",
        }
    }
}

impl Goal {
    pub fn new(id: String, objective: String, token_budget: Option<u64>, now: Millis) -> Self {
        Self {
            schema_version: 1,
            id,
            objective,
            status: GoalStatus::Active,
            created_at: now,
            updated_at: now,
            tokens_used: 0,
            token_budget,
            continuation_turns: 0,
            last_status_note: None,
        }
    }

    pub fn account(&mut self, tokens_used: u64) {
        self.tokens_used = tokens_used;
        if self.status == GoalStatus::Active && self.token_budget.is_some_and(|budget| tokens_used >= budget) {
            self.status = GoalStatus::BudgetLimited;
        }
    }
}
