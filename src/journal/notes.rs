//! Swarm notes, which the gateway never replays, and when creel was listening for them.

use rusqlite::params;

use super::{Journal, JournalError};
use crate::fleet::swarm::{NOTE_LIMIT, Note};
use crate::protocol::Millis;
use crate::protocol::event::NoteKind;

impl Journal {
    pub fn keep_notes(&self, gateway: &str, notes: Vec<Note>) {
        let gateway = gateway.to_owned();
        self.post(move |db| {
            // Two creels hear the same note with the same time, and it is kept once.
            let mut insert = db.prepare_cached("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)")?;
            notes.iter().try_for_each(|Note { session, group, at, kind, text }| {
                let kind = if *kind == NoteKind::Phase { "phase" } else { "log" };
                insert.execute(params![gateway, group, session, at, kind, text]).map(drop)
            })
        });
    }

    /// The newest that a fleet can hold, in the order in which they were heard.
    pub async fn notes(&self, gateway: &str) -> Result<Vec<Note>, JournalError> {
        let gateway = gateway.to_owned();
        self.run(move |db| {
            let newest =
                "SELECT session, group_id, at, kind, text FROM notes WHERE gateway = ? ORDER BY rowid DESC LIMIT ?";
            let mut newest = db.prepare(newest)?;
            let notes = newest.query_map(params![gateway, NOTE_LIMIT as u32], |row| {
                let (session, group, at, kind, text): (_, _, _, String, _) = row.try_into()?;
                let kind = if kind == "phase" { NoteKind::Phase } else { NoteKind::Log };
                Ok(Note { session, group, at, kind, text })
            })?;
            let mut notes = notes.collect::<Result<Vec<_>, _>>()?;
            notes.reverse();
            Ok(notes)
        })
        .await
    }

    /// Records that every note between two moments of the gateway's clock was heard.
    pub fn keep_listened(&self, gateway: &str, from: Millis, to: Millis) {
        self.set_mark(gateway, &format!("listened:{from}"), Some(to.to_string()));
    }

    pub async fn listened(&self, gateway: &str) -> Result<Vec<(Millis, Millis)>, JournalError> {
        let gateway = gateway.to_owned();
        self.run(move |db| {
            let spans = "SELECT CAST(substr(name, 10) AS INTEGER), CAST(value AS INTEGER) FROM marks
                         WHERE gateway = ? AND name GLOB 'listened:*' ORDER BY name DESC LIMIT 1000";
            db.prepare(spans)?.query_map([gateway], |row| row.try_into())?.collect()
        })
        .await
    }
}
