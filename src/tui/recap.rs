//! Since you last looked: a line on opening, and the sessions behind it.

use std::time::Duration;

use itertools::Itertools;
use ratatui::text::Line;
use tokio::time::Instant;

use super::action::Action;
use super::context::{Context, SessionRef};
use super::widget::{Choice, Menu};
use crate::fleet::State;
use crate::fleet::recap::LastLook;
use crate::fleet::spend::Spend;
use crate::look::Role;
use crate::text;

const MARK: &str = "last_look";
/// How long the line stays, unless it is dismissed.
const SHOWN_FOR: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Recaps {
    /// With the gateway that each belongs to.
    looks: Vec<(usize, LastLook)>,
    shown_until: Option<Instant>,
    line: Option<String>,
}

pub fn load(cx: &Context) {
    for (gateway, link) in cx.links.iter().cloned().enumerate() {
        cx.then(async move { link.journal.mark(&link.id, MARK).await }, move |mark, cx| {
            let look = mark.ok().flatten().and_then(|json| serde_json::from_str(&json).ok());
            cx.recaps.looks.extend(look.map(|look| (gateway, look)));
            cx.recaps.shown_until = Some(Instant::now() + SHOWN_FOR);
            refresh(cx);
        });
    }
}

/// A gateway that was down was not looked at.
pub fn save(cx: &Context) {
    for link in cx.links.iter().filter(|link| link.hello().is_some()) {
        let look = link.fleet().look_now(link.now());
        link.journal.set_mark(&link.id, MARK, Some(text::json(&look)));
    }
}

pub fn dismiss(cx: &mut Context) {
    (cx.recaps.shown_until, cx.recaps.line) = (None, None);
}

pub fn refresh(cx: &mut Context) {
    cx.recaps.line = cx.recaps.shown_until.filter(|&until| until > Instant::now()).and_then(|_| sentence(cx));
}

pub fn line(cx: &Context) -> Option<Line<'static>> {
    let more = cx.theme.span(Role::Muted, format!("  {} details", cx.keymap.key(Action::Recap)));
    Some(Line::from_iter([cx.theme.span(Role::Accent, cx.recaps.line.clone()?), more]))
}

fn sentence(cx: &Context) -> Option<String> {
    let recaps = cx.recaps.looks.iter().map(|(gateway, look)| cx.links[*gateway].fleet().recap(look));
    let recaps = recaps.filter(|recap| !recap.is_empty()).collect_vec();
    let (gateway, look) = cx.recaps.looks.first().filter(|_| !recaps.is_empty())?;
    let counts = [
        (recaps.iter().map(|recap| recap.finished.len()).sum::<usize>(), "finished"),
        (recaps.iter().map(|recap| recap.failed.len()).sum(), "failed or killed"),
        (recaps.iter().map(|recap| recap.waiting.len()).sum(), "started waiting"),
    ];
    let spend: Spend = recaps.iter().map(|recap| recap.spend).sum();
    let parts = counts.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| format!("{count} {what}"));
    let parts = parts.chain([format!("{} spent", spend.dollars_text())]).join(", ");
    Some(format!("Since you last looked, {}: {parts}.", text::ago(cx.links[*gateway].now() - look.at)))
}

pub fn open(cx: &mut Context) {
    let mut choices = vec![];
    for &(gateway, ref look) in &cx.recaps.looks {
        let (fleet, now) = (cx.links[gateway].fleet(), cx.links[gateway].now());
        let recap = fleet.recap(look);
        let waiting = recap.waiting.iter().map(|&place| &fleet.inbox.items()[place]);
        let waiting = waiting.filter_map(|item| {
            Some((fleet.tree.get(item.session.as_ref()?)?, format!("◆ {}", item.prompt), item.raised_at))
        });
        let ended = recap.failed.iter().chain(&recap.finished).map(|&id| &fleet.tree[id]).map(|session| {
            let state = State::at_rest(session);
            let error = session.row.last_run_error.as_deref().unwrap_or_default();
            (session, format!("{} {} {error}", state.glyph(), state.word()), session.row.ended_at)
        });
        choices.extend(waiting.chain(ended).map(|(session, detail, at)| Choice {
            value: SessionRef { gateway, key: session.key().clone() },
            name: session.name().into(),
            detail,
            note: at.map(|at| text::ago(now - at)).unwrap_or_default(),
        }));
    }
    if choices.is_empty() {
        return cx.say(Role::Muted, "Nothing has ended or started waiting since this panel was last closed.");
    }
    dismiss(cx);
    cx.open(Menu::new("Since you last looked", choices, |session, cx| cx.reveal(session)));
}
