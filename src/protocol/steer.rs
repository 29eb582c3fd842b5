//! Messages to a session, and goals.
