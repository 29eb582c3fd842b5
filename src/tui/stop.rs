//! `s`: ending one session's turn.

use itertools::Itertools;
use ratatui::text::Line;

use super::action::Action;
use super::context::{Context, SessionRef};
use super::widget::Confirm;
use crate::control::Ask;
use crate::control::stop::{self, Outcome};
use crate::look::Role;

pub fn ask(cx: &mut Context, session: SessionRef) {
    let (link, name) = (cx.link(&session).clone(), cx.name_of(&session));
    let kill_tree = format!("{} kills the whole tree.", cx.keymap.key(Action::Kill));
    let (has_turn, sentences) = link.fleet().stop_forecast(&session.key);
    if !has_turn {
        return cx.say(Role::Attention, format!("{} {kill_tree}", sentences.join(" ")));
    }
    let title = format!("Stop {name}{}?", cx.on(session.gateway));
    let shown = [&title].into_iter().chain(&sentences).join("\n");
    let lines = Itertools::intersperse(sentences.into_iter().map(Line::from), Line::default()).collect();
    let confirm = Confirm::new(title, "stop", lines, move |reason, cx| {
        cx.say(Role::Muted, format!("Asking the gateway to end {name}'s turn…"));
        let stopping = async move { stop::stop(&link, session.key, Ask { shown, reason, who: None }).await };
        cx.then(stopping, move |report, cx| {
            let said = report.sentences(&name).join(" ");
            match report.outcome {
                Outcome::Stopped | Outcome::WasIdle if report.still_running.is_empty() => cx.say(Role::Success, said),
                Outcome::Stopped | Outcome::WasIdle => cx.say(Role::Attention, format!("{said} {kill_tree}")),
                _ => cx.alert(said),
            }
        });
    });
    cx.open(confirm.with_reason());
}
