//! Every view and dialog, full of hostile text, at sizes from 1x1 to 300x100. `CREEL_ALL_SIZES=1` leaves none out.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::{Itertools, iproduct};
use ratatui::buffer::Buffer;

use super::stage::{Stage, perform, text};
use crate::support::assert_plain;

/// A session's key or label, and the keys to press on it.
const ON_SESSIONS: [(&str, &[&str]); 4] = [
    (
        "agent:main:victim",
        &["", "\t", "\n", "w", "R", "s", "X", "m", "o", "f", "f\n", "+", "t", "a", "?", ":", "T", "Xy"],
    ),
    ("ring-a", &["", "w", "R", "X"]),
    ("lost-child", &[""]),
    ("well-60", &["", "gw"]),
];
const ON_TABS: [&str; 14] =
    ["2", "2\t", "2a", "2d", "2j", "2ja", "2jj", "2jja", "2jjj", "2jjja", "3", "3\t", "3r", "/nothing like it"];

fn sizes(chance: &mut fastrand::Rng) -> Vec<(u16, u16)> {
    if std::env::var_os("CREEL_ALL_SIZES").is_some() {
        return iproduct!(1..=300, 1..=100).collect();
    }
    let tiny = iproduct!(1..=8, 1..=6);
    let small = (0..16).map(|_| (chance.u16(1..=50), chance.u16(1..=16))).collect_vec();
    let any = (0..4).map(|_| (chance.u16(1..=300), chance.u16(1..=100)));
    tiny.chain(small).chain(any).chain([(300, 1), (1, 100), (300, 100)]).collect()
}

async fn draw_at_all_sizes(stage: &mut Stage, keys: &str, chance: &mut fastrand::Rng) {
    stage.reopen("dark").await;
    stage.press(keys).await;
    for (columns, rows) in sizes(chance) {
        let drawn: Result<Buffer, _> = catch_unwind(AssertUnwindSafe(|| stage.draw(columns, rows)));
        assert_plain(&text(&drawn.unwrap_or_else(|_| panic!("drawing at {columns}x{rows} after {keys:?} panicked"))));
    }
}

async fn hostile_stage() -> Stage {
    let mut stage = Stage::open(|_| {}).await;
    let cast = [
        ("hostile", "victim", None),
        ("cycle", "ring", None),
        ("parentless", "lost", None),
        ("deep", "well", Some("60")),
    ];
    for (role, name, arg) in cast {
        stage.demo.play(role, name, arg);
    }
    stage.pass(6.0).await;
    stage.expect("Approvals (4)").await;
    stage
}

#[test]
fn what_opens_on_a_session_fits_any_size() {
    perform(async {
        let (mut stage, mut chance) = (hostile_stage().await, fastrand::Rng::with_seed(1));
        for (session, openers) in ON_SESSIONS {
            let mut seen = Vec::new();
            for keys in openers {
                draw_at_all_sizes(&mut stage, &format!("/{session}\n{keys}"), &mut chance).await;
                let screen = stage.draw(120, 36);
                assert!(!seen.contains(&screen), "{keys:?} opens nothing new on {session}:\n{}", text(&screen));
                seen.push(screen);
            }
        }
        draw_at_all_sizes(&mut stage, "4", &mut chance).await;
    });
}

#[test]
fn each_tab_fits_any_size_even_when_stale() {
    perform(async {
        let (mut stage, mut chance) = (hostile_stage().await, fastrand::Rng::with_seed(2));
        for keys in ON_TABS {
            draw_at_all_sizes(&mut stage, keys, &mut chance).await;
        }
        stage.demo.restart(std::time::Duration::from_hours(1));
        stage.pass(1.0).await;
        draw_at_all_sizes(&mut stage, "", &mut chance).await;
    });
}
