//! Secrets in OpenClaw's config: plain text, or a reference to a variable, a file or a command.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::settings::{Settings, is_variable};
use crate::gateway::target::Secret;

#[derive(Deserialize)]
struct Reference {
    source: String,
    provider: Option<String>,
    id: String,
}

/// The secret that `value`, found at `key`, stands for.
pub(super) fn resolve(settings: &Settings, key: &str, value: &Value) -> Result<Option<Secret>, String> {
    let name = settings.name(key);
    let secret = match value {
        Value::Null => return Ok(None),
        Value::String(text) => match text.trim().strip_prefix('$').filter(|name| is_variable(name)) {
            Some(variable) => settings.variable(key, variable)?.to_owned(),
            None => settings.fill(key, text)?,
        },
        other => {
            let reference = Reference::deserialize(other)
                .map_err(|_| format!("{name} should be text in quotes, or {{ source, provider, id }}"))?;
            let secret = follow(settings, key, &reference)?;
            if secret.trim().is_empty() {
                return Err(format!("{name} refers to an empty secret"));
            }
            secret
        }
    };
    Ok(Secret::new(&secret, name))
}

fn follow(settings: &Settings, key: &str, Reference { source, provider, id }: &Reference) -> Result<String, String> {
    let fault = |why: String| format!("cannot resolve {}: {why}", settings.name(key));
    let default = settings.get("secrets.defaults")[source].as_str().unwrap_or("default");
    let alias = provider.as_deref().unwrap_or(default);
    let at = format!("secrets.providers.{alias}");
    let provider = Some(settings.get(&at)).filter(|provider| provider["source"] == **source);
    match (source.as_str(), provider) {
        ("env", Some(provider)) if provider["allowlist"].as_array().is_some_and(|ids| !ids.contains(&json!(id))) => {
            Err(fault(format!("{at}.allowlist does not have {id}")))
        }
        ("env", _) if provider.is_some() || alias == default => settings.variable(key, id).map(str::to_owned),
        ("file", Some(provider)) => {
            let path = settings.path(&format!("{at}.path"))?.ok_or_else(|| fault(format!("{at} has no path")))?;
            from_file(&path, provider["mode"] == "singleValue", id).map_err(fault)
        }
        ("exec", Some(provider)) => {
            let command = settings.path(&format!("{at}.command"))?;
            let command = command.ok_or_else(|| fault(format!("{at} is run by a plugin, which creel cannot do")))?;
            let exec = Exec::deserialize(provider).map_err(|_| fault(format!("{at} is malformed")))?;
            exec.ask(&command, settings, alias, id).map_err(|why| fault(format!("{}: {why}", command.display())))
        }
        ("env" | "file" | "exec", None) => Err(fault(format!("there is no {at} with source \"{source}\""))),
        _ => Err(fault(format!("creel cannot read secrets whose source is {source:?}"))),
    }
}

fn from_file(path: &Path, whole: bool, pointer: &str) -> Result<String, String> {
    let name = path.display();
    let text = crate::text::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    if whole {
        return Ok(text);
    }
    let secrets: Value = serde_json::from_str(&text).map_err(|error| format!("{name} is not JSON: {error}"))?;
    secrets
        .pointer(pointer)
        .and_then(Value::as_str)
        .map(str::to_owned)
        .ok_or(format!("{name} has no text at {pointer}"))
}

/// A provider that is a program, such as a password manager's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exec {
    args: Vec<String>,
    env: HashMap<String, String>,
    pass_env: Vec<String>,
    trusted_dirs: Vec<PathBuf>,
    json_only: Option<bool>,
    timeout_ms: Option<u64>,
}

impl Exec {
    const MAX_OUTPUT: u64 = 1 << 20;

    fn ask(&self, program: &Path, settings: &Settings, alias: &str, id: &str) -> Result<String, String> {
        self.check(program, settings)?;
        let fill = |text: &String| settings.fill(&format!("secrets.providers.{alias}"), text);
        let mut command = Command::new(program);
        command.env_clear().envs(self.pass_env.iter().filter_map(|name| Some((name, settings.env.get(name)?))));
        for arg in &self.args {
            command.arg(fill(arg)?);
        }
        for (name, value) in &self.env {
            command.env(name, fill(value)?);
        }
        let request = json!({ "protocolVersion": 1, "provider": alias, "ids": [id] });
        let output = run(command, &request.to_string(), Duration::from_millis(self.timeout_ms.unwrap_or(5000)))?;
        match serde_json::from_str(&output) {
            Ok(reply @ Value::Object(_)) => {
                reply["values"][id].as_str().map(str::to_owned).ok_or(format!("it has no value for {id}"))
            }
            _ if self.json_only == Some(false) => Ok(output),
            _ => Err("its answer is not JSON; if it prints the bare secret, set jsonOnly: false".into()),
        }
    }

    /// As OpenClaw does, runs only a program that nobody else could have put there.
    fn check(&self, program: &Path, settings: &Settings) -> Result<(), String> {
        let file = program.symlink_metadata().map_err(|error| error.to_string())?;
        let owner = settings.file.metadata().map_err(|error| error.to_string())?.uid();
        let trusted = |dir| program.starts_with(settings.env.path(dir, Path::new("")));
        if !program.is_absolute() || !file.is_file() || file.mode() & 0o022 != 0 || file.uid() != owner {
            Err("it must be an absolute path, no symlink, and writable only by the config's owner".into())
        } else if !self.trusted_dirs.is_empty() && !self.trusted_dirs.iter().any(trusted) {
            Err("it is outside trustedDirs".into())
        } else {
            Ok(())
        }
    }
}

fn run(mut command: Command, input: &str, limit: Duration) -> Result<String, String> {
    // What it says on standard error may hold the secret.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| error.to_string())?;
    // A program that prints a bare secret need not read the request.
    let _ = child.stdin.take().expect("piped").write_all(input.as_bytes());
    let stdout = child.stdout.take().expect("piped");
    let (done, finished) = std::sync::mpsc::channel();
    std::thread::spawn(move || done.send(std::io::read_to_string(stdout.take(Exec::MAX_OUTPUT))));
    let output = finished.recv_timeout(limit);
    if output.is_err() {
        let _ = child.kill();
    }
    let status = child.wait().map_err(|error| error.to_string())?;
    match output {
        Ok(output) if status.success() => output.map_err(|error| error.to_string()),
        Ok(_) => Err(format!("it failed ({status})")),
        Err(_) => Err(format!("it did not answer in {} ms", limit.as_millis())),
    }
}
