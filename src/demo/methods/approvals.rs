//! Listing and settling approvals and questions.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::demo::frames::{Answer, Refusal, ok};
use crate::demo::world::{Approval, ApprovalKind, Asker, Millis, Question, World};

/// Looks empty to all but an admin.
pub fn list(world: &World, asker: &Asker, kind: ApprovalKind) -> Answer {
    let pending = world.approvals.iter().filter(|it| asker.is_admin && it.kind == kind && it.verdict.is_none());
    ok(pending.map(Approval::listed).collect_vec())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    timeout_ms: Option<Millis>,
    #[serde(default)]
    two_phase: bool,
    #[serde(flatten)]
    fields: Value,
}

/// An approval that a client asks for, as a plugin or a node does.
pub fn request(world: &mut World, asker: &Asker, request: Request) -> Answer {
    if !request.two_phase {
        return Err(Refusal::invalid("the demo takes only twoPhase approval requests"));
    }
    let kind = if asker.method.starts_with("exec") { ApprovalKind::Exec } else { ApprovalKind::Plugin };
    let approval = world.raise(kind, request.fields, None, request.timeout_ms);
    let (id, listed) = (approval.id.clone(), approval.listed());
    world.deny_if_unseen(&id, kind, Some(asker.client));
    let mut reply = json!({"id": id, "createdAtMs": listed["createdAtMs"], "expiresAtMs": listed["expiresAtMs"]});
    match find(world, &id)?.verdict {
        Some(_) => reply["decision"] = Value::Null,
        None => reply["status"] = "accepted".into(),
    }
    ok(reply)
}

pub fn pose(world: &mut World, _: &Asker, request: Request) -> Answer {
    let question = world.pose(request.fields, None, request.timeout_ms);
    ok(json!({"id": question.id, "expiresAtMs": question.record["expiresAtMs"]}))
}

fn find<'a>(world: &'a World, id: &str) -> Result<&'a Approval, Refusal> {
    let missing = || Refusal::invalid("approval not found").with(json!({"reason": "APPROVAL_NOT_FOUND"}));
    world.approvals.iter().find(|it| it.id == id).ok_or_else(missing)
}

#[derive(Deserialize)]
pub struct Get {
    id: String,
}

pub fn get(world: &mut World, _: &Asker, Get { id }: Get) -> Answer {
    ok(json!({"approval": find(world, &id)?.snapshot()}))
}

#[derive(Deserialize)]
pub struct Resolve {
    id: String,
    kind: String,
    decision: String,
}

/// Succeeds on an approval that is already settled too, with `applied: false` and the decision that won.
pub fn resolve(world: &mut World, asker: &Asker, Resolve { id, kind, decision }: Resolve) -> Answer {
    let approval = find(world, &id)?;
    let applied = approval.verdict.is_none();
    let (outcome, decision) = match decision.as_str() {
        it if kind != approval.kind.name() || !approval.decisions().contains(&it) => {
            (("denied", "malformed-verdict"), "deny")
        }
        "deny" => (("denied", "user"), "deny"),
        allow => (("allowed", "user"), allow),
    };
    world.settle(&id, outcome, Some(decision), Some(asker));
    ok(json!({"applied": applied, "approval": find(world, &id)?.snapshot()}))
}

pub fn questions(world: &World) -> Answer {
    let pending = world.questions.iter().filter(|it| it.status() == "pending");
    ok(json!({"questions": pending.map(|it| &it.record).collect_vec()}))
}

fn refuse(id: &str, why: &str, reason: &str) -> Refusal {
    Refusal::invalid(format!("question '{id}' {why}")).with(json!({"reason": reason}))
}

fn find_question<'a>(world: &'a World, id: &str) -> Result<&'a Question, Refusal> {
    world.questions.iter().find(|it| it.id == id).ok_or_else(|| refuse(id, "was not found", "QUESTION_NOT_FOUND"))
}

pub fn question(world: &mut World, _: &Asker, Get { id }: Get) -> Answer {
    ok(json!({"question": find_question(world, &id)?.record}))
}

#[derive(Deserialize)]
pub struct Reply {
    id: String,
    answers: Option<Value>,
}

pub fn answer(world: &mut World, _: &Asker, Reply { id, answers }: Reply) -> Answer {
    let question = find_question(world, &id)?;
    if question.status() != "pending" {
        return Err(refuse(&id, &format!("is already {}", question.status()), "QUESTION_ALREADY_TERMINAL"));
    }
    let outcome = match answers {
        None => json!({"status": "cancelled"}),
        Some(answers) => {
            let answered =
                |it: &Value| answers["answers"][it["questionId"].as_str().unwrap_or_default()][0].is_string();
            if !question.record["questions"].as_array().is_some_and(|asked| asked.iter().all(answered)) {
                return Err(refuse(&id, "requires an answer", "QUESTION_INVALID_ANSWER"));
            }
            json!({"status": "answered", "answers": answers})
        }
    };
    world.close_question(&id, &outcome);
    ok(outcome)
}
