//! Everything that waits on a person, judged by the effects files.

mod panel;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Agent, Creel, Gateway, eventually, until};

/// What `creel approvals` lists for one session.
pub fn waiting(creel: &Creel, session: &str) -> Vec<Value> {
    let (_, listed) = creel.json(&["approvals"]);
    listed["approvals"].as_array().unwrap().iter().filter(|item| item["session"] == session).cloned().collect()
}

#[track_caller]
pub fn the_item(creel: &Creel, session: &str) -> Value {
    until("one item", || waiting(creel, session), |items| items.len() == 1).remove(0)
}

#[track_caller]
pub fn the_id(creel: &Creel, session: &str) -> String {
    the_item(creel, session)["id"].as_str().unwrap().into()
}

/// Runs a deciding command with `--yes`, and gives its exit code and outcome.
pub fn decide(creel: &Creel, args: &[&str]) -> (i32, String) {
    let (code, report) = creel.json(&[args, &["--yes"]].concat());
    (code, report["outcome"].as_str().unwrap_or_else(|| panic!("no outcome: {report}")).into())
}

pub fn ended(code: i32, outcome: &str) -> (i32, String) {
    (code, outcome.into())
}

pub fn effects(gateway: &Gateway, agent: &Agent) -> String {
    gateway.effects(&agent.name).map_or("no file".into(), |lines| lines.join(" "))
}

pub fn raise(gateway: &Gateway, role: &str) -> Agent {
    let agent = gateway.play(role);
    gateway.wait_until_ended(&agent);
    agent
}

/// Raises a gate from a copy of a flow, which the test may then edit.
pub fn raise_from_copy(gateway: &Gateway, flow: &str, edit: impl Fn(String) -> String) -> (Agent, PathBuf) {
    let (name, path) = (gateway.unique("copy"), |name: &str| gateway.dir().join(format!("flows/{name}.lobster")));
    fs::write(path(&name), edit(fs::read_to_string(path(flow)).unwrap())).unwrap();
    (raise(gateway, &format!("workflow {name}")), path(&name))
}

pub fn edit(path: &Path, from: &str, to: &str) {
    // File times move in ticks of some milliseconds.
    thread::sleep(Duration::from_millis(30));
    fs::write(path, fs::read_to_string(path).unwrap().replace(from, to)).unwrap();
}

fn transcript(gateway: &Gateway, agent: &Agent) -> String {
    gateway.call("chat.history", json!({"sessionKey": agent.key}))["messages"].to_string()
}

pub fn token_of(gateway: &Gateway, agent: &Agent) -> String {
    let text = transcript(gateway, agent);
    text[text.find("eyJwcm90").expect("a token")..].chars().take_while(|c| !"\\\"".contains(*c)).collect()
}

/// Resumes as another tool would, leaving no note.
fn resume_elsewhere(gateway: &Gateway, agent: &Agent, approve: bool) {
    let args = json!({"action": "resume", "token": token_of(gateway, agent), "approve": approve});
    assert_eq!(
        gateway.call("tools.invoke", json!({"name": "lobster", "sessionKey": agent.key, "args": args}))["ok"],
        true
    );
}

#[test]
fn a_workflow_is_approved_gate_by_gate_and_shows_what_will_run() {
    let gateway = crate::gateway();
    let (agent, creel) = (raise(&gateway, "workflow"), gateway.creel());
    let item = the_item(&creel, &agent.key);
    assert_eq!(
        (&item["kind"], &item["prompt"], &item["confirmed"]),
        (&json!("lobster"), &json!("Publish billing 2.4.0?"), &json!(true))
    );
    let id = item["id"].as_str().unwrap();
    let sheet = creel.run(&["approvals", id]).stdout;
    assert!(
        ["echo published", "echo announced", &agent.name, "billing"].iter().all(|part| sheet.contains(part)),
        "{sheet}"
    );
    assert!(!sheet.contains("eyJ") && !item.to_string().contains("eyJ"));

    assert_ne!(creel.run(&["approve", id]).code, 0, "nobody was there to say yes");
    assert_ne!(creel.run(&["--read-only", "--yes", "approve", id]).code, 0);
    assert_eq!(effects(&gateway, &agent), "no file");

    let (code, report) = creel.json(&["approve", id, "--yes", "--reason", "CI is green"]);
    assert_eq!((code, &report["outcome"], effects(&gateway, &agent).as_str()), (0, &json!("approved"), "published"));
    assert_eq!(report["next"]["id"], the_id(&creel, &agent.key));
    assert_eq!(decide(&creel, &["approve", id]), ended(1, "settled_elsewhere"));
    assert_eq!(decide(&creel, &["approve", report["next"]["id"].as_str().unwrap()]), ended(0, "approved"));
    assert_eq!(effects(&gateway, &agent), "published announced");
    assert_eq!(waiting(&creel, &agent.key), [] as [Value; 0]);

    let (_, history) = creel.json(&["history"]);
    let first = history["history"].as_array().unwrap().last().unwrap();
    let fields = ["who", "action", "session", "outcome", "reason"].map(|name| first[name].as_str().unwrap());
    assert_eq!(fields, ["tester", "approve", &agent.key, "approved", "CI is green"]);
    assert!(first["shown"].as_str().unwrap().contains("echo published"));
}

#[test]
fn gates_are_found_after_a_cold_start_with_no_access_to_the_folder() {
    let gateway = crate::gateway();
    let [bulky, delegate, coded] = ["bulky", "delegate", "codegate"].map(|role| raise(&gateway, role));
    let child = gateway.wait_for_row(&delegate.child("child"), |row| row["endedAt"].is_number());
    let creel = gateway.creel_elsewhere();
    for session in [&bulky.key, child["key"].as_str().unwrap(), &coded.key] {
        assert_eq!(the_item(&creel, session)["confirmed"], false);
    }
    assert_eq!(
        the_item(&creel, child["key"].as_str().unwrap())["path"],
        json!([delegate.name, delegate.child("child")])
    );
    assert!(creel.run(&["approvals", &the_id(&creel, &coded.key)]).stdout.contains("cannot be known"));
    assert!(gateway.creel().run(&["approvals", &the_id(&creel, &bulky.key)]).stdout.contains("Items (12001)"));
    assert_eq!(decide(&creel, &["approve", &the_id(&creel, &bulky.key)]), ended(0, "approved"));
    assert_eq!(effects(&gateway, &bulky), "deleted");

    // The second gate is in no tool result. Its finder has the journal, and another machine has the note.
    assert_eq!(decide(&creel, &["approve", &the_id(&creel, &coded.key)]), ended(0, "approved"));
    let stranger = gateway.creel_elsewhere();
    for creel in [&creel, &stranger] {
        assert_eq!(the_item(creel, &coded.key)["prompt"], "Announce the release to 1,200 subscribers?");
        assert_eq!(waiting(creel, &bulky.key), [] as [Value; 0]);
    }
    assert_eq!(decide(&stranger, &["deny", &the_id(&stranger, &coded.key)]), ended(0, "denied"));
    assert_eq!(effects(&gateway, &coded), "published");
}

#[test]
fn a_gate_used_elsewhere_leaves_if_the_folder_says_so_and_is_otherwise_unconfirmed() {
    let gateway = crate::gateway();
    let (agent, local, remote) = (raise(&gateway, "lobster"), gateway.creel(), gateway.creel_elsewhere());
    let id = the_id(&local, &agent.key);
    resume_elsewhere(&gateway, &agent, true);
    assert_eq!(waiting(&local, &agent.key), [] as [Value; 0]);
    assert_eq!(decide(&local, &["approve", &id]), ended(1, "settled_elsewhere"));

    assert_eq!(the_item(&remote, &agent.key)["confirmed"], false);
    assert_eq!(decide(&remote, &["approve", &id]), ended(4, "unknown"));
    assert_eq!(remote.run(&["approvals", &id, "--dismiss", "--yes"]).code, 0);
    assert_eq!(waiting(&remote, &agent.key), [] as [Value; 0]);
    assert_eq!(effects(&gateway, &agent), "sent");
}

#[test]
fn a_folder_that_is_not_the_gateways_hides_nothing() {
    let gateway = crate::gateway();
    let creel = gateway.creel_elsewhere();
    let wrong = creel.write("wrong/notes.json", "{}").with_file_name("");
    let agent = raise(&gateway, "lobster");
    let (_, listed) = creel.json(&["approvals", "--lobster-dir", wrong.to_str().unwrap()]);
    assert!(listed["approvals"].as_array().unwrap().iter().any(|item| item["session"] == agent.key), "{listed}");
}

#[test]
fn a_changed_workflow_takes_an_explicit_choice_and_can_always_be_denied() {
    let gateway = crate::gateway();
    let ((agent, flow), creel) = (raise_from_copy(&gateway, "release", |text| text), gateway.creel());
    edit(&flow, "echo published", "echo tampered");
    let id = the_id(&creel, &agent.key);
    let refused = creel.run(&["approve", &id, "--yes"]);
    assert_eq!((refused.code, effects(&gateway, &agent).as_str()), (1, "no file"));
    assert!(refused.stderr.contains("echo tampered") && refused.stderr.contains("--accept-changed"), "{refused:#?}");
    assert_eq!(decide(&creel, &["approve", &token_of(&gateway, &agent)]), ended(1, "still_pending"));
    assert_eq!(decide(&creel, &["approve", &id, "--accept-changed"]), ended(0, "approved"));

    let id = the_id(&creel, &agent.key);
    edit(&flow, "steps:", "steps: [");
    assert_eq!(decide(&creel, &["approve", &id]), ended(1, "still_pending"));
    assert_eq!(decide(&creel, &["deny", &id]), ended(0, "denied"));
    assert_eq!(effects(&gateway, &agent), "tampered");
}

#[test]
fn a_resume_is_not_sent_again_after_a_crash() {
    let gateway = crate::gateway();
    let (agent, creel) = (raise(&gateway, "workflow slow"), gateway.creel_elsewhere());
    let (id, witness) = (the_id(&creel, &agent.key), gateway.creel());
    the_item(&witness, &agent.key);
    let sender = creel.spawn(&["approve", &id, "--yes"]);
    eventually("the checkpoint to be used", || waiting(&witness, &agent.key).is_empty());
    drop(sender);
    let (code, report) = creel.json(&["approve", &id, "--yes"]);
    assert_eq!((code, &report["outcome"]), (4, &json!("unknown")));
    assert!(report["detail"].as_str().unwrap().starts_with("Nothing was sent"), "{report}");
    until("the step to end", || effects(&gateway, &agent), |effects| effects == "migrated");
    let (_, history) = creel.json(&["history"]);
    assert!(history["history"].as_array().unwrap().iter().all(|record| record["outcome"] == "unknown"));
}

#[test]
fn with_a_damaged_journal_nothing_is_approved_and_denying_works() {
    let gateway = crate::gateway();
    let (agent, creel) = (raise(&gateway, "lobster"), gateway.creel());
    let journal = creel::config::Paths::under(creel.creel_home()).journal();
    creel.write(journal.to_str().unwrap(), "not a database ".repeat(100));
    let id = the_id(&creel, &agent.key);
    assert_eq!(decide(&creel, &["approve", &id]), ended(1, "still_pending"));
    assert_eq!(decide(&creel, &["deny", &id]), ended(0, "denied"));
    assert_eq!(effects(&gateway, &agent), "no file");
}

#[test]
fn fifty_rounds_of_racing_leave_one_effect_at_most_and_no_false_report() {
    let gateway = crate::gateway();
    let (ours, theirs) = (gateway.creel(), gateway.creel());
    let agents = (0..5).flat_map(|_| {
        let batch = (0..10).map(|_| gateway.play("lobster")).collect_vec();
        batch.iter().for_each(|agent| drop(gateway.wait_until_ended(agent)));
        batch
    });
    let mut seen = Vec::new();
    for (round, agent) in agents.collect_vec().iter().enumerate() {
        // With two journals only the gateway stands between the rivals.
        let rival = if round % 2 == 0 { &ours } else { &theirs };
        let verb = if round % 5 == 0 { "approve" } else { "deny" };
        let id = the_id(&ours, &agent.key);
        the_item(rival, &agent.key);
        let reports = thread::scope(|scope| {
            let second = scope.spawn(|| decide(rival, &[verb, &id]));
            [decide(&ours, &["approve", &id]), second.join().unwrap()]
        });
        let (winners, losers): (Vec<_>, Vec<_>) = reports.iter().partition(|(code, _)| *code == 0);
        let winner = &winners.into_iter().exactly_one().unwrap_or_else(|_| panic!("round {round}: {reports:?}")).1;
        assert_eq!(effects(&gateway, agent), if winner == "approved" { "sent" } else { "no file" }, "{reports:?}");
        let may_not_know = round % 2 == 1 && *losers[0] == ended(4, "unknown");
        assert!(*losers[0] == ended(1, "settled_elsewhere") || may_not_know, "round {round}: {reports:?}");
        seen.push(reports.map(|(_, outcome)| outcome).join(" / "));
    }
    println!("{:#?}", seen.iter().counts());
}

#[test]
fn a_mangled_token_is_cleaned_up_or_refused_before_anything_is_sent() {
    let gateway = crate::gateway();
    let (agent, creel) = (raise(&gateway, "lobster"), gateway.creel_elsewhere());
    let token = token_of(&gateway, &agent);
    // With no gateway to ask, the cause can only have come from the token.
    let cut = Creel::without_gateway().run_with_input(&["approve", "-", "--yes"], &token[..100]);
    assert!(cut.code == 1 && cut.stderr.contains("cut short") && !cut.stderr.contains(&token[..40]), "{cut:#?}");
    let wrapped = format!("\u{feff}  \"resumeToken\": \"{}\r\n  {}\",\r\n", &token[..70], &token[70..]);
    let approved = creel.run_with_input(&["approve", "-", "--yes", "--json"], &wrapped);
    assert_eq!((approved.code, &approved.json()["outcome"]), (0, &json!("approved")));
    assert_eq!(effects(&gateway, &agent), "sent");
}

#[test]
fn an_unpaired_host_decides_over_http() {
    let gateway = crate::private_gateway();
    let [first, second] = ["workflow", "lobster"].map(|role| raise(&gateway, role));
    let (creel, tokens) = (gateway.creel_elsewhere(), [&first, &second].map(|agent| token_of(&gateway, agent)));
    gateway.stop_pairing_silently();
    assert_eq!(creel.run(&["approvals"]).code, 3);
    let wrong = creel.write("wrong.token", "not the token");
    assert_eq!(creel.run(&["approve", &tokens[0], "--yes", "--token-file", wrong.to_str().unwrap()]).code, 3);
    let (code, report) = creel.json(&["approve", &tokens[0], "--yes"]);
    assert_eq!((code, &report["outcome"]), (0, &json!("approved")), "{report}");
    assert_eq!(decide(&creel, &["approve", report["next"]["id"].as_str().unwrap()]), ended(0, "approved"));
    assert_eq!(decide(&creel, &["deny", &tokens[1]]), ended(0, "denied"));
    assert_eq!([effects(&gateway, &first), effects(&gateway, &second)], ["published announced", "no file"]);
}

#[test]
fn the_transcript_gets_a_note_and_the_agent_is_told_only_on_request() {
    let gateway = crate::gateway();
    let (agent, creel) = (raise(&gateway, "workflow"), gateway.creel());
    let told = || {
        let history = gateway.call("chat.history", json!({"sessionKey": agent.key}));
        let asked = history["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
        asked.skip(1).map(Value::to_string).join("\n")
    };
    decide(&creel, &["approve", &the_id(&creel, &agent.key)]);
    let noted = transcript(&gateway, &agent);
    assert!(noted.contains("Outcome: approved") && noted.contains("Announce the release") && told().is_empty());
    decide(&creel, &["deny", &the_id(&creel, &agent.key), "--tell"]);
    assert!(!until("the agent to be told", told, |told| told.contains("Outcome: denied")).contains("eyJ"));
}

#[test]
fn input_checkpoints_and_questions_are_checked_then_answered() {
    let gateway = crate::gateway();
    let [input, cancelled] = ["workflow input"; 2].map(|role| raise(&gateway, role));
    let (asker, creel) = (gateway.play("ask"), gateway.creel());
    let id = the_id(&creel, &input.key);
    let refused = creel.run(&["answer", &id, "mars", "--yes"]);
    assert!(refused.code == 1 && refused.stderr.contains("not one of eu, us"), "{refused:#?}");
    assert_eq!(decide(&creel, &["approve", &id]), ended(1, "still_pending"));
    assert_eq!(decide(&creel, &["answer", &id, "region=eu"]), ended(0, "answered"));
    assert_eq!(decide(&creel, &["deny", &the_id(&creel, &cancelled.key)]), ended(0, "denied"));
    assert_eq!([effects(&gateway, &input), effects(&gateway, &cancelled)], ["deployed", "no file"]);

    let id = the_id(&creel, &asker.key);
    assert_eq!(decide(&creel, &["answer", &id, "production"]), ended(0, "answered"));
    assert_eq!(
        gateway.call("question.get", json!({"id": id}))["question"]["answers"]["answers"],
        json!({"target": ["Production"]})
    );
    assert_eq!(decide(&creel, &["answer", &id, "staging"]), ended(1, "settled_elsewhere"));
}

#[test]
fn an_exec_approval_takes_only_the_decisions_that_the_gateway_allows() {
    let gateway = crate::gateway();
    let (_person, agent, creel) = (gateway.approver(), gateway.play("exec"), gateway.creel());
    let item = the_item(&creel, &agent.key);
    assert_eq!((&item["kind"], &item["decisions"]), (&json!("exec"), &json!(["allow-once", "deny"])));
    let (id, (_, blind)) = (item["id"].as_str().unwrap(), creel.json(&["--read-only", "approvals"]));
    assert!(blind["complete"] == false && blind["warnings"].to_string().contains("may be hidden"), "{blind}");
    assert_eq!(decide(&creel, &["approve", id, "--always"]), ended(1, "still_pending"));
    assert_eq!(decide(&creel, &["approve", id]), ended(0, "approved"));
    eventually("the command to run", || gateway.effects(&agent.name).is_some());
    assert_eq!(decide(&creel, &["deny", id]), ended(1, "settled_elsewhere"));
}
