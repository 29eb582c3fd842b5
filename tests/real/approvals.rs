//! The traps that only the real Lobster runtime sets.

use std::fs;

use crate::scenarios::approvals::{decide, edit, effects, ended, raise_from_copy, the_id, the_item, waiting};
use crate::support::eventually;

const PUBLISH: &str = r#"echo published >> "effects/$LOBSTER_ARG_NAME""#;

#[test]
fn a_step_that_fails_after_its_effect_is_unknown_and_is_not_sent_again() {
    let gateway = crate::gateway();
    let (agent, _) = raise_from_copy(&gateway, "release", |text| text.replace(PUBLISH, &format!("{PUBLISH}; exit 1")));
    let creel = gateway.creel();
    let id = the_id(&creel, &agent.key);
    for _ in 0..2 {
        assert_eq!(decide(&creel, &["approve", &id]), ended(4, "unknown"));
    }
    assert_eq!((effects(&gateway, &agent).as_str(), waiting(&creel, &agent.key).len()), ("published", 0));
}

#[test]
fn a_gate_that_names_its_approver_stays_pending_and_can_be_denied() {
    let gateway = crate::gateway();
    let named = "approval: {prompt: Publish, required_approver: alice}";
    let (agent, _) =
        raise_from_copy(&gateway, "release", |text| text.replace("approval: Publish billing 2.4.0?", named));
    let creel = gateway.creel();
    let id = the_id(&creel, &agent.key);
    let refused = creel.run(&["approve", &id, "--yes"]);
    assert!(refused.stderr.contains("Only alice") && refused.stdout.starts_with("still pending"), "{refused:#?}");
    assert_eq!(decide(&creel, &["deny", &id]), ended(0, "denied"));
    assert_eq!(effects(&gateway, &agent), "no file");
}

#[test]
fn the_rest_of_a_run_goes_on_in_the_folder_where_it_began() {
    let gateway = crate::gateway();
    let name = gateway.unique("subfolder");
    let effects = gateway.dir().join(&name).join("effects");
    fs::create_dir_all(&effects).unwrap();
    let agent = gateway.play_as("subfolder", &name);
    // The second gate is in no call, so a stranger must find the folder by way of the first.
    for creel in [gateway.creel(), gateway.creel_elsewhere()] {
        assert_eq!(decide(&creel, &["approve", &the_id(&creel, &agent.key)]), ended(0, "approved"));
    }
    assert_eq!(fs::read_to_string(effects.join(&name)).unwrap(), "published\nannounced\n");
}

#[test]
fn removing_an_earlier_step_is_refused_since_it_would_skip_the_next_gate() {
    let gateway = crate::gateway();
    let extra = "steps:\n  - {id: one, run: 'true'}\n  - {id: two, run: 'true'}\n";
    let (agent, flow) = raise_from_copy(&gateway, "release", |text| text.replace("steps:\n", extra));
    edit(&flow, extra, "steps:\n");
    let creel = gateway.creel();
    let item = the_item(&creel, &agent.key);
    assert_eq!((&item["changed"], &item["steps"][0]["name"]), (&true.into(), &"announce".into()));
    assert_eq!(decide(&creel, &["approve", item["id"].as_str().unwrap()]), ended(1, "still_pending"));
}

#[test]
fn a_result_past_the_tools_default_limit_comes_back() {
    let gateway = crate::gateway();
    let (agent, _) = raise_from_copy(&gateway, "input", |text| text + "  - {id: report, run: seq 200000}\n");
    let creel = gateway.creel();
    let (code, report) = creel.json(&["answer", &the_id(&creel, &agent.key), "eu", "--yes"]);
    assert!(code == 0 && report["output"][0].as_str().unwrap().ends_with("\n200000\n"));
}

#[test]
fn a_gateway_that_dies_during_a_step_leaves_it_unknown_and_the_panel_does_not_resend() {
    let gateway = crate::private_gateway();
    let begin = r#"command: echo began >> "effects/$LOBSTER_ARG_NAME" && sleep 25 #"#;
    let (agent, _) = raise_from_copy(&gateway, "slow", |text| text.replace("command: sleep 25", begin));
    let mut panel = gateway.creel_elsewhere().panel(&[]);
    panel.wait_for("Approvals (1)").press("2a").wait_for("Approve?").press("y");
    eventually("the step to begin", || gateway.effects(&agent.name).is_some());
    gateway.lab().run(&["restart"]);
    panel
        .wait_for("unknown")
        .wait_for("● live")
        .wait_for("sent before")
        .press("ay")
        .wait_for("Press ! to send it again");
    assert_eq!(effects(&gateway, &agent), "began");
}
