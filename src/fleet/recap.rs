//! What happened since the operator last looked.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Fleet;
use super::ledger::Amount;
use super::spend::Spend;
use super::state::State;
use super::tree::Id;
use crate::protocol::Millis;
use crate::protocol::session::Key;

/// The moment at which a panel was closed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastLook {
    pub at: Millis,
    /// What the last stretch of each session in a live tree had cost by then, since it may go on.
    under_way: HashMap<Key, Amount>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Recap {
    pub finished: Vec<Id>,
    pub failed: Vec<Id>,
    /// Places in the inbox.
    pub waiting: Vec<usize>,
    pub spend: Spend,
}

impl Recap {
    pub fn is_empty(&self) -> bool {
        self.finished.is_empty() && self.failed.is_empty() && self.waiting.is_empty() && self.spend.amount.tokens == 0
    }
}

impl Fleet {
    pub fn look_now(&self, at: Millis) -> LastLook {
        let sessions = self.members(&self.live_roots()).into_iter().map(|id| &self.tree[id]).filter(|it| it.is_read());
        let last_stretch =
            |it: &super::Session| Some((it.key().clone(), it.digest.as_ref()?.ledger.stretches.last()?.spent));
        LastLook { at, under_way: sessions.filter_map(last_stretch).collect() }
    }

    pub fn recap(&self, look: &LastLook) -> Recap {
        let mut recap = Recap::default();
        for (id, session) in self.tree.iter().filter(|(_, it)| it.is_active() || it.heard_at() > look.at) {
            if !session.is_active() && session.row.ended_at > Some(look.at) {
                match State::at_rest(session) {
                    State::Done => recap.finished.push(id),
                    state if state.is_terminal() => recap.failed.push(id),
                    _ => {}
                }
            }
            recap.spend.uncounted += self.share_of_spend(id).uncounted;
            let stretches = session.digest.iter().flat_map(|digest| &digest.ledger.stretches);
            for stretch in stretches.filter(|stretch| stretch.to > look.at) {
                match look.under_way.get(session.key()) {
                    _ if stretch.from > look.at => recap.spend.amount += stretch.spent,
                    Some(&before) => recap.spend.amount += stretch.spent.beyond(before),
                    None => recap.spend.uncounted += 1,
                }
            }
        }
        recap.spend.uncounted += usize::from(!self.is_listed());
        let items = self.inbox.items().iter().enumerate();
        recap.waiting = items.filter(|(_, item)| item.raised_at > Some(look.at)).map(|(place, _)| place).collect();
        recap
    }
}
