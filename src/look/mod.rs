//! How things are drawn: themes, Markdown and small widgets. Knows nothing of gateways.

mod abilities;
mod ascii;
mod gauge;
pub mod markdown;
mod palette;
#[cfg(test)]
mod tests;
mod theme;
mod theme_file;
mod wrap;

pub use abilities::{Abilities, Colors};
pub use gauge::{bar, sparkline};
pub use theme::{Role, Theme};
pub use wrap::wrap;
