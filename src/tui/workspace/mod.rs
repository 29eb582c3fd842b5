//! Browsing an agent's workspace, read-only.

mod document;
mod pin;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::Widget;

pub use pin::{Pins, pinned_section, watch_pin};

use self::document::Document;
use super::action::Action;
use super::context::{Context, SessionRef, Task};
use super::view::{Hint, View};
use super::widget::{self, Cursor, Filter, Pane, Scroll, WIDE};
use crate::control::workspace::{self, Location};
use crate::fleet::transcript::safe;
use crate::gateway::CallError;
use crate::look::Role;
use crate::protocol::workspace::{File, Folder, FolderEntry};
use crate::text;

/// Opens at the session's pinned file, if it has one.
pub fn browse(cx: &mut Context, session: SessionRef) {
    let agent = cx.link(&session).fleet().tree.get(&session.key).and_then(|it| it.row.agent().map(String::from));
    let Some(agent) = agent else {
        return cx.say(Role::Attention, "The gateway has not said which agent this session belongs to.");
    };
    let pinned = cx.pins.location(&session).map(|it| it.path.clone());
    let mut browser = Browser {
        session,
        at: Location { agent, path: String::new() },
        folder: Fetch::Failed(String::new()),
        shown: Vec::new(),
        seek: None,
        cursor: Cursor::default(),
        filter: Filter::default(),
        preview: None,
        scroll: Scroll::default(),
        in_file: false,
    };
    browser.enter(parent(pinned.as_deref().unwrap_or_default()).to_owned(), pinned, cx);
    cx.open(browser);
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

enum Fetch<T, Raw = T> {
    Waiting(Task<Result<Raw, CallError>>),
    Ready(T),
    Failed(String),
}

impl<T, Raw> Fetch<T, Raw> {
    /// True at the moment that it arrives.
    fn poll(&mut self, make: impl FnOnce(Raw) -> T) -> bool {
        let Self::Waiting(task) = self else { return false };
        task.take()
            .map(|result| {
                *self = result.map_or_else(|error| Self::Failed(error.to_string()), |raw| Self::Ready(make(raw)))
            })
            .is_some()
    }

    /// The value, or else it draws why there is none.
    fn or_explain(&self, area: Rect, buffer: &mut Buffer, cx: &Context) -> Option<&T> {
        match self {
            Self::Ready(value) => return Some(value),
            Self::Waiting(_) => widget::empty("Reading…", "", area, buffer, &cx.theme),
            Self::Failed(problem) => widget::empty("It could not be read.", problem, area, buffer, &cx.theme),
        }
        None
    }
}

struct Browser {
    session: SessionRef,
    at: Location,
    folder: Fetch<Folder>,
    /// The entries that the filter lets through, the best match first.
    shown: Vec<FolderEntry>,
    /// The path to put the cursor on when the list is next made.
    seek: Option<String>,
    cursor: Cursor,
    filter: Filter,
    preview: Option<(String, Fetch<Document, File>)>,
    scroll: Scroll,
    in_file: bool,
}

impl Browser {
    fn selected(&self) -> Option<&FolderEntry> {
        self.shown.get(self.cursor.at)
    }

    fn file(&self) -> Option<Location> {
        self.selected()
            .filter(|it| !it.is_folder())
            .map(|it| Location { agent: self.at.agent.clone(), path: it.path.clone() })
    }

    fn enter(&mut self, path: String, seek: Option<String>, cx: &Context) {
        (self.at.path, self.seek) = (path, seek);
        let (link, at) = (cx.link(&self.session).clone(), self.at.clone());
        self.folder = Fetch::Waiting(cx.spawn(async move { workspace::list(&link, &at).await }));
        self.shown.clear();
        self.filter.clear();
    }

    fn narrow(&mut self) {
        let Fetch::Ready(folder) = &self.folder else { return };
        let kept = self.selected().map(|it| it.path.clone()).filter(|_| !self.filter.is_active());
        let seek = self.seek.take().or(kept);
        let mut scored: Vec<_> =
            folder.entries.iter().filter_map(|it| Some((self.filter.score([&*it.name])?, it))).collect();
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        self.shown = scored.into_iter().map(|(_, entry)| entry.clone()).collect();
        self.cursor.at = self.shown.iter().position(|it| Some(&it.path) == seek.as_ref()).unwrap_or(0);
    }

    fn draw_folder(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (theme, now) = (&cx.theme, cx.surveys[self.session.gateway].now);
        let title = format!("Workspace of {}{} /{}", self.at.agent, cx.on(self.session.gateway), self.at.path);
        let mut inner = Pane::new(&title).focused(!self.in_file).draw(area, buffer, theme);
        self.filter.draw(&mut inner, buffer, theme);
        let Some(folder) = self.folder.or_explain(inner, buffer, cx) else { return };
        if folder.entries.len() < folder.total_entries {
            let [listed, total] = [folder.entries.len(), folder.total_entries].map(|count| text::count(count as u64));
            theme
                .span(Role::Attention, format!("The first {listed} of {total}"))
                .render(widget::take_bottom(&mut inner, 1), buffer);
        }
        if self.shown.is_empty() {
            let headline = if self.filter.is_active() { "No name matches." } else { "This folder is empty." };
            widget::empty(headline, "Files that the agent writes appear here.", inner, buffer, theme);
        }
        let window = self.cursor.window(self.shown.len(), inner);
        for (index, spot) in window.clone().zip(inner.rows()) {
            let entry = &self.shown[index];
            let name = if entry.is_folder() {
                theme.span(Role::Accent, format!("{}/", entry.name))
            } else {
                theme.span(Role::Text, &entry.name)
            };
            let is_pinned = cx.pins.location(&self.session).is_some_and(|it| it.path == entry.path);
            let age = entry.updated_at_ms.map(|at| text::ago(now - at)).unwrap_or_default();
            let notes =
                vec![theme.span(Role::Accent, if is_pinned { "pinned  " } else { "" }), theme.span(Role::Muted, age)];
            widget::spread(name, notes, spot.width).render(spot, buffer);
            if index == self.cursor.at {
                buffer.set_style(spot, theme.style(Role::Selection));
            }
        }
        Pane::thumb(window, self.shown.len(), area, buffer, theme);
    }

    fn draw_file(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let theme = &cx.theme;
        let Some((path, fetch)) = &self.preview else {
            let advice = format!("{} pins a file to the session, beside its card.", cx.keymap.key(Action::Pin));
            return widget::empty(
                "Select a file to read it.",
                &advice,
                Pane::new("File").draw(area, buffer, theme),
                buffer,
                theme,
            );
        };
        let size =
            self.selected().and_then(|it| it.size).map(|size| text::plural(size, "byte", "bytes")).unwrap_or_default();
        let inner = Pane::new(path).focused(self.in_file).note(theme.span(Role::Muted, size)).draw(area, buffer, theme);
        if let Some(document) = fetch.or_explain(inner, buffer, cx) {
            let lines = document.lines(inner.width, theme);
            let window = self.scroll.window(lines.len(), inner);
            widget::lines(&lines[window.clone()], inner, buffer);
            Pane::thumb(window, lines.len(), area, buffer, theme);
        }
    }
}

impl View for Browser {
    fn update(&mut self, cx: &mut Context) {
        if self.folder.poll(|folder| folder) | self.filter.take_change() {
            self.narrow();
        }
        // One read at a time, so that holding a key down does not fetch every file on the way.
        if let Some((_, fetch)) = &mut self.preview {
            fetch.poll(Document::new);
            if matches!(fetch, Fetch::Waiting(_)) {
                return;
            }
        }
        let file = self.file();
        if self.preview.as_ref().map(|(path, _)| path) != file.as_ref().map(|it| &it.path) {
            let link = cx.link(&self.session).clone();
            self.preview = file.map(|at| {
                (at.path.clone(), Fetch::Waiting(cx.spawn(async move { workspace::read(&link, &at).await })))
            });
            self.scroll = Scroll::default();
            self.in_file &= self.preview.is_some();
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        if area.width >= WIDE {
            let [folder, file] = area.layout(&Layout::horizontal([Constraint::Length(44), Constraint::Fill(1)]));
            self.draw_folder(folder, buffer, cx);
            self.draw_file(file, buffer, cx);
        } else if self.in_file {
            self.draw_file(area, buffer, cx);
        } else {
            self.draw_folder(area, buffer, cx);
        }
    }

    fn input(&mut self, event: &Event, _: &mut Context) -> bool {
        self.filter.input(event)
            || (!self.in_file && self.cursor.click(event, self.shown.len()))
            || self.scroll.wheel(event)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match (action, self.file(), self.selected()) {
            (Action::Back | Action::Left | Action::NextPane, ..) if self.in_file => self.in_file = false,
            (Action::Open | Action::Right | Action::NextPane, Some(_), _) => self.in_file = true,
            (Action::Open | Action::Right, None, Some(folder)) => self.enter(folder.path.clone(), None, cx),
            (Action::Left, ..) if !self.at.path.is_empty() => {
                self.enter(parent(&self.at.path).to_owned(), Some(self.at.path.clone()), cx)
            }
            (Action::Files, _, selected) => self.enter(self.at.path.clone(), selected.map(|it| it.path.clone()), cx),
            (Action::Pin, Some(file), _) => pin::toggle(cx, &self.session, file),
            // A pinned file that has been deleted is in no list.
            (Action::Pin, None, _) => {
                cx.pins.location(&self.session).cloned().into_iter().for_each(|it| pin::toggle(cx, &self.session, it))
            }
            (Action::Copy, ..) => {
                if let Some((path, Fetch::Ready(document))) = &self.preview
                    && let Some(text) = document.file.text()
                {
                    cx.copy(safe(text));
                    cx.say(Role::Muted, format!("Sent {path} to the terminal's clipboard."));
                }
            }
            (Action::Open, ..) => {}
            _ if self.in_file => return self.scroll.act(action),
            _ => return self.filter.act(action) || self.cursor.act(action, self.shown.len()),
        }
        true
    }

    fn hints(&self, cx: &Context) -> Vec<Hint> {
        self.filter.hints().unwrap_or_else(|| {
            let (file, pinned) = (self.file(), cx.pins.location(&self.session));
            let is_pinned = pinned.is_some_and(|pinned| file.as_ref().is_none_or(|file| file == pinned));
            [
                Some(Action::Back.into()),
                (!self.in_file).then_some(Action::Open.into()),
                (is_pinned || file.is_some()).then_some(Hint::As(Action::Pin, if is_pinned { "unpin" } else { "pin" })),
                (!self.in_file && !self.at.path.is_empty()).then_some(Hint::As(Action::Left, "up")),
                (!self.in_file).then_some(Action::Filter.into()),
                file.map(|_| Action::Copy.into()),
                Some(Hint::As(Action::Files, "reload")),
                Some(Action::Help.into()),
                Some(Action::Quit.into()),
            ]
            .into_iter()
            .flatten()
            .collect()
        })
    }

    fn session(&self) -> Option<SessionRef> {
        Some(self.session.clone())
    }
}
