//! Text from agents stays text.
