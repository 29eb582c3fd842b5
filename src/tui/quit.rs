//! Quitting, which asks first while something would be left half seen.

use ratatui::text::Line;

use super::context::{Context, Effect};
use super::widget::Confirm;

pub fn ask(cx: &mut Context) {
    let mut lines: Vec<Line> = cx.holds().map(|why| why.to_string().into()).collect();
    for link in &cx.links {
        let fleet = link.fleet();
        let running = fleet.inbox.running().map(|(item, _)| &item.prompt);
        lines.extend(running.map(|prompt| {
            format!("\"{prompt}\" is still running. It goes on, and its outcome will be unknown.").into()
        }));
    }
    if lines.is_empty() {
        return cx.effects.push(Effect::Quit);
    }
    cx.open(Confirm::new("Quit now?", "quit", lines, |_, cx| cx.effects.push(Effect::Quit)));
}
