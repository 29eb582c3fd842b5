//! The History tab: every decision, stop and kill.

use std::time::Duration;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use tokio::time::Instant;

use super::action::Action;
use super::approvals::{SheetView, take_list};
use super::context::{Context, SessionRef, Task};
use super::view::{Hint, View};
use super::widget::{self, Cursor, Filter, Pane};
use crate::fleet::inbox::Row;
use crate::journal::history::Record;
use crate::journal::{Journal, JournalError};
use crate::look::{Role, Theme};
use crate::text;

const PAGE: u32 = 200;
/// While the panel is busy, the journal is asked for news no more often than this.
const FRESH_FOR: Duration = Duration::from_millis(500);

type Edition = (i64, i64);

struct Loaded {
    edition: Edition,
    records: Vec<Record>,
    is_all: bool,
}

#[derive(Default)]
pub struct History {
    loaded: Option<Loaded>,
    loading: Option<Task<Result<Option<Loaded>, JournalError>>>,
    asked: Option<(u64, Instant)>,
    trouble: Option<String>,
    /// Indexes of the records that pass the filter.
    listed: Vec<usize>,
    cursor: Cursor,
    filter: Filter,
    detail: SheetView,
    shown: Option<Record>,
    session: Option<SessionRef>,
    is_reading: bool,
}

/// `None` if the edition that is `known` is still the latest.
async fn load(journal: Journal, known: Option<Edition>, count: u32) -> Result<Option<Loaded>, JournalError> {
    let edition = journal.history_edition().await?;
    if known == Some(edition) {
        return Ok(None);
    }
    let records = journal.history(None, count).await?;
    Ok(Some(Loaded { edition, is_all: records.len() < count as usize, records }))
}

impl History {
    fn records(&self) -> &[Record] {
        self.loaded.as_ref().map_or(&[], |loaded| &loaded.records)
    }

    fn selected(&self) -> Option<&Record> {
        self.listed.get(self.cursor.at).map(|&index| &self.records()[index])
    }

    fn ask_for_news(&mut self, cx: &Context) {
        let is_near_end = self.filter.is_active() || self.cursor.at + 50 > self.listed.len();
        let wants_more =
            is_near_end && self.trouble.is_none() && self.loaded.as_ref().is_some_and(|loaded| !loaded.is_all);
        let is_due = self.asked.is_none_or(|(generation, at)| generation != cx.generation && at.elapsed() > FRESH_FOR);
        if self.loading.is_none() && (wants_more || is_due) {
            let known = self.loaded.as_ref().filter(|_| !wants_more).map(|loaded| loaded.edition);
            let count = (self.records().len() as u32 * if wants_more { 4 } else { 1 }).max(PAGE) + 1;
            self.loading = Some(cx.spawn(load(cx.links[0].journal.clone(), known, count)));
            self.asked = Some((cx.generation, Instant::now()));
        }
    }

    /// Puts the cursor on the record with the id `keep`, or else on the best match.
    fn relist(&mut self, keep: Option<i64>) {
        let score = |it: &Record| {
            let optional = [&it.session, &it.reason].map(|text| text.as_deref().unwrap_or_default());
            self.filter
                .score([&it.subject, &it.action, &it.outcome, &it.who].map(String::as_str).into_iter().chain(optional))
        };
        let listed: Vec<_> =
            (0..self.records().len()).filter(|&index| score(&self.records()[index]).is_some()).collect();
        let rank = |&at: &usize| (Some(self.records()[listed[at]].id) == keep, score(&self.records()[listed[at]]));
        self.cursor.at = (0..listed.len()).rev().max_by_key(rank).unwrap_or(0);
        self.listed = listed;
    }

    fn draw_list(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let mut inner = Pane::new("History").focused(!self.is_reading).draw(area, buffer, theme);
        self.filter.draw(&mut inner, buffer, theme);
        let window = self.cursor.window(self.listed.len(), inner);
        for (at, row) in window.clone().zip(inner.rows()) {
            let record = &self.records()[self.listed[at]];
            if at == self.cursor.at {
                buffer.set_style(row, theme.style(Role::Selection));
            }
            let when = format!("{}  ", text::date_time(record.at).get(5..16).unwrap_or_default());
            let mut line = Line::from_iter([
                theme.span(Role::Muted, when),
                theme.span(Role::Accent, text::pad(&record.action, 9)),
            ]);
            let outcome = theme.span(outcome_role(&record.outcome), text::fit(&record.outcome, 24));
            let room = row.width.saturating_sub(line.width() as u16);
            line.extend(widget::spread(record.subject.as_str().into(), vec![outcome], room));
            line.render(row, buffer);
        }
        Pane::thumb(window, self.listed.len(), area, buffer, theme);
        let (headline, advice) = match &self.trouble {
            _ if !self.listed.is_empty() => return,
            Some(trouble) => ("The history cannot be read.", trouble.as_str()),
            None if self.loaded.is_none() => return,
            None if self.filter.is_active() => ("Nothing matches.", "Esc clears the filter."),
            None => (
                "Nothing has been decided yet.",
                "Every approval, answer, stop and kill made with creel appears here, with what was on screen and how it ended.",
            ),
        };
        widget::empty(headline, advice, inner, buffer, theme);
    }
}

fn outcome_role(outcome: &str) -> Role {
    match outcome {
        "approved" | "answered" | "verified" | "stopped" => Role::Success,
        "failed" | "unknown" | "still pending" | "still running" | "survivors" | "refused" => Role::Danger,
        _ => Role::Muted,
    }
}

fn rows(record: &Record) -> Vec<Row> {
    let facts = record.facts().map(|(name, value)| Row::Fact { indent: 0, name: name.into(), value });
    let shown =
        [Row::Heading("What was on screen".into()), Row::Text { indent: 0, text: record.shown.trim_end().into() }];
    let shown = shown.into_iter().filter(|_| !record.shown.is_empty());
    [Row::Prompt(record.subject.clone())].into_iter().chain(facts).chain(shown).collect()
}

impl View for History {
    fn update(&mut self, cx: &mut Context) {
        // At the top, the cursor stays at the top and so on the newest.
        let keep = self.selected().filter(|_| self.cursor.at > 0).map(|record| record.id);
        if let Some(result) = self.loading.as_mut().and_then(Task::take) {
            (self.loading, self.trouble) = (None, result.as_ref().err().map(ToString::to_string));
            if let Ok(Some(loaded)) = result {
                self.loaded = Some(loaded);
                self.relist(keep);
            }
        }
        if self.filter.take_change() {
            self.relist(keep.filter(|_| !self.filter.is_active()));
        }
        self.ask_for_news(cx);
        if self.selected() != self.shown.as_ref() {
            self.shown = self.selected().cloned();
            self.detail = SheetView::new(self.shown.as_ref().map(rows).unwrap_or_default());
            self.session = self.shown.as_ref().and_then(|record| {
                let gateway = cx.links.iter().position(|link| link.id == record.gateway)?;
                Some(SessionRef { gateway, key: record.session.as_deref()?.into() })
            });
        }
        self.is_reading &= self.shown.is_some();
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        let list = take_list(&mut area, 50, self.listed.len() + 3, self.shown.is_some(), self.is_reading);
        self.draw_list(list, buffer, &cx.theme);
        if let Some(record) = &self.shown {
            let inner =
                Pane::new(&format!("Record {}", record.id)).focused(self.is_reading).draw(area, buffer, &cx.theme);
            self.detail.draw(inner, area, buffer, &cx.theme);
        }
    }

    fn input(&mut self, event: &Event, _: &mut Context) -> bool {
        self.filter.input(event) || self.cursor.click(event, self.listed.len()) || self.detail.scroll.wheel(event)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::Open | Action::Right if !self.is_reading => self.is_reading = true,
            Action::NextPane => self.is_reading = !self.is_reading,
            Action::Back | Action::Left if self.is_reading => self.is_reading = false,
            Action::Copy if let Some(record) = &self.shown => {
                cx.copy(record.to_string());
                cx.say(Role::Muted, "Copied.");
            }
            _ if self.is_reading && action != Action::Filter => return self.detail.scroll.act(action),
            _ => {
                self.is_reading = false;
                return self.filter.act(action) || self.cursor.act(action, self.listed.len());
            }
        }
        true
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        let read = if self.is_reading { Action::Back.into() } else { Hint::As(Action::Open, "read") };
        let of_record = self
            .shown
            .iter()
            .flat_map(|_| [read, Action::Copy.into()])
            .chain(self.session.iter().map(|_| Action::Jump.into()));
        let always = [Action::Filter, Action::Help, Action::Quit].map(Hint::from);
        self.filter.hints().unwrap_or_else(|| of_record.chain(always).collect())
    }

    fn session(&self) -> Option<SessionRef> {
        self.session.clone()
    }
}
