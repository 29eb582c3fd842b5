//! Untrusted text made safe to show, and figures put into words.
