//! The Automations tab.

mod detail;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use self::detail::Runs;
use super::action::Action;
use super::context::{Context, SessionRef};
use super::view::{Hint, View};
use super::widget::{self, Confirm, Cursor, Filter, Pane};
use crate::control::automations::{self, Change};
use crate::control::steer;
use crate::look::{Role, Theme};
use crate::protocol::Millis;
use crate::protocol::automation::{Job, Outcome};
use crate::protocol::session::Key;
use crate::text;

/// A job as the tab shows it, copied so that drawing needs no lock.
struct Listed {
    gateway: usize,
    job: Job,
    next: String,
    next_at: Option<Millis>,
    session: Option<Key>,
}

#[derive(Default)]
pub struct Automations {
    rows: Vec<Listed>,
    generation: u64,
    cursor: Cursor,
    filter: Filter,
    runs: Runs,
    in_runs: bool,
    session: Option<SessionRef>,
}

impl Automations {
    fn selected(&self) -> Option<&Listed> {
        self.rows.get(self.cursor.at)
    }

    /// Lists the jobs again. The cursor stays on its job, unless the filter has changed.
    fn list(&mut self, refiltered: bool, cx: &Context) {
        let kept = self.selected().map(|it| (it.gateway, it.job.id.clone()));
        let mut rows = Vec::new();
        for (gateway, link) in cx.links.iter().enumerate() {
            let automations = &link.fleet().automations;
            for job in automations.jobs() {
                let session = automations.session_of(&job.id).cloned();
                let fields = [&*job.name, &job.id, session.as_deref().unwrap_or_default(), &job.payload.text];
                let Some(score) = self.filter.score(fields) else { continue };
                let (next, next_at) =
                    (automations.next_in_words(job, cx.surveys[gateway].now), automations.next_run(job));
                rows.push((score, Listed { gateway, job: job.clone(), next, next_at, session }));
            }
        }
        let best =
            (0..rows.len()).rev().max_by_key(|&index| rows[index].0).filter(|_| refiltered && self.filter.is_active());
        self.rows = rows.into_iter().map(|(_, row)| row).collect();
        let same = self
            .rows
            .iter()
            .position(|it| kept.as_ref().is_some_and(|(gateway, id)| (*gateway, id) == (it.gateway, &it.job.id)));
        self.cursor.at = best.or(same).unwrap_or(self.cursor.at).min(self.rows.len().saturating_sub(1));
    }

    fn draw_list(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let theme = &cx.theme;
        let mut inner = Pane::new("Automations").focused(!self.in_runs).draw(area, buffer, theme);
        self.filter.draw(&mut inner, buffer, theme);
        for warning in warnings(cx) {
            let warning = theme.span(Role::Attention, text::fit(&warning, inner.width.into()));
            warning.render(widget::take_top(&mut inner, 1), buffer);
        }
        if self.rows.is_empty() {
            let (headline, advice) = if !cx.links.iter().all(|link| link.fleet().automations.loaded()) {
                ("The automations have not been listed yet.", "")
            } else if self.filter.is_active() {
                ("No automation matches.", "Esc clears the filter.")
            } else {
                (
                    "No automations.",
                    "Scheduled work appears here. Ask an agent to schedule some, or run `openclaw automations add`.",
                )
            };
            return widget::empty(headline, advice, inner, buffer, theme);
        }
        let flexible = usize::from(inner.width).saturating_sub(2 + 15 + 18);
        let names =
            self.rows.iter().map(|it| text::width(&text::fit(&it.job.name, 40)) + cx.on(it.gateway).len()).max();
        let name_width = (names.unwrap_or(0).max(4) + 2).min(flexible / 2);
        let columns = |[name, schedule, next]: [&str; 3]| {
            [(name, name_width), (schedule, flexible - name_width), (next, 15)]
                .map(|(text, width)| text::pad(text, width.saturating_sub(2)) + "  ")
        };
        let header = format!("  {}LAST RUN", columns(["NAME", "SCHEDULE", "NEXT RUN"]).concat());
        theme.span(Role::Faint, header).render(widget::take_top(&mut inner, 1), buffer);
        let window = self.cursor.window(self.rows.len(), inner);
        for (index, spot) in window.clone().zip(inner.rows()) {
            let Listed { gateway, job, next, .. } = &self.rows[index];
            let [name, schedule, next] =
                columns([&format!("{}{}", job.name, cx.on(*gateway)), &job.schedule.in_words(), next]);
            let role = if job.enabled { Role::Text } else { Role::Muted };
            let spans = [theme.span(role, name), theme.span(Role::Muted, schedule), theme.span(role, next)];
            let last = last_run(job, cx.surveys[*gateway].now, theme);
            Line::from_iter([marker(job, theme)].into_iter().chain(spans).chain(last)).render(spot, buffer);
            if index == self.cursor.at {
                buffer.set_style(spot, theme.style(Role::Selection));
            }
        }
        Pane::thumb(window, self.rows.len(), area, buffer, theme);
    }
}

fn warnings(cx: &Context) -> Vec<String> {
    let warning = |(gateway, link): (usize, &crate::control::Link)| {
        let (automations, on) = (&link.fleet().automations, cx.on(gateway));
        let off = automations
            .scheduler_off
            .then(|| format!("The scheduler is off{on}: nothing runs until cron.enabled is true."));
        automations.problem.as_ref().map(|problem| format!("Could not list the automations{on}: {problem}")).or(off)
    };
    cx.links.iter().enumerate().filter_map(warning).collect()
}

fn marker(job: &Job, theme: &Theme) -> Span<'static> {
    match (job.state.running_at_ms, job.enabled) {
        (Some(_), _) => theme.span(Role::Running, "● "),
        (None, true) => theme.span(Role::Accent, "↻ "),
        (None, false) => theme.span(Role::Faint, "· "),
    }
}

fn outcome(outcome: Outcome, theme: &Theme) -> Span<'static> {
    let (role, glyph) = match outcome {
        Outcome::Ok => (Role::Success, "✓"),
        Outcome::Error => (Role::Danger, "✗"),
        Outcome::Skipped => (Role::Attention, "⊘"),
        Outcome::Unknown => (Role::Muted, "?"),
    };
    theme.span(role, format!("{glyph} {}", outcome.word()))
}

fn last_run(job: &Job, now: Millis, theme: &Theme) -> Vec<Span<'static>> {
    let Some(at) = job.state.last_run_at_ms else { return vec![theme.span(Role::Muted, "never run")] };
    vec![
        outcome(job.state.last_run_status.unwrap_or_default(), theme),
        theme.span(Role::Muted, format!(" {}", text::ago(now - at))),
    ]
}

fn confirm(listed: &Listed, change: Change, cx: &mut Context) {
    let (link, job) = (cx.links[listed.gateway].clone(), listed.job.clone());
    let (question, effect) = change.question(&job);
    cx.open(Confirm::new(question + &cx.on(listed.gateway), change.verb(), vec![effect.into()], move |_, cx| {
        cx.then(async move { automations::change(&link, &job.id, change).await }, move |result, cx| match result {
            Ok(()) => cx.say(Role::Success, format!("{} is {}.", job.name, change.outcome())),
            Err(error) => cx.say(Role::Danger, steer::failure(&job.name, change.outcome(), &error)),
        });
    }));
}

impl View for Automations {
    fn update(&mut self, cx: &mut Context) {
        let refiltered = self.filter.take_change();
        if std::mem::replace(&mut self.generation, cx.generation) != cx.generation || refiltered {
            self.list(refiltered, cx);
        }
        let listed = self.rows.get(self.cursor.at);
        self.runs.update(listed, cx);
        self.in_runs &= listed.is_some();
        self.session = listed.and_then(|listed| {
            let ran_in = self.runs.selected().and_then(|run| run.session_key.clone());
            let key = if self.in_runs { ran_in } else { listed.session.clone() }?;
            Some(SessionRef { gateway: listed.gateway, key })
        });
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        if self.rows.is_empty() {
            return self.draw_list(area, buffer, cx);
        }
        let height = (self.rows.len() + 4).clamp(6, usize::from(area.height / 2).max(6)) as u16;
        let [list, detail] = area.layout(&Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]));
        self.draw_list(list, buffer, cx);
        detail::draw(&self.rows[self.cursor.at], &mut self.runs, self.in_runs, detail, buffer, cx);
    }

    fn input(&mut self, event: &Event, _: &mut Context) -> bool {
        let (on_job, on_run) = (self.cursor.click(event, self.rows.len()), self.runs.click(event));
        self.in_runs = on_run || (self.in_runs && !on_job);
        on_job || on_run || self.filter.input(event)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match (action, self.rows.get(self.cursor.at)) {
            (Action::Run, Some(listed)) => confirm(listed, Change::Run, cx),
            (Action::Toggle, Some(listed)) => {
                confirm(listed, if listed.job.enabled { Change::Disable } else { Change::Enable }, cx)
            }
            (Action::Open, Some(listed)) if self.in_runs => return self.runs.open_summary(listed.gateway, cx),
            (Action::NextPane, _) => self.in_runs ^= true,
            (Action::Back, _) if self.in_runs => self.in_runs = false,
            _ if self.in_runs && self.runs.act(action) => {}
            _ => return self.filter.act(action) || self.cursor.act(action, self.rows.len()),
        }
        true
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        self.filter.hints().unwrap_or_else(|| {
            let for_job = self.selected().into_iter().flat_map(|listed| {
                [
                    Hint::As(Action::Open, "transcript"),
                    Action::Run.into(),
                    Hint::As(Action::Toggle, if listed.job.enabled { "disable" } else { "enable" }),
                    Hint::As(Action::NextPane, if self.in_runs { "list" } else { "runs" }),
                    Action::Jump.into(),
                ]
            });
            for_job.chain([Action::Filter, Action::Help, Action::Quit].map(Hint::from)).collect()
        })
    }

    fn session(&self) -> Option<SessionRef> {
        self.session.clone()
    }
}
