//! The pane beside the tree. A section appears only where there is something to show.

mod card;
mod goal;
mod swarm;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::fleet::State;
use crate::fleet::rules::{Level, Subject};
use crate::look::{Role, Theme};
use crate::text;
use crate::tui::action::Action;
use crate::tui::context::{Context, SessionRef};
use crate::tui::widget::{self, Pane, Scroll, Section};
use crate::tui::{report, workspace};

#[derive(Default)]
pub struct Detail {
    session: Option<SessionRef>,
    pub scroll: Scroll,
}

/// What each section is made from.
struct Sheet<'a> {
    it: Subject<'a>,
    width: u16,
    /// The pane has the focus, so long sections are shown whole.
    whole: bool,
    theme: &'a Theme,
    cx: &'a Context,
}

impl Detail {
    pub fn update(&mut self, session: Option<SessionRef>, cx: &mut Context) {
        if session != self.session {
            (self.session, self.scroll) = (session, Scroll::default());
        }
        self.session.iter().for_each(|session| workspace::watch_pin(cx, session));
    }

    pub fn draw(&mut self, focused: bool, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (theme, width) = (&cx.theme, Pane::inner(area).width);
        let pinned = self.session.as_ref().and_then(|session| workspace::pinned_section(cx, session, width));
        let fleet = self.session.as_ref().map(|session| (session, cx.link(session).fleet()));
        let Some((session, fleet, id)) =
            fleet.as_ref().and_then(|(it, fleet)| Some((it, fleet, fleet.tree.id(&it.key)?)))
        else {
            let inner = Pane::new("Detail").draw(area, buffer, theme);
            let advice = format!(
                "{} unfolds this row. A session shows its goal, card, swarm and spend here.",
                cx.keymap.key(Action::Open)
            );
            return widget::empty("No session is selected.", &advice, inner, buffer, theme);
        };
        let sheet = Sheet { it: cx.surveys[session.gateway].subject(fleet, id), width, whole: focused, theme, cx };
        let sections =
            [sheet.standing(), sheet.goal(), sheet.card(), pinned].into_iter().flatten().chain(sheet.swarms());
        let rest = [sheet.children(), sheet.spend(), sheet.automations(), sheet.latest(), sheet.about()];
        let sections = sections.chain(rest.into_iter().flatten()).collect_vec();
        let title = format!("{}{}", fleet.tree[id].name(), cx.on(session.gateway));
        let pane = Pane::new(&title).focused(focused).note(widget::state(sheet.it.state, theme));
        pane.sections(&sections, &mut self.scroll, area, buffer, theme);
    }
}

fn section(title: impl Into<String>, lines: Vec<Line<'static>>) -> Option<Section> {
    (!lines.is_empty()).then(|| Section { title: title.into(), lines })
}

impl Sheet<'_> {
    fn labelled<'a>(&self, label: &str, body: impl Into<Line<'a>>) -> Vec<Line<'static>> {
        widget::hanging(self.theme.span(Role::Muted, format!("{label:8}")), body, self.width)
    }

    /// Each rule that holds, with its evidence.
    fn standing(&self) -> Option<Section> {
        let findings = self.it.findings().map(|finding| match finding.level {
            Level::Info => (self.it.state.glyph(), widget::role_of(self.it.state), finding.evidence),
            Level::Warning => ("▲", Role::Attention, finding.evidence),
            Level::Blocked => ("◆", Role::Attention, finding.evidence),
        });
        let error = self.it.session.row.last_run_error.as_ref().filter(|_| !self.it.session.is_active());
        let lines = findings.chain(error.map(|error| ("✗", Role::Danger, error.to_string()))).flat_map(
            |(glyph, role, words)| {
                widget::hanging(
                    self.theme.span(role, format!("{glyph} ")),
                    self.theme.span(role, text::fit(&words, 400)),
                    self.width,
                )
            },
        );
        section("", lines.collect())
    }

    fn children(&self) -> Option<Section> {
        let report = self.it.fleet.reconcile(self.it.id);
        if report.children.is_empty() {
            return None;
        }
        // A parent that has yielded has claimed nothing yet.
        let has_yielded = self.it.state == State::Waiting && !State::at_rest(self.it.session).is_terminal();
        let is_at_work = self.it.session.is_active() || has_yielded;
        let verdict = (!is_at_work).then(|| [report::verdict(report.verdict, self.theme), "  ".into()]);
        let summary = Line::from_iter(verdict.into_iter().flatten().chain([report.sentence().into()]));
        let blocked = report.children.iter().filter_map(|child| Some((child.label, child.completion_blocker?)));
        let blocked = blocked.take(if is_at_work { 0 } else { 4 }).map(|(label, blocker)| {
            self.theme
                .span(Role::Muted, text::fit(&format!("{}: {blocker}", text::fit(label, 24)), self.width.into()))
                .into()
        });
        section("Children", crate::look::wrap(summary, self.width).into_iter().chain(blocked).collect())
    }

    fn spend(&self) -> Option<Section> {
        let Subject { fleet, id, session, now, .. } = self.it;
        let (own, tree, theme) = (fleet.own_spend(id), fleet.tree_spend(id), self.theme);
        let figures = |spend: crate::fleet::spend::Spend| {
            let dollars = theme
                .span(if spend.is_exact() { Role::Money } else { Role::Muted }, format!("{:8}", spend.dollars_text()));
            vec![dollars, format!(" {} tokens", spend.tokens_text()).into()]
        };
        let mut lines = self.labelled("own", figures(own));
        if tree != own {
            lines.extend(self.labelled("tree", figures(tree)));
        }
        let burn = fleet.burn(id, now);
        if !burn.is_idle() {
            lines.extend(self.labelled("burn", widget::burn(&burn, 20, now, theme)));
        }
        let models = fleet.spend_by_model(id);
        for (place, &(model, amount)) in models.iter().enumerate().take(6) {
            let spend = crate::fleet::spend::Spend { amount, uncounted: 0 };
            let model = theme.span(Role::Muted, format!(" {}", text::fit(model, 40)));
            lines.extend(self.labelled(if place == 0 { "models" } else { "" }, [figures(spend), vec![model]].concat()));
        }
        lines.extend(
            fleet.spend_caveats(id).into_iter().flat_map(|doubt| self.labelled("", theme.span(Role::Muted, doubt))),
        );
        section("Spend", lines).filter(|_| session.has_run() || tree.amount.tokens > 0)
    }

    fn automations(&self) -> Option<Section> {
        let automations = &self.it.fleet.automations;
        let lines = automations.driving(self.it.session.key()).flat_map(|job| {
            let when = format!(" · {} · {}", job.schedule.in_words(), automations.next_in_words(job, self.it.now));
            let words = Line::from_iter([text::fit(&job.name, 60).into(), self.theme.span(Role::Muted, when)]);
            widget::hanging(
                self.theme.span(if job.enabled { Role::Accent } else { Role::Muted }, "↻ "),
                words,
                self.width,
            )
        });
        section("Automations", lines.collect())
    }

    fn latest(&self) -> Option<Section> {
        let session = self.it.session;
        let streaming = session.pulse.as_ref().map(|pulse| pulse.words.trim()).filter(|words| !words.is_empty());
        let words = streaming.or_else(|| session.digest.as_ref()?.last_words.as_deref());
        let mut lines = widget::wrap_all(words.map(|words| Span::from(words).into()), self.width);
        lines.drain(..lines.len().saturating_sub(if streaming.is_some() { 4 } else { usize::MAX }));
        let tool = session.doing().filter(|_| streaming.is_none());
        lines.extend(
            tool.map(|tool| self.theme.span(Role::Running, text::fit(&format!("▸ {tool}"), self.width.into())).into()),
        );
        section("Latest", lines)
    }

    fn about(&self) -> Option<Section> {
        let session = self.it.session;
        let task = session.digest.as_ref().and_then(|digest| digest.task.as_deref());
        let facts = [("task", task), ("model", session.row.model.as_deref()), ("key", Some(&**session.key()))];
        let facts = facts.into_iter().filter_map(|(label, fact)| Some((label, text::fit(fact?, 300))));
        section("Session", facts.flat_map(|(label, fact)| self.labelled(label, fact)).collect())
    }
}
