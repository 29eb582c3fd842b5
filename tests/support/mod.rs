//! What the scenarios are written against. See `docs/testing.md`.

#![allow(dead_code, unused_imports, reason = "each of the two test binaries uses a part of this")]

mod client;
mod creel;
mod gateway;
mod lab;
mod panel;

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

pub use client::Client;
pub use creel::{Background, Creel, Output};
pub use gateway::{Agent, Gateway};
pub use lab::Lab;
pub use panel::{Panel, key};

/// How long any wait lasts before it fails. A real gateway on a busy machine needs most of it.
pub fn patience() -> Duration {
    Duration::from_secs(if crate::REAL { 150 } else { 20 })
}

/// Reads until the reading is accepted and returns it, or fails with the last one.
#[track_caller]
pub fn until<T: Debug>(what: &str, mut read: impl FnMut() -> T, accept: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + patience();
    loop {
        let reading = read();
        if accept(&reading) {
            return reading;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}; last saw {reading:#?}");
        sleep(Duration::from_millis(if crate::REAL { 250 } else { 20 }));
    }
}

/// Waits until `holds` is true.
#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    until(what, holds, |held| *held);
}

/// A loopback port that nothing listens on.
pub fn closed_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
