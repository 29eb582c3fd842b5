//! A very large, very busy gateway, for benchmarks.

use tokio::time::Instant;

use super::world::{Chatter, Id, Millis, World};
use super::{Demo, scripts};

/// Every so many live sessions share a parent, so that most events carry an ancestor as real ones do.
const FAMILY: usize = 10;
/// The sessions take turns to send so many events: two rows, a message, a delta or a swarm note, and a command.
const ROUND: u64 = 5;
const BURST_EVERY: Millis = 2;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// All of them, the live ones included.
    pub sessions: usize,
    /// These are labelled from `load-0`.
    pub live: usize,
}

/// A `session.tool` event in which the session starts the command `job <number>`. It is the last of a round.
#[derive(Clone, Debug)]
pub struct LoadEvent {
    /// Counted from 1.
    pub number: u64,
    pub session_key: String,
    pub sent: Instant,
}

#[derive(Default)]
pub struct Traffic {
    sessions: Vec<Id>,
    /// Tells the bursts of an earlier rate to stop.
    generation: u64,
    /// Events that were due, and those of them whose session was still running.
    due: u64,
    sent: u64,
    last: Option<LoadEvent>,
}

impl Demo {
    /// Creates the sessions. They are silent until [`Self::set_event_rate`].
    pub fn load(&self, load: Load) {
        self.fill(load.sessions.saturating_sub(load.live));
        let mut world = self.shared.world();
        for n in 0..load.live {
            let parent = (n % FAMILY > 0).then(|| world.traffic.sessions[n - n % FAMILY]);
            let label = format!("load-{n}");
            let session = world.add_busy(label.clone(), parent);
            world[session].script = Some(scripts::child("hang", &label, None).script);
            world.traffic.sessions.push(session);
        }
    }

    /// Has the load's live sessions send so many events a second between them. Zero stops them.
    pub fn set_event_rate(&self, per_second: u32) {
        let mut world = self.shared.world();
        world.traffic.generation += 1;
        if per_second > 0 && !world.traffic.sessions.is_empty() {
            let generation = world.traffic.generation;
            burst(&mut world, generation, per_second.into(), 0);
        }
    }

    /// Of every kind. A session that has been killed sends no more.
    pub fn load_events_sent(&self) -> u64 {
        self.shared.world().traffic.sent
    }

    pub fn last_load_event(&self) -> Option<LoadEvent> {
        self.shared.world().traffic.last.clone()
    }
}

fn burst(world: &mut World, generation: u64, per_second: i64, elapsed: Millis) {
    if world.traffic.generation != generation {
        return;
    }
    for _ in elapsed * per_second / 1000..(elapsed + BURST_EVERY) * per_second / 1000 {
        send_next(world);
    }
    world.after(BURST_EVERY, move |world| burst(world, generation, per_second, elapsed + BURST_EVERY));
}

fn send_next(world: &mut World) {
    let (round, place) = (world.traffic.due / ROUND, world.traffic.due % ROUND);
    let (sessions, number) = (world.traffic.sessions.len() as u64, round + 1);
    let session = world.traffic.sessions[(round % sessions) as usize];
    world.traffic.due += 1;
    if world[session].run.is_none() {
        return;
    }
    let chatter = match place {
        0 | 2 => Chatter::Row,
        1 => Chatter::Message,
        3 if round % 4 == 0 => Chatter::SwarmNote,
        3 => Chatter::Delta,
        _ => {
            let session_key = world[session].key.clone();
            world.traffic.last = Some(LoadEvent { number, session_key, sent: Instant::now() });
            Chatter::Command(format!("job {number}"))
        }
    };
    world.traffic.sent += 1;
    world.chatter(session, chatter);
}
