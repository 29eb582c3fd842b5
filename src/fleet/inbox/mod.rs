//! Everything that waits on a person: Lobster gates, the gateway's own approvals, and questions.

mod form;
mod gates;
mod item;
mod note;
mod report;
mod schema;
mod sheet;
#[cfg(test)]
mod tests;
mod tool;
mod trace;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::OnceLock;

pub use form::{Answer, Entry, Field, Form, Problem};
pub use item::{GateView, Item, Kind, Subject};
pub use note::Note;
pub use report::{Decided, Outcome, Report};
pub use sheet::{Row, Sheet};
pub use tool::Call;
pub use trace::{Origin, Standing, Trace};

use crate::lobster::{Gate, Listing, Token};
use crate::protocol::Millis;
use crate::protocol::approval::ApprovalEvent;
use crate::protocol::message::ToolUse;
use crate::protocol::session::Key;
use gates::Gates;
use tool::Calls;

const DECIDED_KEPT: usize = 20;

#[derive(Debug, Default)]
pub struct Inbox {
    /// What the gateway itself keeps pending, by id.
    requests: HashMap<String, Item>,
    /// While the gateway's lists are being fetched: the ids of which events have brought later news.
    overtaken: Option<HashSet<String>>,
    gates: Gates,
    calls: Calls,
    /// Decisions that this process has sent and has no answer to yet, with when.
    running: BTreeMap<String, (Item, Millis)>,
    /// The latest that have ended, newest first.
    decided: VecDeque<Decided>,
    /// Why the list may lack something.
    blind_spots: Vec<String>,
    revision: u64,
    view: OnceLock<View>,
}

#[derive(Debug)]
struct View {
    items: Vec<Item>,
    first_of_session: HashMap<Key, usize>,
}

impl Inbox {
    /// What waits: first what expires, soonest first, then the newest, and unconfirmed gates last.
    pub fn items(&self) -> &[Item] {
        &self.view().items
    }

    pub fn len(&self) -> usize {
        self.items().len()
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }

    pub fn waiting_on(&self, session: &str) -> Option<&Item> {
        self.view().first_of_session.get(session).map(|&index| &self.items()[index])
    }

    /// By its id, or for a gate by Lobster's own short id.
    pub fn find(&self, id: &str) -> Option<&Item> {
        let id = self.gate_id(id);
        self.items().iter().find(|item| item.id == id)
    }

    /// Turns Lobster's short id into creel's, and leaves any other as it is.
    pub fn gate_id<'a>(&'a self, id: &'a str) -> &'a str {
        self.gates.resolve(id)
    }

    /// All that is known of a token's gate, which may be nothing.
    pub fn item_for(&self, token: Token) -> Item {
        self.gates.item(token)
    }

    /// Whether there is evidence that this gate has been used.
    pub fn is_used(&self, id: &str) -> bool {
        self.gates.is_used(id)
    }

    /// Whether the state folder could be read and has no such checkpoint.
    pub fn is_missing(&self, token: Token) -> bool {
        self.listing().is_some_and(|listing| !listing.checkpoints.contains_key(&token))
    }

    /// How many gates may have been used elsewhere.
    pub fn unconfirmed(&self) -> usize {
        self.items().iter().filter(|item| !item.is_confirmed()).count()
    }

    /// Whether the state folder vouches for the list of gates, and every gate's session has been found.
    pub fn gates_accounted_for(&self) -> bool {
        self.gates.accounted_for()
    }

    pub fn running(&self) -> impl Iterator<Item = &(Item, Millis)> {
        self.running.values()
    }

    pub fn decided(&self) -> impl Iterator<Item = &Decided> {
        self.decided.iter()
    }

    /// Why the list may lack something, as sentences.
    pub fn blind_spots(&self) -> impl Iterator<Item = &str> {
        self.blind_spots.iter().map(String::as_str)
    }

    /// What the state folder adds to the list, or why it adds nothing.
    pub fn folder_notice(&self) -> Option<String> {
        self.gates.folder_notice(self.unconfirmed() > 0)
    }

    /// Rises with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn apply(&mut self, event: ApprovalEvent) {
        let id = match event {
            ApprovalEvent::Requested(kind, approval) => self.insert(Item::approval(kind, *approval)),
            ApprovalEvent::Asked(record) => self.insert(Item::questions(*record)),
            ApprovalEvent::Settled { id } => {
                self.edit().requests.remove(&id);
                id
            }
        };
        self.overtaken.as_mut().map(|overtaken| overtaken.insert(id));
    }

    /// Call before asking for the gateway's lists.
    pub fn begin_backfill(&mut self) {
        self.overtaken = Some(HashSet::new());
    }

    pub fn finish_backfill(&mut self, listed: Vec<Item>, blind_spots: Vec<String>) {
        let overtaken = self.edit().overtaken.take().unwrap_or_default();
        self.requests.retain(|id, _| overtaken.contains(id));
        let listed = listed.into_iter().filter(|item| !overtaken.contains(&item.id));
        self.requests.extend(listed.map(|item| (item.id.clone(), item)));
        self.blind_spots = blind_spots;
    }

    pub fn next_expiry(&self) -> Option<Millis> {
        self.requests.values().filter_map(|item| item.expires_at).min()
    }

    pub fn expire(&mut self, now: Millis) {
        self.edit().requests.retain(|_, item| item.expires_at.is_none_or(|at| at > now));
    }

    /// A `lobster` call or result, live or from a transcript.
    pub fn saw_tool(&mut self, session: &str, tool: &ToolUse, at: Millis) {
        for (id, trace) in self.calls.learn(session, tool, at) {
            self.edit().gates.learn(id, trace);
        }
    }

    /// A note in a transcript, which another creel may have left there.
    pub fn saw_note(&mut self, session: &str, text: &str, at: Millis) {
        if let Some(note) = Note::parse(text) {
            self.settle(&note.settled, note.next.map(|gate| (gate, at)), Some(session.into()));
        }
    }

    /// A gate has been used, and its run may have stopped at another.
    pub fn settle(&mut self, id: &str, next: Option<(Gate, Millis)>, session: Option<Key>) {
        self.edit().gates.learn(id.into(), Trace::with(Standing::Used));
        if let Some((gate, at)) = next {
            let origin = Origin { session, ..Origin::default() };
            self.gates.learn(gate.token.id(), Trace { after: Some(id.into()), ..Trace::raised(gate, origin, at) });
        }
    }

    /// Hides a gate, until the state folder shows it to be pending.
    pub fn dismiss(&mut self, id: &str) {
        self.edit().gates.learn(id.into(), Trace::with(Standing::Dismissed));
    }

    /// The state folder as it is now, or why it cannot be read.
    pub fn saw_folder(&mut self, listing: Result<Listing, String>) {
        self.edit().gates.saw_folder(listing);
    }

    pub fn listing(&self) -> Option<&Listing> {
        self.gates.listing()
    }

    /// Takes in what this or another process has saved.
    pub fn restore(&mut self, traces: Vec<(String, Trace)>, calls: Vec<(String, Call)>) {
        self.calls.restore(calls);
        self.edit().gates.restore(traces);
    }

    /// For each gate with a resume of unknown outcome, who sent it.
    pub fn set_unanswered(&mut self, senders: HashMap<String, String>) {
        self.edit().gates.unanswered = senders;
    }

    /// What has been learnt of gates since the last call, to be saved.
    pub fn take_unsaved(&mut self) -> Vec<(String, Trace)> {
        self.gates.take_unsaved()
    }

    /// The calls that have begun since the last time, and as `None` those that have ended, to be saved.
    pub fn take_unsaved_calls(&mut self) -> Vec<(String, Option<Call>)> {
        self.calls.take_unsaved()
    }

    /// Takes an item off the list while its decision is on its way. False if one is already.
    pub fn start(&mut self, item: &Item, now: Millis) -> bool {
        let free = !self.running.contains_key(&item.id);
        self.edit().running.entry(item.id.clone()).or_insert_with(|| (item.clone(), now));
        free
    }

    pub fn finish(&mut self, decided: Decided) {
        self.edit().running.remove(&decided.item.id);
        self.decided.retain(|earlier| earlier.item.id != decided.item.id);
        self.decided.push_front(decided);
        self.decided.truncate(DECIDED_KEPT);
    }

    pub fn agent_was_told(&mut self, id: &str) {
        self.edit().decided.iter_mut().filter(|it| it.item.id == id).for_each(|it| it.word_for_agent = None);
    }

    fn insert(&mut self, item: Item) -> String {
        let id = item.id.clone();
        self.edit().requests.insert(id.clone(), item);
        id
    }

    fn edit(&mut self) -> &mut Self {
        self.revision += 1;
        self.view.take();
        self
    }

    fn view(&self) -> &View {
        self.view.get_or_init(|| {
            let mut items: Vec<Item> = self.requests.values().cloned().chain(self.gates.items()).collect();
            items.retain(|item| !self.running.contains_key(&item.id));
            let rank =
                |item: &Item| (!item.is_confirmed(), item.expires_at.unwrap_or(Millis::MAX), Reverse(item.raised_at));
            items.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.id.cmp(&b.id)));
            let sessions =
                items.iter().enumerate().rev().filter_map(|(index, item)| Some((item.session.clone()?, index)));
            View { first_of_session: sessions.collect(), items }
        })
    }
}
