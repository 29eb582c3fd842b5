//! Whole screens, drawn by the real panel on a paused clock.
//!
//! After a change to the looks, `INSTA_UPDATE=always cargo test --test demo screens::pictures` makes the snapshots and
//! everything in `screenshots/` anew.

mod pictures;
mod sizes;
mod stage;
mod svg;
