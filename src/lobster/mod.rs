//! Lobster tokens and checkpoints, and what a gate will run.
