//! On a real gateway.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use portable_pty::CommandBuilder;
use serde_json::json;

use crate::measure::{core_percent, median, percentile, resident_mb, time};
use crate::support::{Agent, Creel, Gateway, Lab, Panel};

const MANY: usize = 2_000;

/// The official client, run by Node itself so that none of the lab's wrappers is timed.
struct Official(HashMap<String, String>);

impl Official {
    fn of(lab: &Lab) -> Self {
        let exports = lab.run(&["env"]);
        let variables = exports.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        let mut variables: HashMap<_, _> =
            variables.map(|(name, value)| (name.into(), value.trim_matches('\'').into())).collect();
        let fixed = [("TERM", "xterm-256color"), ("OPENCLAW_NO_AUTO_UPDATE", "1"), ("DO_NOT_TRACK", "1")];
        variables.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        variables.insert("HOME".into(), lab.dir().display().to_string());
        Self(variables)
    }

    fn run(&self, args: &[&str]) {
        let output = Command::new(&self.0["LAB_NODE"])
            .arg(&self.0["LAB_OPENCLAW_MJS"])
            .args(args)
            .env_clear()
            .envs(&self.0)
            .output();
        assert!(output.unwrap().status.success(), "openclaw {args:?} failed");
    }

    fn tui(&self, agent: &Agent) -> Panel {
        let mut command = CommandBuilder::new(&self.0["LAB_NODE"]);
        command.args([&self.0["LAB_OPENCLAW_MJS"], "tui", "--session", &agent.key]);
        command.env_clear();
        self.0.iter().for_each(|(name, value)| command.env(name, value));
        Panel::start(command, 120, 36, Arc::new(tempfile::tempdir().unwrap()))
    }
}

fn compare(what: &str, unit: &str, official: f64, creel: f64) {
    println!("{what:46} official {official:8.1} {unit}   creel {creel:7.1} {unit}   {:6.1}x", official / creel);
}

/// The median time until `text` is on screen, and the memory held two seconds later.
fn first_screen(runs: usize, text: &str, start: impl Fn() -> Panel) -> (f64, f64) {
    let mut memory = vec![];
    let sample = || {
        let (elapsed, mut panel) = time(|| {
            let mut panel = start();
            panel.wait_for(text);
            panel
        });
        sleep(Duration::from_secs(2));
        memory.push(resident_mb(panel.pid()));
        panel.signal("TERM").wait_for_exit();
        elapsed
    };
    (median(runs, sample), percentile(memory, 0.5))
}

fn gateway_pid(lab: &Lab) -> u32 {
    let lab: serde_json::Value = serde_json::from_slice(&std::fs::read(lab.dir().join("lab.json")).unwrap()).unwrap();
    lab["gateway"].as_u64().unwrap().try_into().unwrap()
}

fn round(label: &str, gateway: &Gateway, official: &Official, creel: &Creel, agent: &Agent) {
    // Both are useful once they show what the running agent is doing: its transcript there, its row here.
    let theirs = first_screen(3, "Please start", || official.tui(agent));
    let ours = first_screen(9, &agent.name, || creel.panel(&[]));
    compare(&format!("first useful screen, {label}"), "ms", theirs.0, ours.0);
    compare(&format!("resident memory, {label}"), "MB", theirs.1, ours.1);
    let commands: [&[&str]; 2] =
        [&["sessions", "--all-agents", "--json", "--limit", "all"], &["approvals", "pending", "--json"]];
    let [sessions, approvals] = commands.map(|args| median(5, || time(|| official.run(args)).0));
    let elsewhere = gateway.creel_elsewhere();
    let ours = [
        ("tree", "", creel, sessions),
        ("approvals", "", creel, approvals),
        ("approvals", ", no folder", &elsewhere, approvals),
    ];
    for (command, how, creel, theirs) in ours {
        let mut elapsed = 0.0;
        let run = || time(|| assert_eq!(creel.run(&[command, "--json"]).code, 0)).0;
        let busy = core_percent(gateway_pid(gateway.lab()), || elapsed = median(21, run));
        compare(&format!("{command} --json{how}, {label}"), "ms", theirs, elapsed);
        println!("  meanwhile the gateway used {busy:.0}% of a core");
    }
}

fn fill(gateway: &Gateway, mut then: impl FnMut(&mut crate::support::Client, &str)) {
    let mut client = gateway.client();
    for n in 0..MANY {
        let key = format!("agent:main:idle-{n}");
        client.call("sessions.create", json!({"key": key, "label": format!("idle-{n}")}));
        then(&mut client, &key);
    }
}

pub fn side_by_side() {
    let gateway = Gateway::real(Lab::start(&json!({})));
    let (official, creel) = (Official::of(gateway.lab()), gateway.creel());
    let (agent, gate) = (gateway.play("hang"), gateway.play("lobster"));
    gateway.wait_for_live(&agent, 1);
    gateway.wait_until_ended(&gate);
    gateway.wait_until_ended(&gateway.play("goal"));
    // Each client pairs once before it is timed.
    official.run(&["approvals", "pending", "--json"]);
    creel.run(&["approvals"]);
    round("3 sessions", &gateway, &official, &creel, &agent);
    fill(&gateway, |_, _| {});
    sleep(Duration::from_secs(10));
    round("2,003 sessions", &gateway, &official, &creel, &agent);
}

pub fn scan_beside_another_client() {
    let gateway = Gateway::real(Lab::start(&json!({})));
    // A slash command leaves a transcript without the cost of a model run.
    fill(&gateway, |client, key| {
        client.call("chat.send", json!({"sessionKey": key, "message": "/whoami", "idempotencyKey": key}));
        client.event("chat", |chat| chat["sessionKey"] == key && chat["state"] == "final");
        client.events.clear();
    });
    sleep(Duration::from_secs(20));
    let mut other = gateway.client();
    let mut latencies = |goes_on: &dyn Fn(usize) -> bool| {
        let mut samples = vec![];
        while goes_on(samples.len()) {
            samples.push(time(|| other.call("sessions.describe", json!({"key": "agent:main:idle-7"}))).0);
            sleep(Duration::from_millis(20));
        }
        [0.5, 0.9, 0.99].map(|share| percentile(samples.clone(), share))
    };
    let alone = latencies(&|count| count < 500);
    let mut panel = gateway.creel().panel(&[]);
    panel.press("2").wait_for("transcript");
    let (took, beside) = time(|| latencies(&|count| count < 10 || panel.screen().contains("to go")));
    println!("the scan of {MANY} transcripts took {:.1} s", took / 1000.0);
    for (place, name) in ["p50", "p90", "p99"].into_iter().enumerate() {
        let (alone, beside) = (alone[place], beside[place]);
        println!(
            "another client's request, {name}: {alone:.2} ms alone, {beside:.2} ms meanwhile, {:.2}x",
            beside / alone
        );
    }
}
