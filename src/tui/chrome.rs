//! What is on every screen: the header, the lines that call for attention, and the footer.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::action::Action;
use super::context::Context;
use super::view::Hint;
use super::{approvals, offline, recap, widget};
use crate::control::{Status, guard};
use crate::fleet::spend::{Burn, Spend};
use crate::look::{self, Role};
use crate::text;

const TABS: [Action; 4] = [Action::Sessions, Action::Approvals, Action::Automations, Action::History];

#[derive(Default)]
pub struct Chrome {
    tabs: Vec<(Rect, Action)>,
}

impl Chrome {
    /// Returns the room that is left for the body.
    pub fn draw(&mut self, tab: usize, hints: &[Hint], buffer: &mut Buffer, cx: &Context) -> Rect {
        let mut body = buffer.area;
        self.header(tab, widget::take_top(&mut body, 1), buffer, cx);
        footer(hints, widget::take_bottom(&mut body, 1), buffer, cx);

        let width = body.width.saturating_sub(2);
        let wrapped = |line| look::wrap(line, width).into_iter().take(2);
        let above: Vec<_> = offline::warnings(cx).into_iter().chain(recap::line(cx)).flat_map(wrapped).collect();
        let notices = cx.notices.iter().rev().take(2).rev().map(|notice| {
            let dismiss = notice.until.is_none().then(|| format!("  {} dismisses", cx.keymap.key(Action::Back)));
            Line::from_iter([
                cx.theme.span(notice.role, &notice.text),
                cx.theme.span(Role::Muted, dismiss.unwrap_or_default()),
            ])
        });
        let waiting = if tab == 1 { None } else { approvals::strip(width, cx) };
        let below: Vec<_> = notices.flat_map(wrapped).chain(waiting).collect();
        let most = body.height / 4;
        widget::lines(&above, widget::indent(widget::take_top(&mut body, most.min(above.len() as u16))), buffer);
        widget::lines(&below, widget::indent(widget::take_bottom(&mut body, most.min(below.len() as u16))), buffer);
        body
    }

    pub fn tab_at(&self, position: Position) -> Option<Action> {
        self.tabs.iter().find(|(area, _)| area.contains(position)).map(|&(_, action)| action)
    }

    fn header(&mut self, shown: usize, area: Rect, buffer: &mut Buffer, cx: &Context) {
        buffer.set_style(area, cx.theme.style(Role::Bar));
        let (left, totals) = (identity(cx), totals(cx));
        // Each step gives up a little: first the burn rate, then the names of the tabs that hold nothing urgent.
        let layouts = [(true, 3), (true, 2), (false, 3), (false, 2), (false, 1), (false, 0)];
        let mut layouts =
            layouts.into_iter().map(|(named, parts)| (tabs(shown, named, cx), Line::from(totals[..parts].concat())));
        let width = |(tabs, right): &(Vec<Line>, Line)| {
            left.width() + tabs.iter().map(Line::width).sum::<usize>() + right.width()
        };
        let (tabs, right) =
            layouts.find(|it| width(it) < area.width.into()).unwrap_or((tabs(shown, false, cx), Line::default()));

        let mut rest = area;
        let mut place = |line: Line| {
            let spot = widget::take_left(&mut rest, line.width() as u16);
            line.render(spot, buffer);
            spot
        };
        place(left);
        self.tabs = tabs.into_iter().map(place).zip(TABS).collect();
        right.right_aligned().render(widget::indent(rest), buffer);
    }
}

fn identity(cx: &Context) -> Line<'static> {
    let theme = &cx.theme;
    let mut line = Line::from(theme.span(Role::Accent, " creel ").bold());
    if cx.demo {
        line.extend([theme.span(Role::Attention, " DEMO ").reversed().bold(), " ".into()]);
    }
    let live = live_count(cx);
    match &cx.links[..] {
        [_] if cx.demo => line.push_span(health(0, cx)),
        [link] => line.extend([format!(" {} ", text::fit(link.name(), 16)).into(), health(0, cx)]),
        all => line.push_span(theme.span(
            if live == all.len() { Role::Success } else { Role::Danger },
            format!(" ● {live}/{} live", all.len()),
        )),
    }
    line.extend(cx.is_read_only().then(|| theme.span(Role::Attention, " read-only")));
    line.extend(guard::is_armed(&cx.guard).then(|| theme.span(Role::Muted, " guarded")));
    line.push_span("  ");
    line
}

/// By the surveys, so that "live" never shows above a tree that is still a frame behind.
fn live_count(cx: &Context) -> usize {
    cx.links.iter().zip(&cx.surveys).filter(|(link, survey)| link.hello().is_some() && survey.is_whole).count()
}

pub fn health(gateway: usize, cx: &Context) -> Span<'static> {
    let link = &cx.links[gateway];
    let (role, word) = match link.status() {
        Status::Connecting => (Role::Muted, "○ connecting"),
        Status::Live { .. } if cx.surveys[gateway].is_whole => (Role::Success, "● live"),
        Status::Live { .. } => (Role::Waiting, "◐ loading"),
        Status::Down { .. } if link.fleet().listening_since > 0 => (Role::Danger, "▲ stale"),
        Status::Down { .. } => (Role::Danger, "✗ offline"),
    };
    cx.theme.span(role, word)
}

fn tabs(shown: usize, named: bool, cx: &Context) -> Vec<Line<'static>> {
    let waiting: usize = cx.links.iter().map(|link| link.fleet().inbox.len()).sum();
    let is_blind = cx.links.iter().any(|link| link.fleet().inbox.blind_spots().next().is_some());
    let tab = |(place, action): (usize, Action)| {
        let count = (action == Action::Approvals && (waiting > 0 || is_blind))
            .then(|| format!(" ({waiting}{})", if is_blind { "+?" } else { "" }));
        let mut line = Line::from(
            cx.theme.span(Role::Accent, format!(" {}", cx.keymap.keys(action).first().map_or("", |key| key))),
        );
        if named || place == shown || count.is_some() {
            let name = format!(" {}", action.spec().word);
            line.push_span(if place == shown { Span::from(name).bold() } else { cx.theme.span(Role::Muted, name) });
        }
        line.extend(count.map(|count| cx.theme.span(Role::Attention, count).bold()));
        line.push_span(" ");
        if place == shown { line.style(cx.theme.style(Role::Selection)) } else { line }
    };
    TABS.into_iter().enumerate().map(tab).collect()
}

/// What runs, what it has cost, and how fast that grows.
fn totals(cx: &Context) -> [Vec<Span<'static>>; 3] {
    let theme = &cx.theme;
    if cx.links.iter().all(|link| link.hello().is_none()) {
        return Default::default();
    }
    let running: usize = cx.surveys.iter().map(|survey| survey.running).sum();
    let at_least = if live_count(cx) == cx.links.len() { "" } else { "≥" };
    let spend: Spend = cx.surveys.iter().map(|survey| survey.spend).sum();
    let burn: Burn = cx.surveys.iter().map(|survey| &survey.burn).sum();
    [
        vec![theme.span(if running > 0 { Role::Running } else { Role::Muted }, format!("{at_least}{running} running"))],
        vec![theme.span(Role::Faint, " · "), widget::money(spend, theme)],
        if burn.is_idle() {
            vec![]
        } else {
            [vec![" ".into()], widget::burn(&burn, 8, cx.surveys[0].now, theme)].concat()
        },
    ]
}

fn footer(hints: &[Hint], area: Rect, buffer: &mut Buffer, cx: &Context) {
    buffer.set_style(area, cx.theme.style(Role::Bar));
    let pair = |hint: &Hint| {
        let (key, word) = match *hint {
            Hint::Action(action) | Hint::As(action, _) if !cx.allows(action) => return None,
            Hint::Action(action) => (cx.keymap.key(action), action.spec().word),
            Hint::As(action, word) => (cx.keymap.key(action), word),
            Hint::Key(key, word) => (key.into(), word),
        };
        Some([cx.theme.span(Role::Accent, format!(" {key}")).bold(), cx.theme.span(Role::Muted, format!(" {word} "))])
    };
    // The way to all the other keys is never the one that is left out.
    let is_kept = |hint: &&Hint| matches!(hint, Hint::Action(Action::Help | Action::Quit));
    let kept = Line::from_iter(hints.iter().filter(is_kept).filter_map(pair).flatten());
    let mut line = Line::default();
    for spans in hints.iter().filter(|hint| !is_kept(hint)).filter_map(pair) {
        if line.width() + kept.width() + spans.iter().map(Span::width).sum::<usize>() <= area.width.into() {
            line.extend(spans);
        }
    }
    line.render(area, buffer);
    kept.right_aligned().render(area, buffer);
}
