//! All that the simulated gateway knows, and what it has scheduled. Synchronous: time passes only when told to.

mod approval;
mod automation;
mod chatter;
mod clients;
mod events;
mod family;
mod lobster;
mod question;
mod run;
mod session;
mod stop;
mod swarm;
mod tools;
mod workflow;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Index, IndexMut};
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, iter};

use itertools::Itertools;
use serde_json::Value;
use tokio::sync::Notify;

pub use approval::{Approval, ApprovalKind};
pub use automation::{Job, Schedule};
pub use chatter::Chatter;
pub use clients::{Asker, Client, ClientId, Scope};
pub use lobster::{LOBSTER_STATE, Resume};
pub use question::Question;
pub use run::Input;
pub use session::{Body, Entry, Goal, GoalStatus, Session, Status, ToolCall};
pub use stop::Stopping;

use super::load::Traffic;
use super::{Dialect, Fault, Options};

/// Milliseconds: since the Unix epoch for a moment.
pub type Millis = i64;

pub const MINUTE: Millis = 60_000;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

/// A session's place in the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(usize);

type Happening = Box<dyn FnOnce(&mut World) + Send>;

pub struct File {
    pub text: String,
    pub updated_at: Millis,
}

pub struct World {
    pub now: Millis,
    /// How far the clock has been moved ahead by hand.
    pub skipped: Millis,
    pub rescheduled: Arc<Notify>,
    agenda: BTreeMap<(Millis, u64), Happening>,
    serial: u64,
    pace: u32,
    pub rng: fastrand::Rng,

    pub dialect: Dialect,
    pub dir: PathBuf,
    pub up: bool,
    pub boot_id: String,
    booted_at: Millis,
    pub clients: BTreeMap<ClientId, Client>,
    pub paired: BTreeSet<String>,
    pub pairs_silently: bool,
    pub faults: HashMap<String, Fault>,
    pub requests: BTreeMap<String, usize>,
    pub traffic: Traffic,

    /// Deleted sessions stay here, for their usage.
    sessions: Vec<Session>,
    by_key: HashMap<String, Id>,
    by_recency: BTreeSet<Reverse<(Millis, Id)>>,
    pub approvals: Vec<Approval>,
    pub questions: Vec<Question>,
    pub jobs: Vec<Job>,
    /// Workspace files, by agent and path.
    pub files: BTreeMap<(String, String), File>,
    /// What was answered to each idempotency key and goal operation.
    pub receipts: HashMap<String, Value>,
    pub billed: BTreeMap<String, u64>,
}

impl World {
    pub fn new(options: Options, dir: PathBuf) -> io::Result<Self> {
        let now = options.epoch.as_millisecond();
        lobster::furnish(&dir)?;
        let mut world = Self {
            now,
            skipped: 0,
            rescheduled: Arc::default(),
            agenda: BTreeMap::new(),
            serial: 0,
            pace: options.pace.max(1),
            rng: fastrand::Rng::with_seed(options.seed),
            dialect: options.dialect,
            dir,
            up: false,
            boot_id: String::new(),
            booted_at: now,
            clients: BTreeMap::new(),
            paired: BTreeSet::new(),
            pairs_silently: true,
            faults: HashMap::new(),
            requests: BTreeMap::new(),
            traffic: Traffic::default(),
            sessions: Vec::new(),
            by_key: HashMap::new(),
            by_recency: BTreeSet::new(),
            approvals: Vec::new(),
            questions: Vec::new(),
            jobs: Vec::new(),
            files: BTreeMap::new(),
            receipts: HashMap::new(),
            billed: BTreeMap::new(),
        };
        world.boot();
        Ok(world)
    }

    fn boot(&mut self) {
        (self.up, self.booted_at, self.boot_id) = (true, self.now, self.uuid());
    }

    pub fn uptime(&self) -> Millis {
        self.now - self.booted_at
    }

    pub fn after(&mut self, delay: Millis, happening: impl FnOnce(&mut Self) + Send + 'static) {
        let slot = (self.now + delay, self.serial());
        if self.next_due().is_none_or(|due| slot.0 < due) {
            self.rescheduled.notify_one();
        }
        self.agenda.insert(slot, Box::new(happening));
    }

    /// How long so many of a script's seconds take.
    pub fn paced(&self, seconds: f64) -> Millis {
        (seconds * 1000.0 / f64::from(self.pace)).ceil() as Millis
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.agenda.first_key_value().map(|((due, _), _)| *due)
    }

    pub fn advance_to(&mut self, moment: Millis) {
        while let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 <= moment) {
            let ((due, _), happening) = next.remove_entry();
            self.now = due;
            happening(self);
        }
        self.now = moment;
    }

    pub fn skip(&mut self, by: Millis) {
        self.skipped += by;
        self.advance_to(self.now + by);
        self.rescheduled.notify_one();
    }

    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn uuid(&mut self) -> String {
        uuid::Builder::from_random_bytes(self.rng.u128(..).to_le_bytes()).into_uuid().to_string()
    }

    fn hex(&mut self, digits: usize) -> String {
        iter::repeat_with(|| self.rng.digit(16)).take(digits).collect()
    }

    pub fn count_request(&mut self, method: &str) {
        *self.requests.entry(method.into()).or_default() += 1;
    }

    pub fn find(&self, key: &str) -> Option<Id> {
        self.by_key.get(key).copied()
    }

    /// Also finds a deleted session, which answers only to `agent:<agent>:<session id>`.
    pub fn find_even_deleted(&self, key: &str) -> Option<Id> {
        let session_id = key.rsplit(':').next()?;
        self.find(key).or_else(|| self.sessions.iter().position(|session| session.session_id == session_id).map(Id))
    }

    /// Every session, the last to change first.
    pub fn newest_first(&self) -> impl ExactSizeIterator<Item = Id> {
        self.by_recency.iter().map(|Reverse((_, id))| *id)
    }

    /// The session with this key, made if need be.
    pub fn open(&mut self, key: &str) -> Id {
        self.find(key).unwrap_or_else(|| {
            let (id, session_id) = (Id(self.sessions.len()), self.uuid());
            self.sessions.push(Session::new(key.into(), session_id, self.now));
            self.by_key.insert(key.into(), id);
            self.touch(id);
            id
        })
    }

    /// As an operator does it, which files the session under another, by default the main one, without making it a child.
    pub fn create(&mut self, key: &str, label: Option<String>, under: Option<String>) -> Id {
        let id = self.open(key);
        let under = under.unwrap_or_else(|| "agent:main:main".into());
        (self[id].label, self[id].filed_under) = (label, (under != key).then_some(under));
        self.changed(id, "create");
        id
    }

    pub fn delete(&mut self, id: Id) {
        self.by_key.remove(&self.sessions[id.0].key);
        self.by_recency.remove(&Reverse((self[id].updated_at, id)));
        if let Some(parent) = self.parent(id) {
            self[parent].children.retain(|&child| child != id);
        }
        self.deleted(id);
    }

    fn touch(&mut self, id: Id) {
        self.by_recency.remove(&Reverse((self[id].updated_at, id)));
        self[id].updated_at = self.now;
        self.by_recency.insert(Reverse((self.now, id)));
    }

    pub fn live(&self) -> Vec<String> {
        let streaming = |session: &&Session| session.run.as_ref().is_some_and(|run| run.streaming);
        self.sessions.iter().filter(streaming).map(|session| session.name().to_owned()).sorted().collect()
    }
}

impl Index<Id> for World {
    type Output = Session;

    fn index(&self, id: Id) -> &Session {
        &self.sessions[id.0]
    }
}

impl IndexMut<Id> for World {
    fn index_mut(&mut self, id: Id) -> &mut Session {
        &mut self.sessions[id.0]
    }
}
