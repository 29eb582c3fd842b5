//! How things are drawn: themes, Markdown and small widgets. Knows nothing of gateways.
