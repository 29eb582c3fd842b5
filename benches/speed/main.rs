//! `cargo bench`: creel beside the official client on a real gateway, then under load on the simulated one.
//!
//! Name parts to run only those: `cargo bench -- load views`. See `docs/speed.md`.

mod load;
mod measure;
mod official;
#[path = "../../tests/support/mod.rs"]
mod support;
mod views;

/// Gives every wait the patience that a real gateway needs.
const REAL: bool = true;

const PARTS: [(&str, fn()); 7] = [
    ("official", official::side_by_side),
    ("scan", official::scan_beside_another_client),
    ("idle", load::idle),
    ("load", load::busy),
    ("scale", load::scale),
    ("million", load::million_events),
    ("views", views::small_and_large),
];

fn main() {
    let asked: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for name in &asked {
        assert!(PARTS.iter().any(|(part, _)| part == name), "the parts are {:?}", PARTS.map(|(part, _)| part));
    }
    for (name, run) in PARTS.into_iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|it| it == name)) {
        println!("\n## {name}");
        run();
    }
}
