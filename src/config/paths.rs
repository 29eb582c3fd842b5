//! Where creel keeps its files.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

#[derive(Clone, Debug)]
pub struct Paths {
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot find your home folder; set HOME, or set CREEL_HOME to a folder for creel's files")]
pub struct NoHome;

impl Paths {
    /// `$CREEL_HOME` if it is set, or else the XDG folders.
    pub fn discover() -> Result<Self, NoHome> {
        if let Some(home) = std::env::var_os("CREEL_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(home));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| NoHome)?;
        let state = base.state_dir().unwrap_or_else(|| base.data_dir());
        Ok(Self { config_dir: base.config_dir().join("creel"), state_dir: state.join("creel") })
    }

    /// Everything in one folder.
    pub fn under(dir: impl AsRef<Path>) -> Self {
        Self { config_dir: dir.as_ref().to_owned(), state_dir: dir.as_ref().to_owned() }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join("config.toml")
    }

    pub fn themes_dir(&self) -> PathBuf {
        self.config_dir.join("themes")
    }

    pub fn journal(&self) -> PathBuf {
        self.state_dir.join("journal.sqlite")
    }
}
