//! Every other view and command, on a small input and a large one.

use std::thread::sleep;
use std::time::Duration;

use creel::journal::Journal;
use creel::journal::history::Record;
use serde_json::json;

use crate::load::{gateway, settled};
use crate::measure::{median, resident_mb, time};
use crate::support::{Panel, key};

struct Size {
    sessions: usize,
    messages: usize,
    lanes: usize,
    gates: usize,
    records: usize,
}

/// The median time from the last of `keys` until `text` shows, with `undo` pressed after each time.
fn paint(panel: &mut Panel, keys: &str, text: &str, undo: &str) -> f64 {
    median(7, || {
        sleep(Duration::from_millis(100));
        let (elapsed, _) = time(|| panel.press(keys).wait_for(text).pid());
        panel.press(undo).wait_until_gone(text);
        elapsed
    })
}

fn measure(size: &Size) -> Vec<(&'static str, f64)> {
    let gateway = gateway(size.sessions, 0);
    let creel = gateway.creel();
    let long = gateway.play_as(&format!("long {}", size.messages), "saga");
    gateway.play_as(&format!("stuckswarm {}", size.lanes), "hive");
    gateway.play_as("goal", "quest");
    let gates: Vec<_> = (0..size.gates).map(|n| gateway.play_as("lobster", &format!("gate{n}"))).collect();
    gates.iter().chain([&long]).for_each(|agent| drop(gateway.wait_until_ended(agent)));
    gateway.row(&format!("hive-{}", size.lanes));
    let journal = Journal::open(creel.creel_home().join("journal.sqlite"));
    (0..size.records)
        .for_each(|n| journal.record(Record { subject: format!("record {n}"), ..Record::new("any", "stop") }));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(journal.flush());

    let mut figures = vec![];
    let commands: [(&str, &[&str]); 5] = [
        ("creel spend, a long transcript", &["spend", "saga"]),
        ("creel spend, a swarm", &["spend", "hive"]),
        ("creel report", &["report", "hive"]),
        ("creel approvals", &["approvals"]),
        ("creel history", &["history"]),
    ];
    for (name, args) in commands {
        let cold = |fresh: crate::support::Creel| time(|| fresh.json(args)).0;
        figures.push((name, median(3, || cold(if args == ["history"] { creel.clone() } else { gateway.creel() }))));
    }

    let mut panel = settled(&gateway, &creel);
    panel.press("z");
    figures
        .push(("filter, typing 5 letters", paint(&mut panel, "/quest", "Move 40 packages", &format!("{}g", key::ESC))));
    panel.press("zz").filter("quest").wait_for("Audit").filter("hive").wait_for("Swarm · ");
    figures.push(("timeline", paint(&mut panel, "w", "Timeline: hive", "w")));
    figures.push(("report", paint(&mut panel, "R", "Report: hive", "R")));
    figures.push(("kill dialog", paint(&mut panel, "X", "This ends", "n")));
    panel.wait_for("tab detail");
    figures.push(("swarm pane, whole", time(|| panel.press(key::TAB).wait_until_gone("tab detail").pid()).0));
    figures.push(("inbox", paint(&mut panel, "2", "Waiting on you", "1")));
    figures.push(("history", paint(&mut panel, "4", "record ", "1")));
    panel.filter("saga").wait_for_line(&["key", "saga"]);
    let newest = gateway.call("chat.history", json!({"sessionKey": long.key, "limit": 1}));
    let newest = newest["messages"][0]["content"][0]["text"].as_str().unwrap().lines().next().unwrap().to_owned();
    figures.push((
        "transcript, open",
        time(|| panel.press(key::ENTER).wait_until_gone("Sessions ─").wait_for(&newest).pid()).0,
    ));
    let page = |panel: &mut Panel, key| {
        let before = panel.screen();
        time(|| panel.press(key).wait_until("a scroll", |screen| screen != before).pid()).0
    };
    let keys = [key::PAGE_UP, key::PAGE_DOWN].into_iter().cycle();
    let scrolls = keys.take(40).map(|key| page(panel.resize(200, 20), key)).collect();
    figures.push(("transcript, a page", crate::measure::percentile(scrolls, 0.5)));
    figures.push(("resident memory, MB", resident_mb(panel.pid())));
    figures
}

pub fn small_and_large() {
    let small = measure(&Size { sessions: 20, messages: 100, lanes: 6, gates: 2, records: 10 });
    let large = measure(&Size { sessions: 10_000, messages: 10_000, lanes: 1_000, gates: 300, records: 50_000 });
    println!("{:34} {:>9} {:>9}", "milliseconds", "small", "large");
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        println!("{what:34} {small:9.1} {large:9.1}");
    }
}
