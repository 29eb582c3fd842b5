//! `w`: a waterfall that answers "why is this slow, and where did the money go?"

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::action::Action;
use super::context::{Context, SessionRef};
use super::view::{Hint, View};
use super::widget::{self, Cursor, Pane};
use crate::fleet::timeline::{Bar, Timeline};
use crate::fleet::{Fleet, Id};
use crate::look::{Role, Theme};
use crate::protocol::Millis;
use crate::protocol::session::Key;
use crate::text;

/// The columns right of the bars: time queued, time run, spend.
const FIGURES: usize = 26;

struct Waterfall {
    parent: SessionRef,
    cursor: Cursor,
    /// The session of each row as last drawn. A heading has none.
    rows: Vec<Option<Key>>,
}

/// A session with no children opens on its parent's timeline, where it has a bar.
pub fn open(cx: &mut Context, session: SessionRef) {
    let fleet = cx.link(&session).fleet();
    let parent = fleet.tree.get(&session.key).filter(|it| it.children.is_empty()).and_then(|it| it.parent);
    let key = parent.map_or(&session.key, |parent| fleet.tree[parent].key()).clone();
    drop(fleet);
    cx.open(Waterfall { parent: SessionRef { key, ..session }, cursor: Cursor::default(), rows: vec![] });
}

struct Scale {
    from: Millis,
    span: Millis,
    names: usize,
    columns: usize,
}

impl Scale {
    fn new(timeline: &Timeline, width: u16) -> Self {
        let names = (usize::from(width) / 4).min(30);
        let columns = usize::from(width).saturating_sub(names + FIGURES);
        Self { from: timeline.from, span: (timeline.to - timeline.from).max(1), names, columns }
    }

    fn column(&self, at: Millis) -> usize {
        ((at - self.from) as f64 / self.span as f64 * self.columns as f64).round() as usize
    }

    fn axis(&self, theme: &Theme) -> Line<'static> {
        let end = text::duration(self.span);
        let start = text::pad(&text::clock(self.from), self.columns.saturating_sub(end.len() + 1));
        let axis = format!("{}{start}+{end}{:>8}{:>9}{:>9}", " ".repeat(self.names), "queued", "ran", "spent");
        theme.span(Role::Muted, axis).into()
    }

    fn row(&self, bar: &Bar, fleet: &Fleet, theme: &Theme) -> Line<'static> {
        let role = widget::role_of(bar.state);
        let indent = " ".repeat(bar.depth.min(6) + 1);
        let mark = if bar.straggler { "◂ " } else { "  " };
        let name = text::pad(fleet.tree[bar.id].name(), self.names.saturating_sub(indent.len() + 4));
        let name = if bar.straggler { theme.span(Role::Attention, name + mark).bold() } else { (name + mark).into() };
        let mut line = Line::from_iter([indent.into(), theme.span(role, bar.state.glyph()), " ".into(), name]);
        // However short a run was, it shows.
        let started =
            self.column(bar.started_at).min(self.columns.saturating_sub(usize::from(bar.ended_at > bar.started_at)));
        let ended = self.column(bar.ended_at).max(started + usize::from(bar.ended_at > bar.started_at));
        let pieces = [
            (self.column(bar.queued_at).min(started), " ", Role::Faint),
            (started, "░", Role::Queued),
            (ended, "━", role),
            (self.column(bar.released_at), "┄", Role::Waiting),
            (self.columns, " ", Role::Faint),
        ];
        let mut drawn = 0;
        for (until, glyph, role) in pieces {
            let length = until.min(self.columns).saturating_sub(drawn);
            drawn += length;
            line.push_span(theme.span(role, glyph.repeat(length)));
        }
        let times = format!(
            "{:>8}{:>9}",
            text::duration(bar.started_at - bar.queued_at),
            text::duration(bar.ended_at - bar.started_at)
        );
        let money = widget::money(bar.spend, theme);
        line.extend([theme.span(Role::Muted, times), Span::styled(format!("{:>9}", money.content), money.style)]);
        line
    }
}

/// The two answers, in words.
fn answers(timeline: &Timeline, fleet: &Fleet, parent: Id, theme: &Theme) -> Vec<Line<'static>> {
    let bars = || timeline.groups.iter().flat_map(|group| &group.bars);
    let name = |bar: &Bar| text::fit(fleet.tree[bar.id].name(), 40);
    let straggler = bars()
        .filter(|bar| bar.straggler)
        .max_by_key(|bar| (fleet.tree[bar.id].is_active(), bar.ended_at - bar.queued_at));
    let slow = straggler.map(|bar| {
        let verb = if fleet.tree[bar.id].is_active() { "Waits for" } else { "Waited longest for" };
        theme.span(
            Role::Attention,
            format!("◂ {verb} {} ({}).  ", name(bar), text::duration(bar.ended_at - bar.queued_at)),
        )
    });
    let dearest = bars()
        .filter(|bar| bar.depth == 0)
        .max_by_key(|bar| bar.spend.amount.tokens)
        .filter(|bar| bar.spend.amount.tokens > 0);
    let dearest = dearest.map(|bar| format!(", and the dearest child, {}, {}", name(bar), bar.spend.dollars_text()));
    let (total, own) = (fleet.tree_spend(parent).dollars_text(), fleet.own_spend(parent).dollars_text());
    vec![
        slow.into_iter()
            .chain([format!("Spent {total}: the parent itself {own}{}.", dearest.unwrap_or_default()).into()])
            .collect(),
    ]
}

impl View for Waterfall {
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (theme, fleet) = (&cx.theme, cx.link(&self.parent).fleet());
        let Some(parent) = fleet.tree.id(&self.parent.key) else { return };
        let timeline = fleet.timeline(parent, &cx.surveys[self.parent.gateway]);
        let title = format!("Timeline: {}{}", fleet.tree[parent].name(), cx.on(self.parent.gateway));
        let legend = [(Role::Queued, "░ queued  "), (Role::Running, "━ ran  "), (Role::Waiting, "┄ waited")];
        let legend = Line::from_iter(legend.map(|(role, words)| theme.span(role, words)));
        let mut inner = Pane::new(&title).focused(true).note(legend).draw(area, buffer, theme);
        if timeline.groups.is_empty() {
            let advice = "Each subagent or swarm lane that it spawns gets a bar here, with its time and its spend.";
            return widget::empty("This session has spawned nothing.", advice, inner, buffer, theme);
        }
        let scale = Scale::new(&timeline, inner.width);
        let mut top = widget::wrap_all(answers(&timeline, &fleet, parent, theme), inner.width);
        top.extend([Line::default(), scale.axis(theme)]);
        widget::lines(&top, widget::take_top(&mut inner, top.len() as u16), buffer);

        let rows: Vec<Result<&Bar, &str>> = timeline
            .groups
            .iter()
            .flat_map(|group| [Err(group.title)].into_iter().chain(group.bars.iter().map(Ok)))
            .collect();
        let selected = self.rows.get(self.cursor.at).cloned().flatten();
        self.rows = rows.iter().map(|row| row.ok().map(|bar| fleet.tree[bar.id].key().clone())).collect();
        self.cursor.at = self.rows.iter().position(|key| key.is_some() && *key == selected).unwrap_or(self.cursor.at);
        let window = self.cursor.window(rows.len(), inner);
        for (place, spot) in window.clone().zip(inner.rows()) {
            match rows[place] {
                Ok(bar) => scale.row(bar, &fleet, theme).render(spot, buffer),
                Err(title) => {
                    theme.span(Role::Heading, text::fit(title, spot.width.into())).bold().render(spot, buffer)
                }
            }
            if place == self.cursor.at {
                buffer.set_style(spot, theme.style(Role::Selection));
            }
        }
        Pane::thumb(window, rows.len(), area, buffer, theme);
    }

    fn input(&mut self, event: &Event, _: &mut Context) -> bool {
        self.cursor.click(event, self.rows.len())
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        self.cursor.act(action, self.rows.len()) || (action == Action::Timeline).then(|| cx.close()).is_some()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        [Action::Back, Action::Open, Action::Jump, Action::Stop, Action::Kill, Action::Help, Action::Quit]
            .map(Hint::from)
            .into()
    }

    fn session(&self) -> Option<SessionRef> {
        let key = self.rows.get(self.cursor.at).cloned().flatten().unwrap_or_else(|| self.parent.key.clone());
        Some(SessionRef { key, ..self.parent })
    }
}
