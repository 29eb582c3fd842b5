//! `R`: a parent's children, each with the evidence that it ended and reported.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::action::Action;
use super::context::{Context, SessionRef};
use super::view::{Hint, View};
use super::widget::{self, Pane, Scroll, Section};
use crate::fleet::reconcile::{Child, Verdict};
use crate::look::{Role, Theme};

/// Past this many children, those with a blocker are shown first and the rest are counted.
const SHOWN: usize = 300;

struct Report {
    session: SessionRef,
    scroll: Scroll,
}

pub fn open(cx: &mut Context, session: SessionRef) {
    cx.open(Report { session, scroll: Scroll::default() });
}

pub fn verdict(verdict: Verdict, theme: &Theme) -> Span<'static> {
    let role = match verdict {
        Verdict::Complete => Role::Success,
        Verdict::Partial => Role::Danger,
        Verdict::Incomplete => Role::Attention,
    };
    theme.span(role, <&str>::from(verdict)).bold()
}

fn section(child: &Child, width: u16, theme: &Theme) -> Section {
    let fields = child.fields().into_iter().flat_map(|(name, value)| {
        let value = match value {
            Some(value) if name == "completion_blocker" => theme.span(Role::Attention, value),
            Some(value) => value.into(),
            None => theme.span(Role::Faint, "none"),
        };
        widget::hanging(theme.span(Role::Muted, format!("{name:22}")), value, width)
    });
    Section { title: child.label.into(), lines: fields.collect() }
}

impl View for Report {
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (theme, fleet) = (&cx.theme, cx.link(&self.session).fleet());
        let Some(id) = fleet.tree.id(&self.session.key) else { return };
        let (mut report, width) = (fleet.reconcile(id), Pane::inner(area).width);
        report.children.sort_by_key(|child| child.completion_blocker.is_none());
        let mut summary =
            vec![Line::from_iter([verdict(report.verdict, theme), format!("  {}", report.sentence()).into()])];
        if report.children.len() > SHOWN {
            summary.push(
                theme.span(Role::Muted, format!("The first {SHOWN} are below. `creel report` prints all.")).into(),
            );
        }
        let mut sections = vec![Section { title: String::new(), lines: widget::wrap_all(summary, width) }];
        sections.extend(report.children.iter().take(SHOWN).map(|child| section(child, width, theme)));
        let title = format!("Report: {}{}", fleet.tree[id].name(), cx.on(self.session.gateway));
        Pane::new(&title).focused(true).sections(&sections, &mut self.scroll, area, buffer, theme);
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        self.scroll.act(action) || (action == Action::Report).then(|| cx.close()).is_some()
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        [Action::Back, Action::Timeline, Action::Kill, Action::Message, Action::Help, Action::Quit]
            .map(Hint::from)
            .into()
    }

    fn session(&self) -> Option<SessionRef> {
        Some(self.session.clone())
    }
}
