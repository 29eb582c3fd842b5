//! Written once and run on both gateways: `crate::gateway()` is whichever the test binary has.

pub mod approvals;
mod connecting;
mod hostile;
mod spending;
pub mod steering;
mod stopping;
mod traps;
mod watching;
