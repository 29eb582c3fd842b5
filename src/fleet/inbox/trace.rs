//! What is known of one gate. Knowledge only grows, so accounts merge in any order and across processes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::lobster::Gate;
use crate::protocol::Millis;
use crate::protocol::session::Key;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    pub standing: Standing,
    /// Dropped, with its token, once the gate is used.
    pub gate: Option<Gate>,
    pub approval_id: Option<String>,
    pub origin: Origin,
    pub raised_at: Option<Millis>,
    /// The gate before this one in its run, which knows the origin if this one does not.
    pub after: Option<String>,
    /// The state folder that was seen to hold it.
    pub folder: Option<PathBuf>,
    /// Of its workflow files, taken while they were as they had been when it was raised.
    pub fingerprint: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Open,
    Dismissed,
    Used,
}

/// The call that began a run. A checkpoint records none of this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub session: Option<Key>,
    /// A whole pipeline, or the path of a workflow file.
    pub pipeline: Option<String>,
    pub args: Option<String>,
    pub cwd: Option<String>,
}

impl Trace {
    pub(super) fn with(standing: Standing) -> Self {
        Self { standing, ..Self::default() }
    }

    pub(super) fn raised(gate: Gate, origin: Origin, at: Millis) -> Self {
        Self { approval_id: gate.approval_id.clone(), gate: Some(gate), origin, raised_at: Some(at), ..Self::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        self.standing = self.standing.max(other.standing);
        match (&mut self.gate, &other.gate) {
            (gate, _) if self.standing == Standing::Used => *gate = None,
            (Some(gate), Some(other)) => gate.complete_from(other),
            (gate, other) => fill(gate, other),
        }
        self.origin.complete_from(&other.origin);
        self.raised_at = self.raised_at.into_iter().chain(other.raised_at).min();
        fill(&mut self.approval_id, &other.approval_id);
        fill(&mut self.after, &other.after);
        fill(&mut self.folder, &other.folder);
        fill(&mut self.fingerprint, &other.fingerprint);
    }
}

impl Origin {
    pub(super) fn complete_from(&mut self, other: &Self) {
        fill(&mut self.session, &other.session);
        fill(&mut self.pipeline, &other.pipeline);
        fill(&mut self.args, &other.args);
        fill(&mut self.cwd, &other.cwd);
    }
}

fn fill<T: Clone>(mine: &mut Option<T>, theirs: &Option<T>) {
    if mine.is_none() {
        mine.clone_from(theirs);
    }
}
