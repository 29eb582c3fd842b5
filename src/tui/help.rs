//! `?`: every key, from the table of actions.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::action::{ACTIONS, Action, Group};
use super::context::Context;
use super::view::{Hint, Layer, View};
use super::widget::{self, Pane, Scroll};
use crate::fleet::State;
use crate::look::Role;
use crate::text;

const COLUMN: u16 = 50;

#[derive(Default)]
struct Help(Scroll);

pub fn open(cx: &mut Context) {
    cx.open(Help::default());
}

fn blocks(cx: &Context) -> Vec<Vec<Line<'static>>> {
    let theme = &cx.theme;
    let heading = |title: &'static str| Line::from(theme.span(Role::Heading, title).bold());
    let groups = ACTIONS.iter().filter(|spec| cx.allows(spec.action)).chunk_by(|spec| spec.group);
    let keys = groups.into_iter().map(|(group, specs)| {
        let title = match group {
            Group::Change => "Act",
            Group::Look => "Look",
            Group::Move => "Move",
            Group::Panel => "Panel",
        };
        let row = |spec: &super::action::Spec| {
            let keys = text::pad(&cx.keymap.keys(spec.action).join(" "), 11);
            Line::from_iter([theme.span(Role::Accent, keys), spec.help.into()])
        };
        [heading(title)].into_iter().chain(specs.map(row)).collect()
    });
    let states = [
        [State::Running, State::Queued, State::Waiting, State::Blocked],
        [State::Done, State::Failed, State::Killed, State::Timeout],
        [State::Interrupted, State::Stranded, State::Lost, State::Idle],
    ];
    let legend =
        states.map(|row| row.into_iter().flat_map(|state| [widget::state(state, theme), "  ".into()]).collect());
    let figures = theme.span(Role::Muted, "≥$1.20 is a lower bound; $? is unknown").into();
    keys.chain([[heading("States")].into_iter().chain(legend).chain([figures]).collect()]).collect()
}

impl View for Help {
    fn layer(&self) -> Layer {
        Layer::Popup
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let blocks = blocks(cx);
        let count = usize::from((area.width.saturating_sub(4) / COLUMN).clamp(1, 2));
        let per_column = blocks.len() / count;
        let mut columns = vec![Vec::new(); count];
        for (index, block) in blocks.into_iter().enumerate() {
            let column = &mut columns[(index / per_column).min(count - 1)];
            column.extend((!column.is_empty()).then(Line::default).into_iter().chain(block));
        }
        let height = columns.iter().map(Vec::len).max().unwrap_or(0);
        let spot = Pane::float(COLUMN * count as u16, height, area, buffer, &cx.theme);
        let mut inner = Pane::new("Help").focused(true).draw(spot, buffer, &cx.theme);
        let window = self.0.window(height, inner);
        for column in &columns {
            widget::lines(
                column.get(window.start..).unwrap_or_default(),
                widget::take_left(&mut inner, COLUMN),
                buffer,
            );
        }
        Pane::thumb(window, height, spot, buffer, &cx.theme);
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        self.0.act(action) || (action == Action::Help).then(|| cx.close()).is_some()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![Hint::As(Action::Back, "close"), Hint::Key("↑↓", "scroll"), Action::Palette.into()]
    }
}
