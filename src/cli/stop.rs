//! `creel stop`.

use serde::Serialize;

use super::{Context, Exit, Outcome};
use crate::control::{Ask, Mode, stop};
use crate::protocol::session::Key;

#[derive(clap::Args)]
pub struct Args {
    /// A key or a unique label
    session: String,
    /// Why, for History
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Output<'a> {
    session: &'a str,
    stopped: bool,
    still_running: Vec<&'a Key>,
    #[serde(flatten)]
    outcome: &'a stop::Outcome,
}

pub async fn run(args: Args, cx: &Context) -> Outcome {
    cx.require_write()?;
    let (link, key) = cx.session(&args.session, Mode::Rows).await?;
    let (_, forecast) = link.fleet().stop_forecast(&key);
    let shown = cx.confirm(&forecast, &format!("Stop {} on {}?", args.session, link.name()))?;
    let report = stop::stop(&link, key.clone(), Ask { shown, reason: args.reason, who: None }).await;
    let still_running = report.still_running.iter().map(|session| &session.key).collect();
    let output = Output {
        session: &key,
        stopped: report.outcome == stop::Outcome::Stopped,
        still_running,
        outcome: &report.outcome,
    };
    cx.print(&output, || report.sentences(&args.session));
    Ok(match report.outcome {
        stop::Outcome::Stopped | stop::Outcome::WasIdle => Exit::Done,
        stop::Outcome::StillRunning | stop::Outcome::Refused(_) => Exit::Failed,
        stop::Outcome::Unknown(_) => Exit::Unknown,
    })
}
