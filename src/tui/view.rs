//! What every tab, page and dialog is.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::action::Action;
use super::context::{Context, SessionRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Fills the body. What it does not handle goes to the action's own handler.
    Page,
    /// Floats over a page and takes every key.
    Dialog,
    /// Floats over a page, and gives way to any action that it does not handle.
    Popup,
}

pub trait View {
    fn layer(&self) -> Layer {
        Layer::Page
    }

    /// A dialog stands out from the page under it, unless that page is what it is about.
    fn fades_page(&self) -> bool {
        self.layer() == Layer::Dialog
    }

    /// Runs before each frame in which the view is open: the place to take the results of tasks.
    fn update(&mut self, _cx: &mut Context) {}

    /// `area` is the whole body, and may be of any size from 0x0.
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context);

    /// Gets keys, pastes and clicks before the keymap does. True if it took the event.
    fn input(&mut self, _event: &Event, _cx: &mut Context) -> bool {
        false
    }

    /// True if it handled the action. An unhandled `Back` closes the view.
    fn act(&mut self, _action: Action, _cx: &mut Context) -> bool {
        false
    }

    /// What the footer offers now, most useful first. Those that do not fit are left out.
    fn hints(&self, cx: &Context) -> Vec<Hint>;

    /// The session that actions such as Stop apply to.
    fn session(&self) -> Option<SessionRef> {
        None
    }

    /// Moves to this session, if the view lists sessions.
    fn reveal(&mut self, _session: &SessionRef) {}
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    /// An action with its usual word.
    Action(Action),
    /// An action with a word that fits this view better.
    As(Action, &'static str),
    /// A fixed key of a text field, and its word.
    Key(&'static str, &'static str),
}

impl From<Action> for Hint {
    fn from(action: Action) -> Self {
        Self::Action(action)
    }
}

/// The key of an event, if it was pressed without Ctrl or Alt.
pub fn plain_key(event: &Event) -> Option<KeyCode> {
    let key = event.as_key_event()?;
    (!key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)).then_some(key.code)
}
