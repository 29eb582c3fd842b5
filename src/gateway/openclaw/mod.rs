//! The gateway that OpenClaw's own settings describe.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::environment::Environment;
use super::target::{Credentials, Secret, Target};
use crate::config::{GatewayUrl, Paths, read_text};

pub(super) const DEFAULT_PORT: u16 = 18789;

pub(super) struct OpenClaw {
    env: Environment,
    path: PathBuf,
    config: Value,
}

impl OpenClaw {
    pub fn find(env: &Environment, profile: Option<&str>) -> Result<Self, String> {
        let default = profile.map_or("~/.openclaw".into(), |name| format!("~/.openclaw-{name}"));
        let state = env.path(env.get("OPENCLAW_STATE_DIR").unwrap_or(&default), Path::new(""));
        let path = env.get("OPENCLAW_CONFIG_PATH").map_or(state.join("openclaw.json"), PathBuf::from);
        let text = read_text(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        let config = json5::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Self { env: env.clone(), path, config })
    }

    pub fn target(&self, paths: &Paths) -> Result<Target, String> {
        let port = self.config["gateway"]["port"].as_u64().and_then(|port| port.try_into().ok());
        let url = GatewayUrl::loopback(port.unwrap_or(DEFAULT_PORT), false);
        Ok(Target::found(url, self.path.display().to_string(), &self.env, paths))
    }

    pub fn credentials(&self) -> Result<Credentials, String> {
        let secret = |key| Secret::new(self.config["gateway"]["auth"][key].as_str()?, self.path.display().to_string());
        Ok(Credentials { token: secret("token"), password: secret("password") })
    }
}
