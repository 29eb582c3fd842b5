//! Finding, signing in to and talking with a gateway, over WebSocket and HTTP.
