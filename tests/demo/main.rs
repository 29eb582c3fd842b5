//! The scenarios on the simulated gateway, and the faults that only it can stage. Needs only Rust.

#[path = "../scenarios/mod.rs"]
mod scenarios;
#[path = "../support/mod.rs"]
mod support;

mod faults;
mod screens;
mod simulator;
mod stubborn;

use support::Gateway;

const REAL: bool = false;

fn gateway() -> Gateway {
    Gateway::simulated(Gateway::options())
}

/// For a scenario that acts on, or counts, everything on the gateway.
#[allow(dead_code)]
fn private_gateway() -> Gateway {
    gateway()
}
