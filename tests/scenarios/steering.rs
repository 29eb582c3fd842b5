//! Transcripts, messages, goals and automations.
