//! Drawing the rows that are in view.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::Widget;

use super::outline::{Kind, Spot};
use super::{Sessions, locate, row};
use crate::look::Role;
use crate::text;
use crate::tui::action::Action;
use crate::tui::context::{Context, SessionRef};
use crate::tui::widget::{self, Pane};

impl Sessions {
    /// Has the cards and transcripts of what is on screen read first.
    fn want_what_shows(&self, cx: &Context) {
        for entry in self.entries.get(self.in_view.clone()).unwrap_or_default() {
            let link = &cx.links[entry.gateway];
            let Kind::Session(id) = entry.kind else { continue };
            let mut fleet = link.fleet();
            if fleet.want(id) | fleet.want_card(id) {
                drop(fleet);
                link.announce();
            }
        }
    }

    pub(super) fn draw_tree(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let theme = &cx.theme;
        let listed: usize = cx.surveys.iter().map(|survey| survey.listed).sum();
        let notes = [
            (!self.marks.is_empty()).then(|| format!("{} marked", self.marks.len())),
            self.arrangement.by_spend.then(|| "by spend".into()),
            (listed > 0).then(|| text::count(listed as u64)),
        ];
        let note = theme.span(Role::Muted, notes.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        Pane::new("Sessions").focused(!self.in_detail).note(note).draw(area, buffer, theme);
        let mut inner = area.inner(Margin::new(1, 1));
        self.filter.draw(&mut inner, buffer, theme);
        self.in_view = self.cursor.window(self.entries.len(), inner);
        self.page = inner.height.into();
        let shown = &self.entries[self.in_view.clone()];
        let widest = shown.iter().map(|entry| row::name_width(entry, cx)).max().unwrap_or(0);
        let columns = row::Columns::new(inner.width.saturating_sub(1), widest);
        for ((place, entry), spot) in self.in_view.clone().zip(shown).zip(inner.rows()) {
            let is_it = |mark: &SessionRef| {
                locate(mark.gateway, &Spot::Session(mark.key.clone()), cx) == Some((entry.gateway, entry.kind))
            };
            row::line(entry, self.marks.iter().any(is_it), columns, cx).render(spot, buffer);
            if place == self.cursor.at {
                buffer.set_style(spot, theme.style(Role::Selection));
            }
        }
        Pane::thumb(self.in_view.clone(), self.entries.len(), area, buffer, theme);
        if self.entries.is_empty() {
            let (headline, advice) = if self.filter.is_active() {
                ("No session matches.", format!("{} clears the filter.", cx.keymap.key(Action::Back)))
            } else if !cx.surveys[0].is_whole {
                ("Reading the sessions…", String::new())
            } else {
                let start = cx
                    .allows(Action::NewSession)
                    .then(|| format!(" Press {} to start one.", cx.keymap.key(Action::NewSession)));
                (
                    "This gateway has no sessions.",
                    format!("Each agent's sessions appear here as they start.{}", start.unwrap_or_default()),
                )
            };
            widget::empty(headline, &advice, inner, buffer, theme);
        }
        self.want_what_shows(cx);
    }
}
