//! Gates, approvals and questions.
