//! Stepping through a Lobster workflow file.

use std::fs;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::demo::frames::{both, present};

#[derive(Deserialize)]
struct Workflow {
    steps: Vec<WorkflowStep>,
}

#[derive(Deserialize)]
struct WorkflowStep {
    id: String,
    command: Option<String>,
    approval: Option<String>,
    stdin: Option<String>,
    input: Option<Value>,
}

/// The commands up to the next gate or the end.
pub struct Stretch {
    pub commands: Vec<String>,
    /// The checkpoint to save there, and the request to return.
    pub gate: Option<(Value, Value)>,
}

/// Reads the workflow file again and enters it by step number, as Lobster does, whatever has been edited since.
pub fn next_stretch(mut checkpoint: Value) -> anyhow::Result<Stretch> {
    let path = checkpoint["filePath"].as_str().context("no file")?.to_owned();
    let workflow: Workflow = serde_saphyr::from_str(&fs::read_to_string(&path)?)?;
    let from = usize::deserialize(&checkpoint["resumeAtIndex"])?;
    let (args, mut steps) = (checkpoint["args"].take(), checkpoint["steps"].take());
    let mut commands = Vec::new();
    for (index, step) in workflow.steps.into_iter().enumerate().skip(from) {
        let (gate, request) = if let Some(prompt) = step.approval {
            let source = step.stdin.as_deref().and_then(|it| it.strip_prefix('$')?.split('.').next());
            let item = source.and_then(|source| steps[source].get("json"));
            let request = json!({
                "type": "approval_request", "prompt": prompt, "items": item.as_slice(),
                "preview": item.map(|it| it.to_string()),
            });
            (json!({"approvalStepId": step.id, "approvalIdentity": {}}), present(request))
        } else if let Some(input) = step.input {
            let gate = json!({"inputStepId": step.id, "inputSchema": input["responseSchema"], "inputSubject": null});
            (gate, json!(both(json!({"type": "input_request", "subject": null}), input)))
        } else {
            let command = step.command.unwrap_or_default();
            let printed = command.split('\'').nth(1).and_then(|quoted| serde_json::from_str::<Value>(quoted).ok());
            steps[&step.id] = present(json!({"id": step.id, "json": printed}));
            commands.push(command.replace("$LOBSTER_ARG_NAME", args["name"].as_str().unwrap_or_default()));
            continue;
        };
        let position = json!({"filePath": path, "resumeAtIndex": index + 1, "steps": steps, "args": args});
        return Ok(Stretch { commands, gate: Some((json!(both(position, gate)), request)) });
    }
    Ok(Stretch { commands, gate: None })
}
