//! Automations: the `cron.*` methods.
