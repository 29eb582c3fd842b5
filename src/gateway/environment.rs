//! Environment variables, as a value that tests can make.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::target::Secret;

#[derive(Clone, Default)]
pub struct Environment(HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let home = std::env::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
        (std::env::vars_os().chain(home))
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// A blank variable counts as unset.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn secret(&self, name: &str) -> Option<Secret> {
        Secret::new(self.get(name)?, format!("${name}"))
    }

    pub(super) fn add_missing(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            if self.get(&name).is_none() {
                self.0.insert(name, value);
            }
        }
    }

    pub(super) fn remove(&mut self, names: &[&str]) {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
    }

    pub(super) fn set_home(&mut self, home: &Path) {
        self.0.insert("HOME".into(), home.display().to_string());
    }

    pub(super) fn home(&self) -> PathBuf {
        self.get("HOME").unwrap_or_default().into()
    }

    /// `path` with a leading `~` expanded, and taken from `base` if it is relative.
    pub(super) fn path(&self, path: impl AsRef<Path>, base: &Path) -> PathBuf {
        path.as_ref().strip_prefix("~").map_or_else(|_| base.join(&path), |rest| self.home().join(rest))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
