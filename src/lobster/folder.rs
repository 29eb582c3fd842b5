//! Lobster's state folder: what is pending, for whoever can read it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::checkpoint::Checkpoint;
use super::workflow::Workflows;
use super::{Gate, Plan, Token};
use crate::protocol::Millis;

const CHECKPOINT_LIMIT: u64 = 64 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct Folder {
    pub path: PathBuf,
    /// The operator said that it is this gateway's. Otherwise it is a guess.
    pub named: bool,
}

/// The folder at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    pub folder: Folder,
    pub checkpoints: HashMap<Token, Presence>,
    created_at: Option<Millis>,
    written_at: Millis,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Presence {
    Pending(Arc<Pending>),
    Used,
    Unreadable(String),
}

#[derive(Debug, PartialEq)]
pub struct Pending {
    pub gate: Gate,
    pub plan: Plan,
    pub raised_at: Millis,
    /// The earlier gates of the same run.
    pub predecessors: Vec<Token>,
}

impl Folder {
    /// The token of a checkpoint file. Locks, indexes, temporary files and users' data have none.
    pub fn token_of(file: &Path) -> Option<Token> {
        Token::from_key(file.file_name()?.to_str()?.strip_suffix(".json")?)
    }

    /// Reads every checkpoint and its workflow. Blocks.
    pub fn list(&self) -> io::Result<Listing> {
        // Taken first: whatever was written by then is in the listing.
        let times = self.path.metadata()?;
        let mut workflows = Workflows::default();
        let mut checkpoints = HashMap::new();
        for entry in self.path.read_dir()? {
            let path = entry?.path();
            let Some(token) = Self::token_of(&path) else { continue };
            let parsed = match read_file(&path, CHECKPOINT_LIMIT) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                read => read.map_err(|error| error.to_string()).and_then(|bytes| Checkpoint::parse(&bytes)),
            };
            let presence = match parsed {
                Ok(Some(checkpoint)) => {
                    let (gate, plan) = checkpoint.read(token, &mut workflows);
                    let raised_at = checkpoint.created_at().unwrap_or_default();
                    Presence::Pending(Arc::new(Pending {
                        gate,
                        plan,
                        raised_at,
                        predecessors: checkpoint.predecessors(),
                    }))
                }
                Ok(None) => Presence::Used,
                Err(cause) => Presence::Unreadable(cause),
            };
            checkpoints.insert(token, presence);
        }
        let (created_at, written_at) = (times.created().ok().map(millis), millis(times.modified()?));
        Ok(Listing { folder: self.clone(), checkpoints, created_at, written_at })
    }
}

impl Listing {
    /// Whether a checkpoint made by that time can have been here and been deleted. It cannot if the folder is
    /// younger, or has not been written to since.
    pub fn could_have_lost(&self, raised_at: Millis) -> bool {
        self.created_at.is_none_or(|created_at| created_at <= raised_at) && raised_at <= self.written_at
    }

    pub fn workflow_files(&self) -> HashSet<PathBuf> {
        self.pending().flat_map(|pending| &pending.plan.files).cloned().collect()
    }

    pub fn pending(&self) -> impl Iterator<Item = &Arc<Pending>> {
        self.checkpoints.values().filter_map(|presence| match presence {
            Presence::Pending(pending) => Some(pending),
            _ => None,
        })
    }
}

/// Paths come from agents, so this refuses pipes, devices and huge files.
pub(super) fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    match path.metadata()? {
        file if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        file if file.len() > limit => Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20))),
        _ => std::fs::read(path),
    }
}

fn millis(time: SystemTime) -> Millis {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}
