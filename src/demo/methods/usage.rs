//! `sessions.usage`: exact, but read from a cache that only a request sets refreshing.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::demo::frames::{Answer, both, ok, present};
use crate::demo::scripts::{Model, Usage};
use crate::demo::world::{Asker, Body, DAY, Millis, World};

/// In a script's seconds.
const REFRESH: f64 = 1.5;

#[derive(Deserialize)]
pub struct Ask {
    key: String,
    range: Option<String>,
}

pub fn usage(world: &mut World, _: &Asker, ask: Ask) -> Answer {
    let Some(id) = world.find_even_deleted(&ask.key) else {
        let totals = totals(Model::SCRIPTED, Usage::default());
        return ok(json!({"updatedAt": world.now, "sessions": [], "totals": totals, "aggregates": {"byModel": []}}));
    };
    let (read, written) = (world[id].usage_read, world[id].transcript.len());
    let fresh = read.is_some_and(|(entries, _)| entries == written);
    if !fresh {
        world.after(world.paced(REFRESH), move |world| world[id].usage_read = Some((written, world.now)));
    }

    let (session, model) = (&world[id], world[id].model());
    let since = if ask.range.as_deref() == Some("all") { Millis::MIN } else { world.now - 30 * DAY };
    let (mut sum, mut count) = (Usage::default(), 0);
    for entry in session.transcript.iter().take(read.map_or(0, |(entries, _)| entries)).filter(|it| it.at >= since) {
        if let Body::Reply { usage, .. } = entry.body {
            sum += usage;
            count += 1;
        }
    }
    let totals = totals(model, sum);
    let by_model =
        (count > 0).then(|| json!({"provider": model.provider, "model": model.name, "count": count, "totals": totals}));
    let stale = usize::from(!fresh);
    ok(json!({
        "updatedAt": world.now,
        "sessions": [{
            "key": ask.key, "sessionId": session.session_id, "agentId": session.agent(),
            "updatedAt": session.updated_at(), "modelProvider": model.provider, "model": model.name,
            "usage": read.map(|_| both(&totals, json!({"modelUsage": by_model.as_slice()}))),
        }],
        "totals": totals,
        "aggregates": {"byModel": by_model.as_slice()},
        "cacheStatus": present(json!({
            "status": if fresh { "fresh" } else { "refreshing" }, "cachedFiles": usize::from(read.is_some()),
            "pendingFiles": stale, "staleFiles": stale, "refreshedAt": read.map(|(_, at)| at),
        })),
    }))
}

fn totals(model: Model, usage: Usage) -> Value {
    let cost = model.cost(usage);
    json!({
        "input": usage.input, "output": usage.output, "cacheRead": 0, "cacheWrite": 0, "totalTokens": usage.total(),
        "totalCost": cost.total(), "inputCost": cost.input, "outputCost": cost.output, "cacheReadCost": 0,
        "cacheWriteCost": 0, "missingCostEntries": 0,
    })
}
