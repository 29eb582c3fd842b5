//! A terminal control panel for agents on an OpenClaw gateway.
//!
//! Data flows down this list, and a module imports only from those above it. See `docs/architecture.md`.

pub mod text;

pub mod protocol;

pub mod config;

pub mod gateway;

pub mod lobster;

pub mod fleet;

pub mod journal;

pub mod control;

pub mod demo;

pub mod look;

pub mod tui;

pub mod cli;
