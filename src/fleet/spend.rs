//! What a session or a tree has spent, and how sure that is.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use super::Fleet;
use super::ledger::{Amount, SLICE, SLICES};
use super::session::Session;
use super::state::State;
use super::tree::Id;
use crate::protocol::Millis;
use crate::text;

/// A lower bound, and the whole truth when [`Self::is_exact`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    pub amount: Amount,
    /// Sessions whose calls are not all counted: unread yet, unreadable, or deleted unseen.
    pub uncounted: usize,
}

impl Spend {
    pub fn is_exact(self) -> bool {
        self.uncounted == 0 && self.amount.unpriced_calls == 0
    }

    /// `None` when nothing at all is known, which is not the same as 0.
    pub fn tokens(self) -> Option<u64> {
        (self.uncounted == 0 || self.amount.tokens > 0).then_some(self.amount.tokens)
    }

    pub fn dollars(self) -> Option<f64> {
        (self.is_exact() || self.amount.dollars > 0.0).then_some(self.amount.dollars)
    }

    /// Why it is not exact.
    fn doubt(self) -> Option<String> {
        if self.uncounted > 0 {
            return Some(format!(
                "A lower bound: {} not fully counted.",
                text::plural(self.uncounted, "session is", "sessions are")
            ));
        }
        let calls = text::plural(self.amount.unpriced_calls, "model call", "model calls");
        (!self.is_exact()).then(|| format!("The dollars are a lower bound: the gateway has no price for {calls}."))
    }

    /// `17.1k`, `≥17.1k` or `?`.
    pub fn tokens_text(self) -> String {
        qualified(self.tokens().map(text::tokens), self.uncounted == 0, "?")
    }

    /// `$0.42`, `≥$0.42` or `$?`. A dash says that no call has reported yet, which is not proof of $0.
    pub fn dollars_text(self) -> String {
        if self.is_exact() && self.amount.tokens == 0 {
            return "–".into();
        }
        qualified(self.dollars().map(text::dollars), self.is_exact(), "$?")
    }
}

fn qualified(figure: Option<String>, exact: bool, unknown: &str) -> String {
    figure.map_or_else(|| unknown.into(), |figure| if exact { figure } else { format!("≥{figure}") })
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.amount += more.amount;
        self.uncounted += more.uncounted;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        let mut sum = Self::default();
        spends.for_each(|spend| sum += spend);
        sum
    }
}

/// Spend over the last five minutes, oldest slice first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Burn(pub [Amount; SLICES]);

impl Burn {
    pub fn add(&mut self, session: &Session, now: Millis) {
        for &(start, amount) in session.digest.iter().flat_map(|digest| &digest.ledger.recent) {
            let age = ((now - start) / SLICE).max(0) as usize;
            if let Some(index) = (SLICES - 1).checked_sub(age) {
                self.0[index] += amount;
            }
        }
    }

    /// Over the last full minute and the slice under way, so that the figure does not jump at each slice.
    pub fn per_minute(&self, now: Millis) -> Amount {
        let full = (60_000 / SLICE) as usize;
        let sum: Amount = self.0[SLICES - full - 1..].iter().copied().sum();
        let minutes = 1.0 + now.rem_euclid(SLICE) as f64 / 60_000.0;
        Amount { tokens: (sum.tokens as f64 / minutes) as u64, dollars: sum.dollars / minutes, ..sum }
    }

    pub fn is_idle(&self) -> bool {
        self.0.iter().all(|amount| amount.tokens == 0)
    }
}

impl<'a> Sum<&'a Self> for Burn {
    fn sum<I: Iterator<Item = &'a Self>>(burns: I) -> Self {
        let mut sum = Self::default();
        burns.for_each(|burn| sum.0.iter_mut().zip(burn.0).for_each(|(slice, more)| *slice += more));
        sum
    }
}

/// A tree's current piece of work: everything since it was last wholly quiet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    pub began: Millis,
    pub spent: Amount,
    pub spawns: usize,
}

impl Fleet {
    /// The session's own calls. A child that it spawned and creel never saw counts against its tree.
    pub fn own_spend(&self, id: Id) -> Spend {
        let session = &self.tree[id];
        let Some(digest) = &session.digest else {
            return Spend { uncounted: usize::from(session.has_run()), ..Spend::default() };
        };
        Spend { amount: digest.ledger.total, uncounted: usize::from(!session.is_read() || digest.has_gap) }
    }

    /// What this session adds to its tree's spend.
    pub(super) fn share_of_spend(&self, id: Id) -> Spend {
        let mut spend = self.own_spend(id);
        if let Some(delegation) = self.tree[id].digest.as_ref().map(|digest| &digest.delegation) {
            let is_unseen = |key| self.tree.get(key).is_none_or(|child| child.row.updated_at == 0);
            spend.uncounted += delegation.spawns.iter().filter(|spawn| is_unseen(&spawn.child)).count();
            spend.uncounted += usize::from(delegation.overflowed);
        }
        spend
    }

    pub fn tree_spend(&self, id: Id) -> Spend {
        let mut spend: Spend = self.tree.subtree(id).map(|id| self.share_of_spend(id)).sum();
        spend.uncounted += usize::from(!self.is_listed());
        spend
    }

    /// What keeps the tree's spend from being the provider's whole bill, a sentence each.
    pub fn spend_caveats(&self, id: Id) -> Vec<String> {
        let was_cut = |it: &Session| it.row.started_at.is_some() && !it.is_active() && State::at_rest(it).was_cut_off();
        let cut = self.tree.subtree(id).filter(|&id| was_cut(&self.tree[id])).count();
        let cut = (cut > 0).then(|| {
            format!("{} cut off, and a call cut short reports no usage.", text::plural(cut, "run was", "runs were"))
        });
        self.tree_spend(id).doubt().into_iter().chain(cut).collect()
    }

    /// The tree's spend by model, dearest first.
    pub fn spend_by_model(&self, id: Id) -> Vec<(&str, Amount)> {
        let mut models = BTreeMap::<&str, Amount>::new();
        let digests = self.tree.subtree(id).filter_map(|id| self.tree[id].digest.as_ref());
        for (model, amount) in digests.flat_map(|digest| &digest.ledger.by_model) {
            *models.entry(model).or_default() += *amount;
        }
        let mut models: Vec<_> = models.into_iter().collect();
        models.sort_by(|(_, a), (_, b)| b.dollars.total_cmp(&a.dollars).then(b.tokens.cmp(&a.tokens)));
        models
    }

    pub fn burn(&self, id: Id, now: Millis) -> Burn {
        let mut burn = Burn::default();
        self.tree.subtree(id).for_each(|id| burn.add(&self.tree[id], now));
        burn
    }

    /// `None` while nothing in the tree runs. What is unread is left out, so the figures are never too high.
    pub fn current_work(&self, id: Id) -> Option<Work> {
        let members: Vec<_> = self.tree.subtree(id).map(|id| &self.tree[id]).collect();
        let stretches = || members.iter().filter_map(|it| it.digest.as_ref()).flat_map(|it| &it.ledger.stretches);
        let mut began = members.iter().filter_map(|session| session.active_since).min()?;
        // A child is busy from when it is spawned, though its first prompt may wait long in a queue.
        let queued = members[1..].iter().filter_map(|child| {
            let first_prompt = child.digest.as_ref().and_then(|digest| digest.ledger.first_prompt_at);
            Some((child.row.created_at?, first_prompt.or(child.active_since.filter(|_| child.is_read()))?))
        });
        let mut busy: Vec<_> = stretches().map(|stretch| (stretch.from, stretch.to)).chain(queued).collect();
        busy.sort_unstable_by_key(|&(_, to)| std::cmp::Reverse(to));
        for (from, to) in busy {
            if to < began {
                break;
            }
            began = began.min(from);
        }
        Some(Work {
            began,
            spent: stretches().filter(|stretch| stretch.from >= began).map(|stretch| stretch.spent).sum(),
            spawns: members[1..].iter().filter(|child| child.row.created_at >= Some(began)).count(),
        })
    }
}
