//! Dropped sockets, gaps, slow replies and restarts.
