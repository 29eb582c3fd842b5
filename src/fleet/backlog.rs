//! Which transcripts and cards still have to be read, and in what order.

use std::collections::{BinaryHeap, HashSet, VecDeque};

use super::Fleet;
use super::digest::Cursor;
use super::session::{Presence, ShownCard};
use super::tree::Id;
use crate::protocol::Millis;
use crate::protocol::card::Card;
use crate::protocol::message::Message;
use crate::protocol::session::{Address, Key};
use crate::text::progress;

/// Where the reading of one session stands.
#[derive(Debug, Default)]
pub(super) struct Reading {
    stage: Stage,
    /// Someone is waiting for it, or for its tree.
    wanted: bool,
    /// Tool results are pushed as tool events, not as messages, so this many positions may be skipped.
    pub results_seen: u64,
    card_asked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Current,
    Queued,
    InFlight {
        /// More was written after the read left.
        overtaken: bool,
    },
    /// The gateway refused. It is tried again when the session changes, or at the gateway's next tick.
    Failed,
}

impl Reading {
    pub fn is_behind(&self) -> bool {
        self.stage != Stage::Current
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    /// Any tree with a run going on is wanted.
    pub eager: bool,
    wanted: VecDeque<Id>,
    rest: BinaryHeap<(Millis, Id)>,
    cards: Vec<Id>,
    behind: usize,
    failed: usize,
    pub unsaved: HashSet<Id>,
}

/// One read for the scanner to make.
#[derive(Clone, Debug)]
pub struct Errand {
    pub session: Address,
    pub cursor: Cursor,
    /// The row's `updatedAt`, if no run was going on when the read left.
    settled_at: Option<Millis>,
}

/// How far the reading of transcripts has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScanProgress {
    pub listed: bool,
    pub waiting: usize,
    pub failed: usize,
}

impl ScanProgress {
    /// Nothing more will be read unless something changes.
    pub fn is_over(self) -> bool {
        self.listed && self.waiting == 0
    }
}

impl Fleet {
    pub fn scan_progress(&self) -> ScanProgress {
        let Backlog { behind, failed, .. } = self.backlog;
        ScanProgress { listed: self.is_listed(), waiting: behind - failed, failed }
    }

    /// Whether a read of this subtree is still to come.
    pub fn is_reading(&self, id: Id) -> bool {
        self.tree.subtree(id).any(|id| !matches!(self.tree[id].reading.stage, Stage::Current | Stage::Failed))
    }

    /// Has a subtree read ahead of the rest, and kept current. True if that is news.
    pub fn want(&mut self, id: Id) -> bool {
        if self.tree[id].reading.wanted {
            return false;
        }
        let mut stack = vec![id];
        while let Some(id) = stack.pop() {
            let session = &mut self.tree[id];
            if !std::mem::replace(&mut session.reading.wanted, true) {
                stack.extend(&session.children);
                self.backlog.wanted.extend((session.reading.stage == Stage::Queued).then_some(id));
            }
        }
        true
    }

    /// Has its card fetched, unless it is current. True if that is news.
    pub fn want_card(&mut self, id: Id) -> bool {
        let session = &mut self.tree[id];
        let is_news =
            session.is_listed() && session.has_run() && !std::mem::replace(&mut session.reading.card_asked, true);
        self.backlog.cards.extend(is_news.then_some(id));
        is_news
    }

    pub fn next_card(&mut self) -> Option<Key> {
        self.backlog.cards.pop().map(|id| self.tree[id].key().clone())
    }

    pub fn set_card(&mut self, key: &str, card: Option<Card>) {
        let Some(id) = self.tree.id(key) else { return };
        self.tree[id].card = card.map(|card| Box::new(ShownCard { progress: progress::first(&card.markdown), card }));
    }

    pub(super) fn outdate_card(&mut self, id: Id) {
        self.tree[id].reading.card_asked = false;
    }

    pub fn next_wanted(&mut self) -> Option<Errand> {
        loop {
            let id = self.backlog.wanted.pop_front()?;
            if let Some(errand) = self.begin_read(id) {
                return Some(errand);
            }
        }
    }

    /// The newest of the sessions that nobody has asked for.
    pub fn next_unwanted(&mut self) -> Option<Errand> {
        loop {
            let (_, id) = self.backlog.rest.pop()?;
            if let Some(errand) = self.begin_read(id) {
                return Some(errand);
            }
        }
    }

    fn begin_read(&mut self, id: Id) -> Option<Errand> {
        if self.tree[id].reading.stage != Stage::Queued {
            return None;
        }
        self.set_stage(id, Stage::InFlight { overtaken: false });
        let session = &self.tree[id];
        Some(Errand {
            session: session.row.address(),
            cursor: session.digest.as_ref().map(|digest| digest.cursor).unwrap_or_default(),
            settled_at: (!session.is_active()).then_some(session.row.updated_at),
        })
    }

    /// Takes what an errand read: entries in order, of which the first may have been seen before.
    pub fn take_entries(&mut self, errand: &Errand, messages: &[Message]) {
        if let Some(id) = self.tree.id(&errand.session.key) {
            messages.iter().for_each(|message| self.absorb(id, message));
            let session = &mut self.tree[id];
            session.reading.results_seen = 0;
            let has_started = session.row.started_at.is_some();
            session.digest.get_or_insert_default().came_back_empty = has_started && messages.is_empty();
        }
    }

    pub fn finish_read(&mut self, errand: &Errand, succeeded: bool) {
        let Some(id) = self.tree.id(&errand.session.key) else { return };
        let Stage::InFlight { overtaken } = self.tree[id].reading.stage else { return };
        if !succeeded {
            return self.set_stage(id, Stage::Failed);
        }
        self.tree[id].digest.get_or_insert_default().settled_at = errand.settled_at.filter(|_| !overtaken);
        self.backlog.unsaved.insert(id);
        self.set_stage(id, Stage::Current);
        if overtaken {
            self.fall_behind(id);
        }
    }

    pub(super) fn fall_behind(&mut self, id: Id) {
        let session = &self.tree[id];
        match session.reading.stage {
            Stage::Queued => {}
            Stage::InFlight { .. } => self.set_stage(id, Stage::InFlight { overtaken: true }),
            Stage::Current | Stage::Failed if session.presence != Presence::Mentioned => {
                if session.reading.wanted {
                    self.backlog.wanted.push_back(id);
                } else {
                    self.backlog.rest.push((session.row.updated_at, id));
                }
                self.set_stage(id, Stage::Queued);
            }
            Stage::Current | Stage::Failed => {}
        }
    }

    /// Decides, from a row that has just come, whether its transcript holds anything unread.
    pub(super) fn review(&mut self, id: Id, first_sight: bool) {
        let session = &self.tree[id];
        let settled = session.digest.as_ref().and_then(|digest| digest.settled_at) == Some(session.row.updated_at);
        // A running session is kept current by its events, once it has been read up to where they began.
        let unread = if session.is_active() { first_sight } else { session.has_run() && !settled };
        let is_in_wanted_tree = session.parent.is_some_and(|parent| self.tree[parent].reading.wanted);
        if self.backlog.eager && (session.is_active() || (first_sight && self.has_wanted_child(id))) {
            self.want(self.tree.root(id));
        }
        if is_in_wanted_tree {
            self.want(id);
        }
        if unread {
            self.fall_behind(id);
        } else if settled && !self.tree[id].is_active() && self.tree[id].reading.stage == Stage::Queued {
            self.set_stage(id, Stage::Current);
        }
    }

    fn has_wanted_child(&self, id: Id) -> bool {
        self.tree[id].children.iter().any(|&child| self.tree[child].reading.wanted)
    }

    /// A deleted session's transcript is gone. Whatever was unread is a gap, which its bill may yet close.
    pub(super) fn review_deleted(&mut self, id: Id) {
        let session = &mut self.tree[id];
        let is_settled = session.digest.as_ref().is_some_and(|it| it.settled_at.is_some() && !it.came_back_empty);
        if session.has_run() && (!is_settled || session.reading.is_behind()) {
            session.digest.get_or_insert_default().has_gap = true;
            self.fall_behind(id);
        }
    }

    /// A busy gateway refuses reads that it would serve a moment later.
    pub(super) fn retry_failed_reads(&mut self) {
        if self.backlog.failed > 0 {
            let failed = self.tree.iter().filter(|(_, session)| session.reading.stage == Stage::Failed);
            failed.map(|(id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.fall_behind(id));
        }
    }

    /// Events may have been missed, so reads under way and cards prove nothing any more.
    pub(super) fn doubt_reads(&mut self) {
        let ids: Vec<_> = self.tree.iter().map(|(id, _)| id).collect();
        for id in ids {
            self.outdate_card(id);
            let session = &self.tree[id];
            if session.is_active() || session.reading.is_behind() {
                self.set_stage(id, Stage::Current);
                self.fall_behind(id);
            }
        }
    }

    fn set_stage(&mut self, id: Id, stage: Stage) {
        let before = std::mem::replace(&mut self.tree[id].reading.stage, stage);
        let Backlog { behind, failed, .. } = &mut self.backlog;
        *behind = *behind + usize::from(stage != Stage::Current) - usize::from(before != Stage::Current);
        *failed = *failed + usize::from(stage == Stage::Failed) - usize::from(before == Stage::Failed);
    }
}
