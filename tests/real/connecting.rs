//! Pairing, passwords and TLS.
