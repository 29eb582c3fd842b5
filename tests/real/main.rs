//! The scenarios on a real OpenClaw gateway from `tests/lab`. Run with `cargo test --test real`.

#[path = "../scenarios/mod.rs"]
mod scenarios;
#[path = "../support/mod.rs"]
mod support;

mod approvals;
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

/// Makes a test of each function that takes a gateway. The release is the one in `LAB_OPENCLAW`.
macro_rules! on_each_dialect {
    ($($scene:ident,)*) => {
        mod installed {
            $(#[test] fn $scene() { super::$scene(&$crate::gateway()) })*
        }
    };
}
use on_each_dialect;
