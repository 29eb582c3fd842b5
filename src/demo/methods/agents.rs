//! The agents and their workspaces, which exist only in memory.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use crate::demo::frames::{Answer, Refusal, ok, present};
use crate::demo::world::{Asker, World};

pub fn list() -> Answer {
    ok(json!({
        "defaultId": "main", "ownership": "explicit", "selectionRequired": true, "mainKey": "main",
        "scope": "per-sender", "agents": [{"id": "main"}, {"id": "coder"}],
    }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    agent_id: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

pub fn folder(world: &mut World, _: &Asker, Place { agent_id, path, offset, limit }: Place) -> Answer {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    let inside = world.files.iter().filter(|((agent, _), _)| *agent == agent_id).filter_map(|((_, path), file)| {
        let rest = path.strip_prefix(&prefix)?;
        let (name, size) = rest.split_once('/').map_or((rest, Some(file.text.len())), |(folder, _)| (folder, None));
        Some((size.is_some(), name, size, file.updated_at))
    });
    let entries = inside.sorted().unique_by(|entry| entry.1).collect_vec();
    let page = entries.iter().skip(offset).take(limit.unwrap_or(250)).map(|&(is_file, name, size, updated_at)| {
        let kind = if is_file { "file" } else { "directory" };
        let path = format!("{prefix}{name}");
        present(json!({"path": path, "name": name, "kind": kind, "size": size, "updatedAtMs": updated_at}))
    });
    let parent = (!path.is_empty()).then(|| path.rsplit_once('/').map_or("", |(parent, _)| parent));
    ok(present(json!({
        "agentId": agent_id, "path": path, "parentPath": parent, "entries": page.collect_vec(),
        "totalEntries": entries.len(), "offset": offset,
    })))
}

pub fn file(world: &mut World, _: &Asker, Place { agent_id, path, .. }: Place) -> Answer {
    let file = world.files.get(&(agent_id.clone(), path.clone())).ok_or_else(|| {
        Refusal::invalid("workspace file not found").with(json!({"type": "workspace_file_not_found", "path": path}))
    })?;
    ok(json!({"agentId": agent_id, "file": {
        "path": path, "name": path.rsplit('/').next(), "size": file.text.len(), "updatedAtMs": file.updated_at,
        "mimeType": "text/plain", "encoding": "utf8", "content": file.text,
    }}))
}
