//! The scenarios on the simulated gateway, and the faults that only it can stage. Needs only Rust.

#[path = "../scenarios/mod.rs"]
mod scenarios;
#[path = "../support/mod.rs"]
mod support;

mod faults;
mod hostile;
mod panel;
mod screens;
mod simulator;
mod steering;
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

/// Makes a test of each function that takes a gateway, for each release that the demo imitates.
macro_rules! on_each_dialect {
    ($($scene:ident,)*) => {
        $crate::on_each_dialect!(older: Older, $($scene)*);
        $crate::on_each_dialect!(current: Current, $($scene)*);
        $crate::on_each_dialect!(later: Later, $($scene)*);
    };
    ($module:ident: $dialect:ident, $($scene:ident)*) => {
        mod $module {
            $(#[test] fn $scene() { super::$scene(&$crate::speaking(creel::demo::Dialect::$dialect)) })*
        }
    };
}
use on_each_dialect;

fn speaking(dialect: creel::demo::Dialect) -> Gateway {
    Gateway::simulated(creel::demo::Options { dialect, ..Gateway::options() })
}
