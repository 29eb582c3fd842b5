//! On the simulated gateway, which shares the machine's cores with creel.

use std::thread::sleep;
use std::time::Duration;

use creel::demo::{Load, Options};

use crate::measure::{core_percent, median, percentile, resident_mb, spread, time};
use crate::support::{Creel, Gateway, Panel, key};

const LIVE: usize = 500;
const RATE: u32 = 5_000;

pub fn gateway(sessions: usize, live: usize) -> Gateway {
    let gateway = Gateway::simulated(Options::default());
    gateway.demo().load(Load { sessions, live });
    gateway
}

/// A panel that has listed every session, and read what it reads unasked.
pub fn settled(gateway: &Gateway, creel: &Creel) -> Panel {
    let mut panel = creel.panel_sized(200, 50, &[]);
    panel.wait_for("● live");
    let mut requests = Default::default();
    while std::mem::replace(&mut requests, gateway.demo().requests()) != requests {
        sleep(Duration::from_secs(1));
    }
    panel
}

/// From a key press until the detail pane shows another session.
pub fn key_to_paint(panel: &mut Panel, presses: usize) -> Vec<f64> {
    let selected = |screen: &str| {
        screen.lines().find(|line| line.starts_with('╭'))?.split('╭').nth(2)?.split(' ').nth(1).map(str::to_owned)
    };
    let mut press = |n: usize| {
        let before = selected(&panel.screen());
        sleep(Duration::from_millis(fastrand::u64(5..25)));
        let key = if n % 40 < 20 { key::DOWN } else { key::UP };
        time(|| panel.press(key).wait_until("the cursor to move", |screen| selected(screen) != before).pid()).0
    };
    (0..presses).map(&mut press).collect()
}

fn newest_job(screen: &str) -> u64 {
    screen.split("job ").skip(1).filter_map(|rest| rest.split(' ').next()?.parse().ok()).max().unwrap_or(0)
}

/// From the gateway's sending an event of a session in view until its row shows it.
fn event_to_paint(gateway: &Gateway, panel: &mut Panel, samples: usize) -> Vec<f64> {
    let rows = gateway.call("sessions.list", serde_json::json!({"activeOnly": true, "limit": LIVE}));
    let screen = panel.screen();
    let is_shown = |row: &&serde_json::Value| screen.contains(&format!("{} ", row["label"].as_str().unwrap()));
    let shown: Vec<_> = rows["sessions"].as_array().unwrap().iter().filter(is_shown).map(|row| &row["key"]).collect();
    let sample = |_| loop {
        sleep(Duration::from_micros(fastrand::u64(500..3_000)));
        if let Some(event) =
            gateway.demo().last_load_event().filter(|event| shown.iter().any(|key| **key == event.session_key))
        {
            panel.wait_until("the event", |screen| newest_job(screen) >= event.number);
            break event.sent.elapsed().as_secs_f64() * 1000.0;
        }
    };
    (0..samples).map(sample).collect()
}

pub fn idle() {
    for (sessions, live) in [(200, 0), (10_000, 0), (10_000, 5)] {
        let gateway = gateway(sessions, live);
        let panel = settled(&gateway, &gateway.creel());
        let count = || (gateway.demo().requests().values().sum::<usize>(), panel.raw().len());
        let before = count();
        let share = core_percent(panel.pid(), || sleep(Duration::from_secs(30)));
        let (requests, bytes) = (count().0 - before.0, count().1 - before.1);
        println!(
            "{sessions} sessions, {live} with a ticking clock, 30 s: {requests} requests, {bytes} bytes, {share:.3}% of a core"
        );
    }
}

pub fn busy() {
    let gateway = gateway(10_000, LIVE);
    let (demo, creel) = (gateway.demo(), gateway.creel());
    let mut panel = settled(&gateway, &creel);
    let lists = || demo.requests()["sessions.subscribe"];
    let subscriptions = lists();
    demo.set_event_rate(RATE);
    panel.wait_for("job ");
    let sent = demo.load_events_sent();
    let (elapsed, share) = time(|| {
        core_percent(panel.pid(), || {
            println!("key to paint: {}", spread(key_to_paint(&mut panel, 1_000)));
            println!("event to paint: {}", spread(event_to_paint(&gateway, &mut panel, 300)));
        })
    });
    let rate = (demo.load_events_sent() - sent) as f64 / elapsed * 1000.0;
    println!("{rate:.0} events a second, {share:.0}% of a core, {:.1} MB", resident_mb(panel.pid()));

    let aborts = || demo.requests().get("sessions.abort").copied();
    let kill = |family: usize| {
        let name = format!("load-{}", 100 + family * 10);
        panel.filter(&name).press("X").wait_for(&format!("Kill {name} and"));
        let before = aborts();
        let (elapsed, ()) = time(|| {
            panel.press("y");
            while aborts() == before {
                sleep(Duration::from_micros(100));
            }
        });
        panel.wait_for("Checking that").wait_until_gone("Checking that");
        elapsed
    };
    let kills: Vec<_> = (0..15).map(kill).collect();
    println!(
        "y to the gateway's taking the kill: median {:.1} ms, worst {:.1} ms of 15",
        percentile(kills.clone(), 0.5),
        percentile(kills, 1.0)
    );

    // Spend is summed from events, so one that was lost would show here, unless creel read it all again.
    demo.set_event_rate(0);
    sleep(Duration::from_secs(1));
    panel.filter("load-490").wait_for_line(&["key", "load-490"]);
    let billed: u64 =
        demo.billed().iter().filter(|(name, _)| name.starts_with("load-49") && name.len() == 8).map(|it| it.1).sum();
    panel.wait_for_line(&["tree", &format!(" {} tokens", creel::text::tokens(billed))]);
    println!("a tree's spend on screen equals its bill, after {} resyncs", lists() - subscriptions);
}

pub fn scale() {
    let measure = |sessions| {
        let gateway = gateway(sessions, LIVE);
        let creel = gateway.creel();
        let listed = median(3, || time(|| creel.panel(&[]).wait_for("● live").pid()).0);
        let mut panel = settled(&gateway, &creel);
        gateway.demo().set_event_rate(RATE);
        let keys = percentile(key_to_paint(&mut panel, 400), 0.99);
        gateway.demo().set_event_rate(0);
        let tree = median(3, || time(|| assert_eq!(creel.run(&["tree", "--json"]).code, 0)).0);
        [listed, tree, keys, resident_mb(panel.pid())]
    };
    let (small, large) = (measure(10_000), measure(100_000));
    for (place, what) in
        ["all listed, ms", "tree --json, ms", "key to paint p99, ms", "resident, MB"].into_iter().enumerate()
    {
        println!(
            "{what:22} 10,000: {:7.1}   100,000: {:7.1}   {:.1}x",
            small[place],
            large[place],
            large[place] / small[place]
        );
    }
}

pub fn million_events() {
    let gateway = gateway(10_000, LIVE);
    let creel = gateway.creel();
    let panel = settled(&gateway, &creel);
    gateway.demo().set_event_rate(RATE);
    for mark in [100_000, 250_000, 500_000, 750_000, 1_000_000] {
        while gateway.demo().load_events_sent() < mark {
            sleep(Duration::from_millis(200));
        }
        let files = std::fs::read_dir(creel.creel_home()).unwrap().map(Result::unwrap);
        let journal = files.filter(|file| file.file_name().to_string_lossy().starts_with("journal"));
        let megabytes = journal.map(|file| file.metadata().unwrap().len()).sum::<u64>() as f64 / 1048576.0;
        println!("after {mark:7} events: {:.1} MB resident, journal {megabytes:.1} MB", resident_mb(panel.pid()));
    }
}
