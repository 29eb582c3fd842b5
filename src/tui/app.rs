//! The panel's state: four tabs, whatever is open over them, and where each key goes.

use std::time::Duration;

use crossterm::event::{Event, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::action::{Action, Handler};
use super::attention::Attention;
use super::chrome::Chrome;
use super::context::{Callback, Context, Effect, Remote, Setup};
use super::terminal::Signal;
use super::view::{Layer, View};
use super::{approvals, automations, history, offline, recap, sessions, widget};
use crate::fleet::Survey;
use crate::look::{Abilities, Role};

const WHEEL_LINES: usize = 3;

pub struct App {
    cx: Context,
    tabs: [Box<dyn View>; 4],
    tab: usize,
    /// Pages and dialogs over the tab, the one in front last.
    stack: Vec<Box<dyn View>>,
    chrome: Chrome,
    attention: Attention,
    abilities: Abilities,
    callbacks: mpsc::UnboundedReceiver<Callback>,
    running: bool,
}

impl App {
    pub fn new(setup: Setup) -> Self {
        let (sender, callbacks) = mpsc::unbounded_channel();
        let abilities = setup.abilities;
        let cx = Context::new(setup, Remote(sender));
        recap::load(&cx);
        Self {
            tabs: [
                Box::new(sessions::Sessions::default()),
                Box::new(approvals::Approvals::default()),
                Box::new(automations::Automations::default()),
                Box::new(history::History::default()),
            ],
            tab: 0,
            stack: vec![],
            chrome: Chrome::default(),
            attention: Attention::start(&cx),
            abilities,
            callbacks,
            running: true,
            cx,
        }
    }

    pub fn is_running(&self) -> bool {
        self.running
    }

    pub fn quit(&mut self) {
        self.running = false;
    }

    pub fn leave(&self) {
        recap::save(&self.cx);
    }

    /// Takes in what the gateways have said, and the passing of time.
    pub fn refresh(&mut self) {
        let cx = &mut self.cx;
        for (link, survey) in cx.links.iter().zip(&mut cx.surveys) {
            let now = if link.hello().is_some() || survey.now == 0 { link.now() } else { survey.now };
            *survey = Survey::of(&link.fleet(), now);
        }
        cx.generation += 1;
        cx.notices.retain(|notice| notice.until.is_none_or(|until| until > Instant::now()));
        recap::refresh(cx);
        self.attention.refresh(cx);
    }

    /// How soon the screen can change with no event at all.
    pub fn next_tick(&self) -> Duration {
        let counts_seconds = |link: &crate::control::Link| {
            let fleet = link.fleet();
            fleet.tree.active().len() > 0 || !fleet.inbox.is_empty() || fleet.inbox.running().next().is_some()
        };
        let is_ticking = self.cx.links.iter().any(counts_seconds) || !self.cx.notices.is_empty();
        Duration::from_secs(if is_ticking { 1 } else { 15 })
    }

    /// Waits for a background task, and applies its result with any others that are ready.
    pub async fn finish_task(&mut self) {
        let mut callbacks = vec![];
        self.callbacks.recv_many(&mut callbacks, 256).await;
        for callback in callbacks {
            callback(&mut self.cx);
            self.apply_effects(None);
        }
    }

    /// Lets each open view take in its results.
    pub fn update(&mut self) {
        self.tabs[self.tab].update(&mut self.cx);
        self.apply_effects(None);
        for place in (0..self.stack.len()).rev() {
            if let Some(view) = self.stack.get_mut(place) {
                view.update(&mut self.cx);
                self.apply_effects(Some(place));
            }
        }
    }

    pub fn take_signals(&mut self) -> Vec<Signal> {
        std::mem::take(&mut self.cx.signals)
    }

    pub fn handle(&mut self, event: &Event) {
        if !self.running || event.is_key_release() {
            return;
        }
        if !self.with_front(|view, cx| view.input(event, cx)) {
            match event {
                Event::Key(key) => self.cx.keymap.action(*key).into_iter().for_each(|action| self.act(action)),
                Event::Mouse(mouse) => match mouse.kind {
                    MouseEventKind::ScrollUp => (0..WHEEL_LINES).for_each(|_| self.act(Action::Up)),
                    MouseEventKind::ScrollDown => (0..WHEEL_LINES).for_each(|_| self.act(Action::Down)),
                    MouseEventKind::Down(_) => {
                        self.chrome
                            .tab_at(Position::new(mouse.column, mouse.row))
                            .into_iter()
                            .for_each(|it| self.act(it));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        // The next key may be waiting already, and must meet the state that this one left.
        self.update();
    }

    fn act(&mut self, action: Action) {
        if !self.cx.allows(action) {
            return self.cx.say(Role::Attention, "This panel is read-only. Start it without --read-only to act.");
        }
        if self.with_front(|view, cx| view.act(action, cx)) {
            return;
        }
        let front = self.stack.last().unwrap_or(&self.tabs[self.tab]);
        let session = front.session();
        match (front.layer(), action) {
            (_, Action::Back) if self.stack.is_empty() => {
                self.cx.notices.clear();
                return recap::dismiss(&mut self.cx);
            }
            (_, Action::Back) => return drop(self.stack.pop()),
            (Layer::Popup, _) => {
                self.stack.pop();
                return self.act(action);
            }
            (Layer::Page, _) | (Layer::Dialog, Action::Quit | Action::Suspend) => {}
            (Layer::Dialog, _) => return,
        }
        match (action.spec().handler, session) {
            (Handler::View, _) => {}
            (Handler::Tab(tab), _) => self.show_tab(tab),
            (Handler::Anywhere(run), _) => run(&mut self.cx),
            (Handler::Near(run), session) => run(&mut self.cx, session),
            (Handler::Session(run), Some(session)) => run(&mut self.cx, session),
            (Handler::Session(_), None) => self.cx.say(Role::Muted, "Select a session first."),
        }
        self.apply_effects(None);
    }

    fn show_tab(&mut self, tab: usize) {
        self.tab = tab;
        self.stack.clear();
    }

    fn with_front(&mut self, run: impl FnOnce(&mut dyn View, &mut Context) -> bool) -> bool {
        let place = self.stack.len().checked_sub(1);
        let handled = run(self.stack.last_mut().unwrap_or(&mut self.tabs[self.tab]).as_mut(), &mut self.cx);
        self.apply_effects(place);
        handled
    }

    /// `asker` is the place in the stack of the view that asked for them.
    fn apply_effects(&mut self, mut asker: Option<usize>) {
        for effect in std::mem::take(&mut self.cx.effects) {
            match effect {
                Effect::Open(view) => self.stack.push(view),
                Effect::Close => drop(asker.take().filter(|&at| at < self.stack.len()).map(|at| self.stack.remove(at))),
                Effect::Act(action) => self.act(action),
                Effect::Reveal(session) => {
                    self.show_tab(0);
                    self.tabs[0].reveal(&session);
                }
                Effect::Quit => self.quit(),
            }
        }
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        let cx = &self.cx;
        buffer.set_style(buffer.area, cx.theme.base());
        let hints = self.stack.last().unwrap_or(&self.tabs[self.tab]).hints(cx);
        let body = self.chrome.draw(self.tab, &hints, buffer, cx);
        let page = self.stack.iter().rposition(|view| view.layer() == Layer::Page);
        match page {
            Some(page) => self.stack[page].draw(body, buffer, cx),
            None if self.tab == 0 && offline::draw(body, buffer, cx) => {}
            None => self.tabs[self.tab].draw(body, buffer, cx),
        }
        offline::fade_if_stale(body, buffer, cx);
        for view in &mut self.stack[page.map_or(0, |page| page + 1)..] {
            if view.fades_page() {
                widget::fade(body, Role::Faint, buffer, &cx.theme);
            }
            view.draw(body, buffer, cx);
        }
        self.abilities.finish(buffer);
    }
}
