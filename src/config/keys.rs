//! The `[keys]` table. Which actions and keys exist is the panel's to say.

use serde::Deserialize;

/// The keys that the user gave one action, in place of its defaults.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub action: String,
    pub keys: Vec<String>,
    pub line: usize,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a key such as "ctrl-k", or a list of keys"#)]
pub(super) enum Keys {
    One(String),
    Many(Vec<String>),
}

impl From<Keys> for Vec<String> {
    fn from(keys: Keys) -> Self {
        match keys {
            Keys::One(key) => vec![key],
            Keys::Many(keys) => keys,
        }
    }
}
