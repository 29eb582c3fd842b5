//! Asking before acting.

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::{Field, Pane, Scroll};
use crate::look::Role;
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::view::{Hint, Layer, View, plain_key};

/// `n` says no in every dialog that `y` confirms.
pub fn is_no(event: &Event) -> bool {
    plain_key(event) == Some(KeyCode::Char('n'))
}

/// An optional reason for History, reached with Tab.
#[derive(Default)]
pub struct Reason {
    field: Field,
    pub typing: bool,
}

impl Reason {
    pub fn text(&self) -> Option<String> {
        Some(self.field.text().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn input(&mut self, event: &Event) -> bool {
        match plain_key(event) {
            Some(KeyCode::Tab) => self.typing = !self.typing,
            Some(KeyCode::Enter | KeyCode::Esc) if self.typing => self.typing = false,
            _ => return self.typing && self.field.input(event),
        }
        true
    }

    pub fn draw(&mut self, row: Rect, buffer: &mut Buffer, cx: &Context) {
        if self.typing || self.text().is_some() {
            self.field.draw("Reason: ", self.typing, row, buffer, &cx.theme);
        } else {
            cx.theme.span(Role::Faint, "tab adds a reason").render(row, buffer);
        }
    }

    /// The footer of a dialog whose `y` is called `verb`.
    pub fn hints(&self, verb: &'static str) -> Vec<Hint> {
        if self.typing {
            return vec![Hint::Key("enter", "done")];
        }
        vec![Hint::As(Action::Confirm, verb), Hint::As(Action::Back, "cancel"), Hint::Key("tab", "reason")]
    }
}

type OnYes = Box<dyn FnOnce(Option<String>, &mut Context)>;

/// A question, some lines about it, and what `y` does.
pub struct Confirm {
    title: String,
    verb: &'static str,
    lines: Vec<Line<'static>>,
    reason: Option<Reason>,
    scroll: Scroll,
    on_yes: Option<OnYes>,
}

impl Confirm {
    /// `on_yes` gets the reason, where one is asked for and given.
    pub fn new(
        title: impl Into<String>,
        verb: &'static str,
        lines: Vec<Line<'static>>,
        on_yes: impl FnOnce(Option<String>, &mut Context) + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            verb,
            lines,
            reason: None,
            scroll: Scroll::default(),
            on_yes: Some(Box::new(on_yes)),
        }
    }

    pub fn with_reason(self) -> Self {
        Self { reason: Some(Reason::default()), ..self }
    }
}

impl View for Confirm {
    fn layer(&self) -> Layer {
        Layer::Dialog
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let pane = Pane::new(&self.title).role(Role::Attention);
        let below = if self.reason.is_some() { 2 } else { 0 };
        let mut rest = pane.dialog(self.lines.clone(), below, &mut self.scroll, area, buffer, &cx.theme);
        if let Some(reason) = &mut self.reason {
            reason.draw(super::take_bottom(&mut rest, 1), buffer, cx);
        }
    }

    fn input(&mut self, event: &Event, cx: &mut Context) -> bool {
        self.reason.as_mut().is_some_and(|reason| reason.input(event)) || is_no(event).then(|| cx.close()).is_some()
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        let Some(on_yes) = self.on_yes.take_if(|_| action == Action::Confirm) else { return self.scroll.act(action) };
        cx.close();
        on_yes(self.reason.as_ref().and_then(Reason::text), cx);
        true
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        let plain = || vec![Hint::As(Action::Confirm, self.verb), Hint::As(Action::Back, "cancel")];
        self.reason.as_ref().map_or_else(plain, |reason| reason.hints(self.verb))
    }
}
