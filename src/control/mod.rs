//! Keeping a fleet in step with its gateway, and acting on it: written once, for both front ends.

mod ask;
pub mod automations;
pub mod goal;
pub mod guard;
pub mod inbox;
mod keep;
pub mod kill;
mod link;
mod listing;
mod scan;
pub mod steer;
pub mod stop;
mod sync;
mod tap;
pub mod transcript;
pub mod watch;
pub mod workspace;

pub use ask::Ask;
pub use link::{Link, Mode, Status, Trouble};
pub use tap::Activity;
