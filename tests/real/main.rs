//! The scenarios on a real OpenClaw gateway from `tests/lab`. Run with `cargo test --test real`.

#[path = "../scenarios/mod.rs"]
mod scenarios;
#[path = "../support/mod.rs"]
mod support;

mod connecting;
mod drift;
mod faults;

use support::{Gateway, Lab};

const REAL: bool = true;

/// Other tests' sessions are on it too.
fn gateway() -> Gateway {
    Gateway::real(Lab::shared())
}

/// For a scenario that acts on, or counts, everything on the gateway. Starting one takes a while.
#[allow(dead_code)]
fn private_gateway() -> Gateway {
    Gateway::real(Lab::start(&serde_json::json!({})))
}
