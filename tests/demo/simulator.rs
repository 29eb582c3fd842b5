//! The demo itself.
