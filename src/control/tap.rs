//! The live events of single sessions, and all swarm notes, for whoever shows them as they come.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, Sender};

use super::Link;
use crate::fleet::swarm::Note;
use crate::protocol::event::{ChatEvent, Event, ToolEvent};
use crate::protocol::message::Message;
use crate::protocol::session::Key;

#[derive(Clone, Debug)]
pub enum Activity {
    /// A new transcript entry. Some come without their content, which must then be read.
    Entry(Option<Box<Message>>),
    Chat(Box<ChatEvent>),
    Tool(Box<ToolEvent>),
    /// Its row changed, as when a message is queued for it.
    Changed,
    /// Events may have been missed.
    Missed,
}

pub(super) struct Taps {
    sessions: Mutex<HashMap<Key, Sender<Activity>>>,
    pub notes: Sender<Note>,
}

impl Default for Taps {
    fn default() -> Self {
        Self { sessions: Mutex::default(), notes: Sender::new(1024) }
    }
}

impl Taps {
    pub fn offer(&self, event: &Event) {
        match event {
            Event::Session(event) if event.message.is_some() || event.message_seq.is_some() => {
                self.send(event.session_key.as_ref(), || Activity::Entry(event.message.clone().map(Box::new)));
            }
            Event::Session(event) => self.send(event.session_key.as_ref(), || Activity::Changed),
            Event::Chat(chat) => self.send(Some(&chat.session_key), || Activity::Chat(chat.clone())),
            Event::Tool(tool) => self.send(Some(&tool.session_key), || Activity::Tool(tool.clone())),
            _ => {}
        }
    }

    pub fn missed(&self) {
        self.sessions.lock().retain(|_, tap| tap.send(Activity::Missed).is_ok());
    }

    fn send(&self, key: Option<&Key>, activity: impl FnOnce() -> Activity) {
        if let Some(tap) = key.and_then(|key| self.sessions.lock().get(key).cloned()) {
            tap.send(activity()).ok();
        }
    }
}

impl Link {
    pub fn tap(&self, session: Key) -> Receiver<Activity> {
        let mut taps = self.taps.sessions.lock();
        taps.retain(|_, tap| tap.receiver_count() > 0);
        taps.entry(session).or_insert_with(|| Sender::new(256)).subscribe()
    }
}
