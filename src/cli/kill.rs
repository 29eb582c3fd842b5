//! `creel kill`.

use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use serde::Serialize;

use super::context::{resolve, warn};
use super::{Context, Exit, Failure, Outcome};
use crate::config::parse_duration;
use crate::control::kill::{self, Also, Lane, Report, Verdict};
use crate::control::{Ask, Link, Mode, automations};
use crate::fleet::Unresolved;
use crate::fleet::forecast::Named;
use crate::protocol::session::{Describe, Key};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Keys or unique labels
    #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "SESSION")]
    sessions: Vec<String>,
    /// Kill everything that runs
    #[arg(long)]
    all: bool,
    /// Also disable the automations that would start these sessions again
    #[arg(long)]
    disable_automations: bool,
    /// Also deny the Lobster gates that these sessions have raised
    #[arg(long)]
    deny_gates: bool,
    /// Keep watching for this long afterwards, and fail if anything wakes
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    watch: Option<Duration>,
    /// Why, for History
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Default, Serialize)]
struct Output {
    verified: bool,
    killed: Vec<Key>,
    survivors: Vec<Key>,
    lanes: Vec<Lane>,
    /// The outcome in words, then what the kill did not stop.
    notes: Vec<String>,
}

struct Victims {
    link: Link,
    roots: Vec<Key>,
}

pub async fn run(args: Args, cx: &Context) -> Outcome {
    cx.require_write()?;
    let also = Also { disable_automations: args.disable_automations, deny_gates: args.deny_gates };
    let (victims, mut exit) = choose(&args, cx).await?;
    let ask = Ask { shown: confirm(&args, &victims, cx).await?, reason: args.reason.clone(), who: None };
    let results = join_all(victims.iter().map(|victims| carry_out(victims, also, args.watch, ask.clone()))).await;

    let mut output = Output { verified: exit == Exit::Done, ..Output::default() };
    for (Victims { link, roots }, (report, extras)) in victims.iter().zip(results) {
        output.verified &= report.is_verified();
        output.killed.extend(report.killed().map(|session| session.key.clone()));
        output.survivors.extend(report.survivors().map(|lane| lane.session.key.clone()));
        exit = exit.max(match report.verdict {
            Some(Verdict::Unknown(_)) => Exit::Unknown,
            _ => Exit::done_if(report.is_verified() && extras.iter().all(Result::is_ok)),
        });
        output.notes.push(report.sentence());
        output.notes.extend(extras.into_iter().map(|extra| extra.unwrap_or_else(|failure| failure)));
        output.notes.extend(link.fleet().forecast(roots).caveats());
        output.lanes.extend(report.lanes);
    }
    if victims.is_empty() {
        output.notes.push("Nothing is running.".into());
    }
    let lanes = || output.lanes.iter().map(|lane| format!("  {}: {}", lane.session.label, lane.fate));
    cx.print(&output, || lanes().chain(output.notes.iter().cloned()));
    Ok(exit)
}

async fn choose(args: &Args, cx: &Context) -> Result<(Vec<Victims>, Exit), Failure> {
    let mode = if args.deny_gates { Mode::Wanted } else { Mode::Rows };
    if let Some(victims) = without_listing(args, mode, cx).await? {
        return Ok((vec![victims], Exit::Done));
    }
    let (links, exit) = cx.listed(mode).await?;
    let named: Vec<_> = args.sessions.iter().map(|name| resolve(&links, name)).try_collect()?;
    let victims = links.into_iter().map(|link| {
        let own = named.iter().filter(|(on, _)| on.id == link.id).map(|(_, key)| key.clone()).unique();
        let roots = if args.all { link.fleet().live_roots() } else { own.collect() };
        Victims { link, roots }
    });
    Ok((victims.filter(|victims| !victims.roots.is_empty()).collect(), if args.all { exit } else { Exit::Done }))
}

/// Full keys and `--yes` need no list, so the kill leaves at once even if the gateway is slow to make one.
async fn without_listing(args: &Args, mode: Mode, cx: &Context) -> Result<Option<Victims>, Failure> {
    let are_keys = !args.all && args.sessions.iter().all(|name| name.starts_with("agent:"));
    if !are_keys || !cx.flags.yes || cx.targets()?.len() > 1 {
        return Ok(None);
    }
    let link = cx.open(mode)?.remove(0);
    link.connected().await?;
    let mut roots = vec![];
    for name in args.sessions.iter().unique() {
        let described = link.call(&Describe { key: name }).await?;
        roots.push(described.session.ok_or_else(|| Exit::Failed.because(Unresolved::Missing(name.clone())))?.key);
    }
    Ok(Some(Victims { link, roots }))
}

async fn confirm(args: &Args, victims: &[Victims], cx: &Context) -> Result<String, Failure> {
    let mut facts = vec![];
    for Victims { link, roots } in victims {
        if !cx.flags.yes {
            automations::refresh(link).await.ok();
            link.inbox_filled().await?;
        }
        let fleet = link.fleet();
        let forecast = fleet.forecast(roots);
        facts.push(match &forecast.ending[..] {
            [] => format!("Nothing is known to run there now on {}.", link.name()),
            ending => format!("This ends, on {}: {}.", link.name(), Named::list_all(ending)),
        });
        facts.extend(forecast.caveats());
    }
    if victims.is_empty() {
        return Ok(String::new());
    }
    if !args.all || cx.flags.yes {
        return cx.confirm(&facts, "Kill them?");
    }
    let shown = facts.iter().map(|fact| text::line(fact)).join("\n");
    let typed = cx.ask(&format!("{shown}\nType \"{}\" to go on:", kill::PHRASE))?;
    if typed == kill::PHRASE { Ok(shown) } else { Err(Exit::Failed.because("nothing was done")) }
}

async fn carry_out(
    Victims { link, roots }: &Victims,
    also: Also,
    watch: Option<Duration>,
    ask: Ask,
) -> (Report, Vec<Result<String, String>>) {
    let (mut report, extras) =
        tokio::join!(kill::kill(link, roots, ask.clone(), |_| {}), also.carry_out(link, roots, ask));
    if let Some(watch) = watch.filter(|_| report.is_verified()) {
        warn(format_args!("{} Watching…", report.sentence()));
        if let Ok(woken) = tokio::time::timeout(watch, kill::woken(link, roots)).await {
            report.revoke(woken);
        }
    }
    (report, extras)
}
