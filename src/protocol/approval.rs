//! Exec, plugin and system approvals, questions, and tool calls.
