//! Spend, reports and the guard.
