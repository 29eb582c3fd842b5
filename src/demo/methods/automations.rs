//! The `cron.*` methods.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{at_most, next_offset};
use crate::demo::frames::{Answer, Refusal, ok};
use crate::demo::world::{Asker, Job, World};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listing {
    #[serde(alias = "jobId")]
    id: Option<String>,
    include_disabled: bool,
    limit: Option<usize>,
    offset: usize,
}

fn page(asker: &Asker, listing: &Listing, field: &str, all: Vec<Value>) -> Answer {
    let (offset, limit) = (listing.offset, at_most(asker, "limit", listing.limit, 200)?.unwrap_or(50));
    let (total, next) = (all.len(), next_offset(offset, limit, all.len()));
    ok(json!({
        field: all.into_iter().skip(offset).take(limit).collect_vec(),
        "total": total, "offset": offset, "limit": limit, "hasMore": next.is_some(), "nextOffset": next,
    }))
}

pub fn status(world: &World) -> Answer {
    ok(json!({"enabled": true, "jobs": world.jobs.len()}))
}

pub fn list(world: &mut World, asker: &Asker, listing: Listing) -> Answer {
    let jobs = world.jobs.iter().filter(|job| job.enabled || listing.include_disabled);
    page(asker, &listing, "jobs", jobs.map(Job::described).collect())
}

pub fn runs(world: &mut World, asker: &Asker, listing: Listing) -> Answer {
    let jobs = world.jobs.iter().filter(|job| listing.id.as_ref().is_none_or(|id| *id == job.id));
    let runs = jobs.flat_map(|job| &job.runs).sorted_by_key(|run| run["ts"].as_i64()).rev();
    page(asker, &listing, "entries", runs.cloned().collect())
}

#[derive(Deserialize)]
pub struct Change {
    #[serde(alias = "jobId")]
    id: String,
    #[serde(default)]
    patch: Patch,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    enabled: Option<bool>,
}

fn find(world: &World, id: &str) -> Result<usize, Refusal> {
    world.jobs.iter().position(|job| job.id == id).ok_or_else(|| {
        Refusal::invalid(format!("Automation not found: {id}."))
            .with(json!({"code": "CRON_JOB_NOT_FOUND", "jobId": id}))
    })
}

pub fn run(world: &mut World, _: &Asker, Change { id, .. }: Change) -> Answer {
    ok(match world.fire_job(find(world, &id)?) {
        Some(run_id) => json!({"ok": true, "enqueued": true, "runId": run_id}),
        None => json!({"ok": true, "ran": false, "reason": "already-running"}),
    })
}

pub fn update(world: &mut World, _: &Asker, Change { id, patch }: Change) -> Answer {
    let index = find(world, &id)?;
    world.enable_job(index, patch.enabled.unwrap_or(world.jobs[index].enabled));
    ok(world.jobs[index].described())
}
