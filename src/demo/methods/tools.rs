//! `tools.invoke`, which offers Lobster's `resume` and nothing else.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::demo::frames::{Answer, ok};
use crate::demo::world::{Asker, Resume, World};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    #[serde(alias = "tool")]
    name: String,
    session_key: Option<String>,
    agent_id: Option<String>,
    #[serde(default)]
    args: Value,
}

pub enum Failure {
    Invalid(String),
    NotFound(String),
    Failed(String),
}

/// Calls `done` when the tool has run. Shared with the HTTP route.
pub fn run(
    world: &mut World,
    call: Invocation,
    done: impl FnOnce(&mut World, Result<Value, Failure>) + Send + 'static,
) {
    // The gateway says no more than this, whatever went wrong and however far the tool got.
    let failed = || Failure::Failed("tool execution failed".into());
    if call.agent_id.is_none() && call.session_key.is_none_or(|key| !key.starts_with("agent:")) {
        let message = "Multiple agents are configured, but session key \"main\" has no explicit owner. \
            Pass agentId or use an agent-prefixed session key.";
        return done(world, Err(Failure::Invalid(message.into())));
    }
    if call.name != "lobster" {
        return done(world, Err(Failure::NotFound(format!("Tool not available: {}", call.name))));
    }
    match Resume::deserialize(&call.args) {
        Ok(resume) => world.resume_lobster(&resume, move |world, result| done(world, result.ok_or_else(failed))),
        Err(_) => done(world, Err(failed())),
    }
}

pub fn invoke(world: &mut World, asker: &Asker, call: Invocation) -> Option<Answer> {
    let (asker, name) = (asker.clone(), call.name.clone());
    run(world, call, move |world, outcome| {
        let failure =
            |code, message| json!({"ok": false, "toolName": name, "error": {"code": code, "message": message}});
        let payload = match outcome {
            Ok(output) => json!({"ok": true, "toolName": name, "output": output, "source": "plugin"}),
            Err(Failure::Invalid(message)) => failure("validation_error", message),
            Err(Failure::NotFound(message)) => failure("not_found", message),
            Err(Failure::Failed(message)) => failure("internal_error", message),
        };
        world.answer(&asker, &ok(payload));
    });
    None
}
