//! Moving what must outlive the process between the fleet and the journal.

use std::time::Duration;

use super::{Link, Mode, inbox};
use crate::fleet::swarm::{NOTE_LIMIT, Note};

const SAVE_EVERY: Duration = Duration::from_secs(2);

/// A journal that cannot be read says so itself, and everything is then read from the gateway.
pub(super) async fn restore(link: &Link) {
    if link.mode == Mode::Follow {
        let notes = link.journal.notes(&link.id).await.unwrap_or_default();
        let listened = link.journal.listened(&link.id).await.unwrap_or_default();
        link.update(|fleet| {
            if notes.len() == NOTE_LIMIT {
                fleet.swarms.forget_until(notes[0].at);
            }
            notes.into_iter().for_each(|note| fleet.swarms.restore(note));
            listened.into_iter().for_each(|(from, to)| fleet.swarms.listened(from, to));
        });
    }
    if link.mode != Mode::Rows {
        let filled = link.clone();
        link.journal.each_digest(&link.id, move |row, digest| filled.fleet().restore(row, digest)).await.ok();
    }
    // After the digests: another creel may save both meanwhile, and a cursor must never be ahead of its gates.
    inbox::restore(link).await;
    link.restored.send_replace(true);
    link.announce();
}

pub(super) async fn save_as_it_changes(link: &Link) {
    let mut changes = link.changes();
    while changes.changed().await.is_ok() {
        tokio::time::sleep(SAVE_EVERY).await;
        if link.fleet().has_unsaved() {
            save(link);
        }
    }
}

pub(super) fn save(link: &Link) {
    keep_listened(link);
    if link.mode == Mode::Rows || !*link.restored.borrow() {
        return inbox::save(link);
    }
    let digests = link.fleet().take_unsaved();
    // Gates go first: a cursor saved past an unsaved gate would lose it.
    inbox::save(link);
    link.journal.keep_digests(&link.id, digests);
}

pub(super) fn notes(link: &Link, notes: Vec<Note>) {
    if notes.is_empty() {
        return;
    }
    for note in &notes {
        link.taps.notes.send(note.clone()).ok();
    }
    link.journal.keep_notes(&link.id, notes);
    keep_listened(link);
}

fn keep_listened(link: &Link) {
    if link.mode == Mode::Follow && link.hello().is_some() {
        let (mut fleet, now) = (link.fleet(), link.now());
        let since = fleet.listening_since;
        fleet.swarms.listened(since, now);
        link.journal.keep_listened(&link.id, since, now);
    }
}
