//! The tab: a list of what waits, and the selected item in full.

use crossterm::event::{Event, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::rows::{self, Entry, Stage};
use super::sheet::SheetView;
use super::{Waiting, decide};
use crate::fleet::inbox::{Decided, Row, Sheet};
use crate::look::Role;
use crate::protocol::approval::Decision;
use crate::text;
use crate::tui::action::Action;
use crate::tui::context::{Context, SessionRef};
use crate::tui::view::{Hint, View};
use crate::tui::widget::{self, Cursor, Filter, Pane};

const ENTRY_HEIGHT: u16 = 2;

#[derive(Default)]
pub struct Approvals {
    entries: Vec<Entry>,
    /// The panel's generation and the inboxes' revisions that the entries are from.
    made_from: (u64, u64),
    cursor: Cursor,
    filter: Filter,
    detail: SheetView,
    /// What the detail shows, and whether that is with an outcome.
    shown: Option<(Waiting, bool)>,
    is_reading: bool,
    list_area: Rect,
    first_drawn: usize,
}

impl Approvals {
    fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.cursor.at)
    }

    /// The latest decision on the selected item, or on the gate before it, that its agent has not been told of.
    fn untold(&self, cx: &Context) -> Option<(usize, Decided)> {
        let entry @ Entry { waiting: Waiting { gateway, item, .. }, .. } = self.selected()?;
        let concerns = |it: &&Decided| it.item.id == item.id || entry.follows(&it.item.id);
        let decided = cx.links[*gateway].fleet().inbox.decided().find(concerns).cloned()?;
        decided.word_for_agent.is_some().then_some((*gateway, decided))
    }

    fn rebuild(&mut self, is_new_filter: bool, cx: &Context) {
        let was = self.selected().map(|entry| {
            (entry.waiting.gateway, entry.waiting.item.id.clone(), !matches!(entry.stage, Stage::Ended(_)))
        });
        let score = |Entry { waiting: Waiting { item, path, .. }, .. }: &Entry| {
            self.filter.score([
                path,
                &item.prompt,
                item.session.as_deref().unwrap_or_default(),
                item.kind.word(),
                &item.id,
            ])
        };
        let mut entries = rows::entries(cx);
        entries.retain(|entry| score(entry).is_some());
        let place =
            |gateway, id: &str| entries.iter().position(|it| it.waiting.gateway == gateway && it.waiting.item.id == id);
        let at = match was {
            _ if is_new_filter && self.filter.is_active() => (0..entries.len())
                .rev()
                .max_by_key(|&at| (matches!(entries[at].stage, Stage::Waits), score(&entries[at]))),
            // The cursor stays on its item, and goes on with its run to the next gate.
            Some((gateway, id, was_open)) => place(gateway, &id).map(|at| {
                let is_next = |entry: &Entry| matches!(entry.stage, Stage::Waits) && entry.follows(&id);
                entries.iter().position(is_next).filter(|_| was_open).unwrap_or(at)
            }),
            None => None,
        };
        self.cursor.at = at.unwrap_or(self.cursor.at).min(entries.len().saturating_sub(1));
        self.entries = entries;
    }

    fn show_selected(&mut self) {
        let Some(Entry { waiting, stage }) = self.entries.get(self.cursor.at) else { return self.is_reading = false };
        let has_ended = matches!(stage, Stage::Ended(_));
        if self.shown.as_ref().is_some_and(|shown| (&shown.0, shown.1) == (waiting, has_ended)) {
            return;
        }
        let mut rows = Vec::new();
        if let Stage::Ended(decided) = stage {
            let report = &decided.report;
            rows.extend([
                Row::Prompt(format!("Outcome: {}", report.outcome.words())),
                Row::Text { indent: 0, text: report.detail.clone() },
            ]);
            if !report.output.is_empty() {
                rows.extend([Row::Heading("Output".into()), Row::Text { indent: 0, text: report.output.clone() }]);
            }
            rows.push(Row::Heading("As it was shown".into()));
        }
        rows.extend(Sheet::of(&waiting.item).0);
        let facts = [("session", &waiting.path), ("id", &waiting.item.id)];
        rows.push(Row::Heading("From".into()));
        rows.extend(facts.map(|(name, value)| Row::Fact { indent: 0, name: name.into(), value: value.clone() }));
        match self.shown.replace((waiting.clone(), has_ended)) {
            Some((before, ended)) if before.item.id == waiting.item.id && ended == has_ended => {
                self.detail.replace(rows)
            }
            _ => self.detail = SheetView::new(rows),
        }
    }

    fn draw_list(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let theme = &cx.theme;
        let mut inner = Pane::new("Waiting on you").focused(!self.is_reading).draw(area, buffer, theme);
        self.filter.draw(&mut inner, buffer, theme);
        let caveats = caveats(cx);
        let lines: Vec<_> = caveats
            .iter()
            .flat_map(|it| widget::hanging(theme.span(Role::Waiting, "◇ "), theme.span(Role::Muted, it), inner.width))
            .collect();
        let room = (inner.height / 2).min(lines.len() as u16);
        widget::lines(&lines, widget::take_bottom(&mut inner, room), buffer);
        if self.entries.is_empty() {
            let (headline, advice) = match (self.filter.is_active(), caveats.is_empty()) {
                (true, _) => ("Nothing matches.", "Esc clears the filter.".into()),
                (_, false) => ("Nothing is known to wait.", "This list may be incomplete: see below.".into()),
                _ => (
                    "Nothing waits on you.",
                    format!(
                        "Lobster gates, commands that need approval and agents' questions appear here, and ring the bell. {} takes a resume token.",
                        cx.keymap.key(Action::Token)
                    ),
                ),
            };
            return widget::empty(headline, &advice, inner, buffer, theme);
        }
        let window = self.cursor.window(self.entries.len(), Rect { height: inner.height / ENTRY_HEIGHT, ..inner });
        (self.list_area, self.first_drawn) = (inner, window.start);
        for at in window.clone() {
            let spot = widget::take_top(&mut inner, ENTRY_HEIGHT);
            if at == self.cursor.at {
                buffer.set_style(spot, theme.style(Role::Selection));
            }
            widget::lines(&self.entries[at].lines(spot.width, cx), spot, buffer);
        }
        Pane::thumb(window, self.entries.len(), area, buffer, theme);
    }

    fn draw_detail(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(entry) = self.selected() else { return };
        let heading = format!("{}{}", entry.waiting.item.kind.title(), cx.on(entry.waiting.gateway));
        let pane = Pane::new(&heading).note(Line::from(entry.status(cx).2)).focused(self.is_reading);
        self.detail.draw(pane.draw(area, buffer, &cx.theme), area, buffer, &cx.theme);
    }
}

/// Takes a list's place from `area` and leaves its detail's: `percent` of the width where that is wide, and
/// otherwise up to `height` above the detail, or none while the detail is being read.
pub fn take_list(area: &mut Rect, percent: u16, height: usize, has_detail: bool, is_reading: bool) -> Rect {
    if !has_detail {
        std::mem::take(area)
    } else if area.width >= widget::WIDE {
        widget::take_left(area, area.width.min(180) * percent / 100)
    } else {
        widget::take_top(area, if is_reading { 0 } else { height.min(usize::from(area.height / 2)) as u16 })
    }
}

/// Why the list may not be the whole truth.
fn caveats(cx: &Context) -> Vec<String> {
    let of_link = |link: &crate::control::Link| {
        let mut caveats = match link.hello() {
            None => vec!["Not connected, so this may be out of date.".into()],
            Some(_) => crate::control::inbox::caveats(link),
        };
        caveats.extend(link.fleet().inbox.folder_notice());
        let name = if cx.links.len() > 1 { format!("{}: ", text::line(link.name())) } else { String::new() };
        caveats.into_iter().map(move |caveat| format!("{name}{caveat}"))
    };
    cx.links.iter().flat_map(of_link).collect()
}

impl View for Approvals {
    fn update(&mut self, cx: &mut Context) {
        let from = (cx.generation, cx.links.iter().map(|link| link.fleet().inbox.revision()).sum());
        let is_new_filter = self.filter.take_change();
        if std::mem::replace(&mut self.made_from, from) != from || is_new_filter {
            self.rebuild(is_new_filter, cx);
        }
        self.show_selected();
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        self.list_area = Rect::ZERO;
        let height = self.entries.len() * usize::from(ENTRY_HEIGHT) + 3 * caveats(cx).len() + 3;
        let list = take_list(&mut area, 42, height, !self.entries.is_empty(), self.is_reading);
        self.draw_list(list, buffer, cx);
        self.draw_detail(area, buffer, cx);
    }

    fn input(&mut self, event: &Event, _: &mut Context) -> bool {
        let click = event.as_mouse_event().filter(|mouse| matches!(mouse.kind, MouseEventKind::Down(_)));
        if let Some(click) = click.filter(|click| self.list_area.contains(Position::new(click.column, click.row))) {
            let at = self.first_drawn + usize::from((click.row - self.list_area.y) / ENTRY_HEIGHT);
            (self.cursor.at, self.is_reading) = (if at < self.entries.len() { at } else { self.cursor.at }, false);
            return true;
        }
        self.filter.input(event) || self.detail.scroll.wheel(event)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        let Some(Entry { waiting, stage }) = self.selected() else {
            return self.filter.act(action) || matches!(action, Action::Approve | Action::Deny);
        };
        match (action, stage) {
            (Action::Approve, Stage::Waits) => decide::ask(cx, waiting.clone(), Decision::AllowOnce),
            (Action::Deny, Stage::Waits) => decide::ask(cx, waiting.clone(), Decision::Deny),
            (Action::Dismiss, Stage::Waits) => decide::ask_to_dismiss(cx, waiting.clone()),
            (Action::Approve | Action::Deny, _) => cx.say(Role::Muted, "This one has been decided. Select another."),
            (Action::Message, _) if let Some((gateway, decided)) = self.untold(cx) => {
                decide::ask_to_tell(cx, gateway, decided)
            }
            (Action::Copy, _) => {
                cx.copy(Sheet::of(&waiting.item).to_string());
                cx.say(Role::Muted, "Copied.");
            }
            (Action::Open | Action::Right, _) if !self.is_reading => self.is_reading = true,
            (Action::NextPane, _) => self.is_reading = !self.is_reading,
            (Action::Back | Action::Left, _) if self.is_reading => self.is_reading = false,
            _ if self.is_reading && action != Action::Filter => return self.detail.scroll.act(action),
            _ => {
                self.is_reading = false;
                return self.filter.act(action) || self.cursor.act(action, self.entries.len());
            }
        }
        true
    }

    fn hints(&self, cx: &Context) -> Vec<Hint> {
        if let Some(hints) = self.filter.hints() {
            return hints;
        }
        let mut hints = Vec::new();
        if let Some(Entry { waiting: Waiting { item, .. }, stage }) = self.selected() {
            if matches!(stage, Stage::Waits) {
                let words = if item.kind.takes_answer() { ["answer", "cancel"] } else { ["approve", "deny"] };
                hints.extend([Hint::As(Action::Approve, words[0]), Hint::As(Action::Deny, words[1])]);
                hints.extend((!item.is_confirmed()).then_some(Hint::Action(Action::Dismiss)));
            }
            hints.extend(self.untold(cx).map(|_| Hint::As(Action::Message, "tell the agent")));
            hints.extend(match self.is_reading {
                true => vec![Hint::Action(Action::Back), Hint::As(Action::Open, "transcript")],
                false => vec![Hint::As(Action::Open, "read")],
            });
            hints.extend(item.session.as_ref().map(|_| Hint::Action(Action::Jump)));
        }
        hints.extend([Action::Token, Action::Filter, Action::Help, Action::Quit].map(Hint::from));
        hints
    }

    fn session(&self) -> Option<SessionRef> {
        self.selected()?.waiting.session()
    }
}
