//! Frames, one a line, applied to a fleet that is then surveyed.
#![no_main]

use creel::fleet::inbox::Sheet;
use creel::fleet::{Fleet, Survey};
use creel::protocol::event::Event;
use creel::protocol::frame::{Frame, well_formed};

const NOW: i64 = 1_798_884_700_000;

libfuzzer_sys::fuzz_target!(|frames: &str| {
    let mut fleet = Fleet::eager();
    fleet.start_listening(NOW);
    for line in frames.lines() {
        if let Ok(Frame::Event { name, payload, .. }) = Frame::parse(&well_formed(line)) {
            fleet.apply(Event::parse(&name, payload), NOW);
        }
    }
    Survey::of(&fleet, NOW + 1_000);
    fleet.inbox.items().iter().for_each(|item| drop(Sheet::of(item)));
});
