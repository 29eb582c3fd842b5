//! A real gateway from `tests/lab`.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Lab {
    dir: PathBuf,
    /// `lab hold`, which takes the lab down when its input closes: on drop, or however this process ends.
    holder: Option<Child>,
}

impl Lab {
    /// The lab that tests share: the one in `CREEL_TEST_LAB`, or else one started on first use.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Lab>> = LazyLock::new(|| {
            Arc::new(match std::env::var_os("CREEL_TEST_LAB") {
                Some(dir) => Lab { dir: dir.into(), holder: None },
                None => Lab::start(&json!({})),
            })
        });
        SHARED.clone()
    }

    /// A lab of one's own, with a JSON merge patch applied to its `openclaw.json`.
    pub fn start(patch: &Value) -> Self {
        let dir = tempfile::Builder::new().prefix("creel-lab-").tempdir().unwrap().keep();
        let mut lab = Self { dir, holder: None };
        let mut hold = lab.command(&["hold", &patch.to_string()]);
        // In a group of its own, so that it outlives a Ctrl-C long enough to clean up.
        hold.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let holder = lab.holder.insert(hold.spawn().expect("tests/lab/lab runs"));
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(matches!(said, Some(Ok(line)) if line == "ready"), "the lab did not start: its message is above");
        lab
    }

    /// Runs one of the lab's commands, such as `restart` or `openclaw devices list`, and returns what it printed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command(args).output().expect("tests/lab/lab runs");
        assert!(output.status.success(), "lab {args:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The `gateway` section of its `openclaw.json`.
    pub fn settings(&self) -> Value {
        self.read(".openclaw/openclaw.json")["gateway"].take()
    }

    /// Asks the scripted model for `live` or `billed`.
    pub fn ground_truth<T: DeserializeOwned>(&self, what: &str) -> T {
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", self.read("lab.json")["modelPort"])).unwrap();
        write!(stream, "GET /{what} HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").expect("an HTTP answer").1).unwrap()
    }

    fn read(&self, file: &str) -> Value {
        let path = self.dir.join(file);
        let bytes = fs::read(&path).unwrap_or_else(|error| panic!("no lab at {}: {error}", path.display()));
        serde_json::from_slice(&bytes).unwrap()
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/lab"));
        command.args(args).env("LAB_DIR", &self.dir);
        command
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if let Some(holder) = &mut self.holder {
            // Waiting closes its input first.
            holder.wait().ok();
        }
    }
}
