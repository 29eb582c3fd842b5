//! An agent's workspace files.
