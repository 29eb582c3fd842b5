//! The file that is pinned to a session, kept fresh while the session is on screen.

use std::collections::HashMap;

use super::document::Document;
use crate::control::workspace::{self, Location};
use crate::gateway::CallError;
use crate::look::{self, Role};
use crate::protocol::Millis;
use crate::protocol::workspace::File;
use crate::text;
use crate::tui::action::Action;
use crate::tui::context::{Context, SessionRef};
use crate::tui::widget::Section;

const SHOWN_LINES: usize = 40;

#[derive(Default)]
pub struct Pins {
    pins: HashMap<SessionRef, Pin>,
    /// What the last read was for.
    read_for: Option<(SessionRef, Signs)>,
    is_reading: bool,
}

/// The gateway does not say when a file changes. It is read again when its session shows a sign of having worked.
#[derive(PartialEq)]
struct Signs {
    connected: bool,
    last_entry: u64,
    last_update_in_tree: Option<Millis>,
}

struct Pin {
    location: Location,
    document: Option<Document>,
    problem: Option<String>,
}

impl Pins {
    pub(super) fn location(&self, session: &SessionRef) -> Option<&Location> {
        self.pins.get(session).map(|pin| &pin.location)
    }

    fn store(&mut self, session: SessionRef, location: Location, read: Result<File, CallError>) {
        let before = self.pins.remove(&session).filter(|pin| pin.location == location).and_then(|pin| pin.document);
        let (document, problem) = match read {
            Ok(file) => (before.filter(|it| it.file == file).or_else(|| Some(Document::new(file))), None),
            Err(error) => (before, Some(error.to_string())),
        };
        self.pins.insert(session, Pin { location, document, problem });
    }
}

/// Pins a file, or unpins it if it is the one that is pinned.
pub(super) fn toggle(cx: &mut Context, session: &SessionRef, location: Location) {
    let unpin = cx.pins.pins.remove(session).is_some_and(|pin| pin.location == location);
    workspace::pin(cx.link(session), &session.key, (!unpin).then_some(&location));
    let (verb, side) = if unpin { ("Unpinned", "from") } else { ("Pinned", "to") };
    cx.say(Role::Success, format!("{verb} {} {side} {}.", location.path, cx.name_of(session)));
    if !unpin {
        cx.pins.pins.insert(session.clone(), Pin { location, document: None, problem: None });
    }
    cx.pins.read_for = None;
}

/// Call it on each update in which the session is on screen.
pub fn watch_pin(cx: &mut Context, session: &SessionRef) {
    let link = cx.link(session).clone();
    let signs = {
        let tree = &link.fleet().tree;
        let last_entry = tree.get(&session.key).and_then(|it| it.digest.as_ref()).map_or(0, |digest| digest.cursor.seq);
        let last_update_in_tree =
            tree.id(&session.key).and_then(|id| tree.subtree(id).map(|id| tree[id].row.updated_at).max());
        Signs { connected: link.hello().is_some(), last_entry, last_update_in_tree }
    };
    let wanted = Some((session.clone(), signs));
    if cx.pins.is_reading || cx.pins.read_for == wanted {
        return;
    }
    (cx.pins.is_reading, cx.pins.read_for) = (true, wanted);
    let (session, key, known) = (session.clone(), session.key.clone(), cx.pins.location(session).cloned());
    let reading = async move {
        let location = workspace::pinned(&link, &key).await.unwrap_or(known)?;
        Some((workspace::read(&link, &location).await, location))
    };
    cx.then(reading, |found, cx| {
        cx.pins.is_reading = false;
        match found {
            // The pin was changed meanwhile.
            _ if cx.pins.read_for.is_none() => {}
            Some((read, location)) => cx.pins.store(session, location, read),
            None => _ = cx.pins.pins.remove(&session),
        }
    });
}

pub fn pinned_section(cx: &Context, session: &SessionRef, width: u16) -> Option<Section> {
    let (theme, Pin { location, document, problem }) = (&cx.theme, cx.pins.pins.get(session)?);
    let mut title = location.path.clone();
    let problem =
        problem.iter().map(|problem| theme.span(Role::Danger, format!("Could not read it just now: {problem}")));
    let mut lines: Vec<_> = problem.flat_map(|problem| look::wrap(problem.into(), width)).collect();
    if let Some(document) = document {
        title += &format!(" · {}", text::ago(cx.surveys[session.gateway].now - document.file.updated_at_ms));
        let all = document.lines(width, theme);
        lines.extend(all.iter().take(SHOWN_LINES).cloned());
        if all.len() > SHOWN_LINES {
            let more = text::plural(all.len() - SHOWN_LINES, "more line", "more lines");
            lines.push(
                theme.span(Role::Muted, format!("… {more}; {} shows it all", cx.keymap.key(Action::Files))).into(),
            );
        }
    }
    Some(Section { title, lines })
}
