//! Swarm phases and log lines, which the gateway never replays.
