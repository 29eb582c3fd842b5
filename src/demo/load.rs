//! A very large, very busy gateway, for benchmarks.

use tokio::time::Instant;

use super::Demo;
use super::world::{Id, Millis, World};

/// Every so many live sessions share a parent, so that most events carry an ancestor as real ones do.
const FAMILY: usize = 10;
const BURST_EVERY: Millis = 2;

#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// All of them, the live ones included.
    pub sessions: usize,
    /// These are labelled from `load-0`.
    pub live: usize,
}

/// A `session.tool` event in which the session starts the command `job <number>`.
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
    last: Option<LoadEvent>,
}

impl Demo {
    /// Creates the sessions. They are silent until [`Self::set_event_rate`].
    pub fn load(&self, load: Load) {
        self.fill(load.sessions.saturating_sub(load.live));
        let mut world = self.shared.world();
        for n in 0..load.live {
            let parent = (n % FAMILY > 0).then(|| world.traffic.sessions[n - n % FAMILY]);
            let session = world.add_busy(format!("load-{n}"), parent);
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

    pub fn last_load_event(&self) -> Option<LoadEvent> {
        self.shared.world().traffic.last.clone()
    }
}

fn burst(world: &mut World, generation: u64, per_second: i64, elapsed: Millis) {
    if world.traffic.generation != generation {
        return;
    }
    for _ in elapsed * per_second / 1000..(elapsed + BURST_EVERY) * per_second / 1000 {
        let number = world.traffic.last.as_ref().map_or(1, |last| last.number + 1);
        let session = world.traffic.sessions[number as usize % world.traffic.sessions.len()];
        world.report_command(session, format!("job {number}"));
        world.traffic.last = Some(LoadEvent { number, session_key: world[session].key.clone(), sent: Instant::now() });
    }
    world.after(BURST_EVERY, move |world| burst(world, generation, per_second, elapsed + BURST_EVERY));
}
