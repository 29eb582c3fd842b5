//! `creel spend`.

use serde::Serialize;

use super::{Context, Exit, Outcome};
use crate::control::Mode;
use crate::fleet::spend::Spend;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A key or a unique label
    session: String,
}

/// A figure is null where nothing is known, and a lower bound unless `exact`.
#[derive(Serialize)]
struct Output<'a> {
    session: &'a str,
    #[serde(flatten)]
    own: Figures,
    tree_tokens: Option<u64>,
    tree_cost_usd: Option<f64>,
    exact: bool,
    caveats: Vec<String>,
    tokens_per_minute: u64,
    cost_usd_per_minute: f64,
    models: Vec<Part<'a>>,
    sessions: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Figures {
    tokens: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct Part<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    #[serde(flatten)]
    figures: Figures,
    #[serde(skip)]
    spend: Spend,
}

impl From<Spend> for Figures {
    fn from(spend: Spend) -> Self {
        // To a millionth of a dollar, which drops the noise of summing.
        Self { tokens: spend.tokens(), cost_usd: spend.dollars().map(|dollars| (dollars * 1e6).round() / 1e6) }
    }
}

impl<'a> Part<'a> {
    fn new(name: &'a str, key: Option<&'a str>, spend: Spend) -> Self {
        Self { name, key, figures: spend.into(), spend }
    }

    fn line(&self) -> String {
        let tokens = self.spend.tokens().map_or("?".into(), text::count);
        format!("{} {:>9} {tokens:>13} tokens", text::pad(self.name, 32), self.spend.dollars_text())
    }
}

pub async fn run(args: Args, cx: &Context) -> Outcome {
    let (link, key) = cx.session(&args.session, Mode::Wanted).await?;
    let id = link.read_subtree(&key).await?;
    let (fleet, now) = (link.fleet(), link.now());
    let (own, tree, rate) = (fleet.own_spend(id), fleet.tree_spend(id), fleet.burn(id, now).per_minute(now));
    let members = fleet
        .tree
        .subtree(id)
        .map(|id| Part::new(fleet.tree[id].name(), Some(fleet.tree[id].key()), fleet.own_spend(id)));
    let models = fleet
        .spend_by_model(id)
        .into_iter()
        .map(|(model, amount)| Part::new(model, None, Spend { amount, uncounted: 0 }));
    let Figures { tokens: tree_tokens, cost_usd: tree_cost_usd } = tree.into();
    let mut output = Output {
        session: &key,
        own: own.into(),
        tree_tokens,
        tree_cost_usd,
        exact: tree.is_exact(),
        caveats: fleet.spend_caveats(id),
        tokens_per_minute: rate.tokens,
        cost_usd_per_minute: rate.dollars,
        models: models.collect(),
        sessions: members.collect(),
    };
    output.sessions.sort_by_key(|part| std::cmp::Reverse(part.spend.amount.tokens));
    cx.print(&output, || {
        let mut lines =
            vec![Part::new(fleet.tree[id].name(), None, own).line(), Part::new("its whole tree", None, tree).line()];
        lines.extend(output.caveats.clone());
        lines.extend((rate.tokens > 0).then(|| format!("Burning {} tokens a minute.", text::count(rate.tokens))));
        for (title, parts) in [("By model", &output.models), ("By session", &output.sessions)] {
            lines.extend([String::new(), title.into()].into_iter().chain(parts.iter().map(Part::line)));
        }
        lines
    });
    Ok(Exit::Done)
}
