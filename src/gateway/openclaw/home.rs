//! Where OpenClaw keeps its files, and the variables that it would see.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{DEFAULT_PORT, PORT, URL, dotenv};
use crate::gateway::Environment;

const STATE_DIR: &str = "OPENCLAW_STATE_DIR";
const CONFIG_PATH: &str = "OPENCLAW_CONFIG_PATH";
const PROFILE: &str = "OPENCLAW_PROFILE";

pub(super) struct Home {
    pub profile: Option<String>,
    pub state: PathBuf,
    pub config: PathBuf,
    /// Whether the user pointed at `config`, so that its absence is a mistake.
    pub config_named: bool,
}

impl Home {
    /// Also returns `env` with OpenClaw's own `.env` files under it.
    pub fn find(env: &Environment, named_profile: Option<&str>) -> Result<(Self, Environment), String> {
        let mut env = env.clone();
        if named_profile.is_some() {
            // Otherwise each of several profiles would lead to the one gateway that the shell is set up for.
            env.remove(&[STATE_DIR, CONFIG_PATH, URL, PORT]);
        }
        if let Some(home) = path_in(&env, "OPENCLAW_HOME") {
            env.home = home;
        }
        let profile = named_profile.or(env.get(PROFILE)).filter(|name| !name.eq_ignore_ascii_case("default"));
        let profile = profile.map(checked).transpose()?;

        let default_state = env.home.join(".openclaw");
        // The variable alone changes only the default port, as it does for OpenClaw.
        let of_profile = named_profile.and(profile.as_ref()).map(|name| env.home.join(format!(".openclaw-{name}")));
        let state = path_in(&env, STATE_DIR).or(of_profile).unwrap_or_else(|| default_state.clone());

        let beside_config = path_in(&env, CONFIG_PATH).map(|config| config.with_file_name(".env"));
        let service = (state == default_state).then(|| env.home.join(".config/openclaw/gateway.env"));
        for file in [Some(state.join(".env")), beside_config, service].into_iter().flatten() {
            match crate::text::read(&file) {
                Ok(text) => env.add_missing(dotenv::parse(&text)),
                Err(error) if error.kind() == ErrorKind::NotFound || file.is_dir() => {}
                Err(error) => return Err(format!("cannot read {}: {error}", file.display())),
            }
        }

        if named_profile == Some("dev") {
            env.add_missing([(PORT.to_owned(), "19001".to_owned())]);
        }

        let named_config = path_in(&env, CONFIG_PATH);
        let config_named = named_config.is_some() || (named_profile.is_some() && !state.exists());
        let config = named_config.unwrap_or_else(|| state.join("openclaw.json"));
        Ok((Self { profile, state, config, config_named }, env))
    }

    /// A profile that sets no port gets one from the FNV-1a hash of its name.
    pub fn default_port(&self) -> u16 {
        match self.profile.as_deref() {
            None => DEFAULT_PORT,
            Some(name) => {
                let hash =
                    name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
                20_000 + (hash % 40_000) as u16
            }
        }
    }
}

fn path_in(env: &Environment, variable: &str) -> Option<PathBuf> {
    env.get(variable).map(|path| env.path(path, Path::new("")))
}

fn checked(profile: &str) -> Result<String, String> {
    let valid = profile.starts_with(|c: char| c.is_ascii_alphanumeric())
        && profile.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    valid
        .then(|| profile.to_owned())
        .ok_or(format!("{profile:?} is not an OpenClaw profile name: use letters, digits, - and _"))
}
