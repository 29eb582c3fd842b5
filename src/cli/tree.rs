//! `creel tree`.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use serde::Serialize;

use super::context::resolve;
use super::{Context, Outcome};
use crate::control::{Link, Mode};
use crate::fleet::rules::{Finding, Level};
use crate::fleet::{Fleet, Id, State, Survey};
use crate::protocol::Millis;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Only this session and what it spawned
    session: Option<String>,
}

#[derive(Serialize)]
struct Listing<'a> {
    sessions: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    key: &'a str,
    label: &'a str,
    parent: Option<&'a str>,
    state: State,
    /// Has a run of its own.
    active: bool,
    active_descendants: usize,
    depth: usize,
    agent: Option<&'a str>,
    gateway: &'a str,
    elapsed_ms: Option<Millis>,
    error: Option<&'a str>,
    findings: Vec<Finding>,
}

pub async fn run(args: Args, cx: &Context) -> Outcome {
    let (mut links, exit) = cx.listed(Mode::Rows).await?;
    let root = args.session.map(|name| resolve(&links, &name)).transpose()?;
    if let Some((link, _)) = &root {
        links = vec![link.clone()];
    }
    try_join_all(links.iter().map(Link::inbox_filled)).await?;
    let fleets: Vec<_> = links.iter().map(|link| (link, link.fleet())).collect();
    let entries = fleets
        .iter()
        .flat_map(|(link, fleet)| entries(link, fleet, root.as_ref().and_then(|(_, key)| fleet.tree.id(key))));
    let listing = Listing { sessions: entries.collect() };
    cx.print(&listing, || lines(&listing.sessions, links.len() > 1));
    Ok(exit)
}

/// Each session after its parent, the most pressing first.
fn entries<'a>(link: &'a Link, fleet: &'a Fleet, root: Option<Id>) -> Vec<Entry<'a>> {
    let survey = Survey::of(fleet, link.now());
    let least_first = |ids: &mut [(Id, usize)]| {
        ids.sort_by_key(|&(id, depth)| {
            let born = fleet.tree[id].row.created_at.unwrap_or_default();
            (survey[id].urgency, if depth == 0 { survey[id].updated_at } else { -born }, Reverse(fleet.tree[id].name()))
        });
    };
    let mut stack: Vec<_> = root.map_or_else(|| fleet.tree.roots().map(|id| (id, 0)).collect(), |root| vec![(root, 0)]);
    least_first(&mut stack);
    let mut entries = vec![];
    while let Some((id, depth)) = stack.pop() {
        let (session, first) = (&fleet.tree[id], stack.len());
        stack.extend(session.children.iter().map(|&child| (child, depth + 1)));
        least_first(&mut stack[first..]);
        entries.extend(session.is_listed().then(|| Entry {
            key: session.key(),
            label: session.name(),
            parent: session.row.spawner().map(|key| &**key),
            state: survey[id].state,
            active: session.is_active(),
            active_descendants: survey[id].active_below,
            depth,
            agent: session.row.agent(),
            gateway: link.name(),
            elapsed_ms: session.elapsed(survey.now),
            error: session.row.last_run_error.as_deref(),
            findings: survey.subject(fleet, id).findings().collect(),
        }));
    }
    entries
}

fn lines(entries: &[Entry], name_gateways: bool) -> Vec<String> {
    let name = |entry: &Entry| {
        format!("{}{} {}", "  ".repeat(entry.depth.min(12)), entry.state.glyph(), text::fit(entry.label, 40))
    };
    let names = entries.iter().map(|entry| text::width(&name(entry))).max().unwrap_or(0);
    let line = |entry: &Entry| {
        let elapsed = entry.elapsed_ms.map(text::duration).unwrap_or_default();
        let gateway = if name_gateways { format!("{}  ", entry.gateway) } else { String::new() };
        let warnings =
            entry.findings.iter().filter(|it| it.level == Level::Warning).map(|it| format!("  ▲ {}", it.summary));
        let (name, state) = (text::pad(&name(entry), names), entry.state.word());
        format!("{name}  {state:11} {elapsed:>7}  {gateway}{}{}", entry.key, String::from_iter(warnings))
    };
    if entries.is_empty() { vec!["No sessions.".into()] } else { entries.iter().map(line).collect() }
}
