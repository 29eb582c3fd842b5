//! Hostile text in every place that an agent can write, and lineage that makes no sense.

use serde_json::{Value, json};

use crate::gateway;
use crate::support::{Agent, Gateway, assert_inert, assert_plain, key};

fn play_hostile(gateway: &Gateway) -> Agent {
    let agent = gateway.play_as("hostile", "victim");
    gateway.wait_for_live(&agent, 1);
    gateway.wait_for_row(&agent.key, |row| row["swarm"]["groups"][0]["running"] == 1);
    agent
}

#[test]
fn no_command_prints_a_control_character() {
    let gateway = gateway();
    let creel = gateway.creel();
    let watching = [creel.spawn(&["watch"]), creel.spawn(&["guard", "--max-tokens", "1"])];
    crate::support::eventually("both to subscribe", || gateway.demo().requests().get("sessions.subscribe") == Some(&2));
    play_hostile(&gateway);

    let run = |args: &[&str]| {
        let output = creel.run(&[&["--yes"], args].concat());
        assert!(output.code <= 1, "{args:?}: {output:#?}");
        assert_plain(&output.stdout);
        assert_plain(&output.stderr);
        output.stdout
    };
    for args in [
        &["tree"][..],
        &["approvals"],
        &["spend", "victim"],
        &["report", "victim"],
        &["goal", "victim"],
        &["automations"],
    ] {
        assert!(run(args).contains("evil"), "{args:?}");
        assert!(run(&[args, &["--json"]].concat()).contains("evil"), "{args:?}");
    }
    let waiting: Value = serde_json::from_str(&run(&["approvals", "--json"])).unwrap();
    let waiting = waiting["approvals"].as_array().unwrap();
    assert_eq!(waiting.len(), 4, "a gate, two approvals and a question");
    for item in waiting {
        run(&["deny", item["id"].as_str().unwrap()]);
    }
    for args in [&["stop", "victim"][..], &["kill", "victim"], &["history"], &["history", "--json"]] {
        assert!(run(args).contains("evil"), "{args:?}");
    }
    watching[0].wait_for("evil");
    watching[1].wait_for("victim");
    for command in &watching {
        [command.stdout(), command.stderr()].concat().iter().for_each(|line| assert_plain(line));
    }
}

#[test]
fn no_view_lets_an_escape_through() {
    let gateway = gateway();
    let mut panel = gateway.creel().panel(&[]);
    panel.wait_for("● live");
    play_hostile(&gateway);
    panel.wait_for("victim-lane").wait_for("Approvals (4)").filter("agent:main:victim").wait_for("Goal");

    let views = [
        (key::ENTER, "following"),
        ("w", "Timeline: victim"),
        ("R", "Report: victim"),
        ("s", "Stop victim?"),
        ("X", "Kill victim"),
        ("f", "Workspace of main"),
        ("3", "NEXT RUN"),
        ("2", "Waiting on you"),
    ];
    for (opener, title) in views {
        panel.press(opener).wait_for(title).wait_for("evil").press(key::ESC).press("1").wait_until_gone(title);
    }
    panel.press("2").filter("system").wait_for("OpenClaw change").press("d").wait_for("Deny?").press("y");
    panel.wait_for("Approvals (3)").press("4").wait_for("What was on screen").wait_for("evil");
    assert_inert(&panel.raw());
}

#[test]
fn a_cycle_a_missing_parent_and_great_depth_are_all_shown() {
    let gateway = gateway();
    for (role, name) in [("cycle", "ring"), ("parentless", "lost"), ("deep 300", "well")] {
        gateway.wait_for_live(&gateway.play_as(role, name), 1);
    }
    let (code, tree) = gateway.creel().json(&["tree"]);
    let labels: Vec<_> = tree["sessions"].as_array().unwrap().iter().map(|it| &it["label"]).collect();
    assert_eq!((code, labels.len()), (0, 3 + 2 + 1 + 300));

    let mut panel = gateway.creel().panel(&[]);
    panel.wait_for("● live");
    for label in ["ring-a", "ring-b", "lost-child", "well-300"] {
        assert!(labels.contains(&&json!(label)), "{label}");
        panel.filter(label).wait_for_line(&[label, "running"]).press(key::ESC);
    }
    for root in ["ring-a", "well"] {
        let (code, answer) = gateway.creel().json(&["--yes", "kill", root]);
        assert_eq!((code, &answer["verified"]), (0, &json!(true)), "{answer}");
    }
    assert_eq!(gateway.call("sessions.list", json!({"activeOnly": true}))["totalCount"], 3);
}
