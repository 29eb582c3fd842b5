//! Limits on what a tree may do, and which of them it has passed.

use std::collections::HashSet;

use serde::Serialize;

use super::Fleet;
use super::tree::Id;
use crate::config::Limits;
use crate::protocol::Millis;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Tokens,
    Cost,
    Spawns,
    Stall,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Breach {
    pub limit: Limit,
    /// In tokens, dollars, spawns or seconds.
    pub value: f64,
    pub max: f64,
    /// When the tree's current work began, or its silence.
    pub since: Millis,
}

impl std::fmt::Display for Breach {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let figure = |value: f64| match self.limit {
            Limit::Tokens | Limit::Spawns => text::count(value as u64),
            Limit::Cost => text::dollars(value),
            Limit::Stall => text::duration((value * 1000.0) as Millis),
        };
        let (value, max) = (figure(self.value), figure(self.max));
        match self.limit {
            Limit::Tokens => write!(f, "used {value} tokens, past the limit of {max}"),
            Limit::Cost => write!(f, "spent {value}, past the limit of {max}"),
            Limit::Spawns => write!(f, "spawned {value} sessions, past the limit of {max}"),
            Limit::Stall => write!(f, "was silent for {value}, past the limit of {max}"),
        }
    }
}

impl Fleet {
    /// The limits that the subtree's current work has passed.
    pub fn breaches(&self, id: Id, limits: &Limits, now: Millis) -> Vec<Breach> {
        let Some(work) = self.current_work(id) else { return vec![] };
        let silent_since = self.silent_since(id).unwrap_or(now);
        let measures = [
            (Limit::Tokens, work.spent.tokens as f64, limits.max_tokens.map(|max| max as f64), work.began),
            (Limit::Cost, work.spent.dollars, limits.max_cost, work.began),
            (Limit::Spawns, work.spawns as f64, limits.max_spawns.map(|max| max as f64), work.began),
            (
                Limit::Stall,
                (now - silent_since) as f64 / 1000.0,
                limits.stall.map(|max| max.as_secs_f64()),
                silent_since,
            ),
        ];
        let passed = measures
            .into_iter()
            .filter_map(|(limit, value, max, since)| Some(Breach { limit, value, max: max?, since }));
        passed.filter(|breach| breach.value > breach.max).collect()
    }

    /// Since when nothing was heard from a subtree that runs, counting only time spent listening.
    /// `None` if it waits for a person or in a queue, which is no stall.
    pub fn silent_since(&self, id: Id) -> Option<Millis> {
        let blocked: HashSet<Id> = self.sessions_waiting_on_a_person().collect();
        let members: Vec<Id> = self.tree.subtree(id).collect();
        let runs = members.iter().any(|&id| self.tree[id].is_running());
        let heard = members.iter().map(|&id| self.tree[id].heard_at()).fold(self.listening_since, Millis::max);
        (runs && !members.iter().any(|id| blocked.contains(id))).then_some(heard)
    }
}
