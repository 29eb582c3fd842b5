//! Finding a gateway and signing in.
