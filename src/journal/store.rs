//! The database file: opening it safely, and doing jobs on it.

use std::fs::{DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::{JournalError, prune};

/// The script at index N takes the schema from version N to N + 1.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// Bounds how long one transaction keeps other processes waiting.
const BATCH: usize = 2_000;

pub type Trouble = Arc<Mutex<Option<String>>>;
type Write = Box<dyn FnOnce(&Connection) -> rusqlite::Result<()> + Send>;

pub enum Job {
    Run(Box<dyn FnOnce(&Store) + Send>),
    Post(Write),
}

pub struct Store {
    path: PathBuf,
    db: Result<Connection, JournalError>,
    trouble: Trouble,
}

impl Store {
    pub fn at(path: PathBuf, trouble: Trouble) -> Self {
        Self::new(open(&path), path, trouble)
    }

    pub fn in_memory(trouble: Trouble) -> Self {
        let db = Connection::open_in_memory().map_err(Into::into).and_then(migrate);
        Self::new(db, "in memory".into(), trouble)
    }

    fn new(db: anyhow::Result<Connection>, path: PathBuf, trouble: Trouble) -> Self {
        let db = db.map_err(|error| report(&path, &error, &trouble));
        Self { path, db, trouble }
    }

    pub fn serve(mut self, queue: &mpsc::Receiver<Job>) {
        while let Ok(first) = queue.recv() {
            // A disk that was full may have room by now, and a damaged file may have been moved.
            if self.db.is_err() {
                self = Self::at(self.path, self.trouble);
            }
            self.work(std::iter::once(first).chain(queue.try_iter().take(BATCH)));
        }
    }

    pub fn work(&self, jobs: impl IntoIterator<Item = Job>) {
        let mut writes = Vec::new();
        for job in jobs {
            match job {
                Job::Post(write) => writes.push(write),
                Job::Run(run) => {
                    self.commit(std::mem::take(&mut writes));
                    run(self);
                }
            }
        }
        self.commit(writes);
    }

    pub fn run<T>(&self, job: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, JournalError> {
        let db = self.db.as_ref().map_err(Clone::clone)?;
        job(db).map_err(|error| report(&self.path, &error.into(), &self.trouble))
    }

    fn commit(&self, writes: Vec<Write>) {
        if writes.is_empty() {
            return;
        }
        let written = self.run(|db| {
            let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
            // One bad write does not cost its neighbours theirs.
            let failures: Vec<_> = writes.into_iter().filter_map(|write| write(db).err()).collect();
            let committed = prune::if_large(db).and_then(|()| transaction.commit());
            failures.into_iter().next().map_or(committed, Err)
        });
        if written.is_ok() {
            *self.trouble.lock() = None;
        }
    }
}

fn open(path: &Path) -> anyhow::Result<Connection> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().context("it has no folder")?)?;
    // SQLite gives its -wal and -shm files the mode of this one. Closing any descriptor of a file drops the
    // process's locks on it, so one that exists is not opened here.
    if File::options().write(true).create_new(true).mode(0o600).open(path).is_err() && path.is_file() {
        std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
    }
    let db = Connection::open(path)?;
    db.busy_timeout(LOCK_WAIT)?;
    version(&db)?;
    switch_to_wal(&db)?;
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 4194304",
    )?;
    migrate(db)
}

/// SQLite does not wait for the lock that this takes, which matters when two processes create the file.
fn switch_to_wal(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < LOCK_WAIT =>
            {
                std::thread::sleep(Duration::from_millis(2));
            }
            other => return other,
        }
    }
}

fn version(db: &Connection) -> anyhow::Result<usize> {
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    ensure!(version <= MIGRATIONS.len(), "a newer creel wrote it (schema {version}); upgrade this one");
    Ok(version)
}

fn migrate(mut db: Connection) -> anyhow::Result<Connection> {
    if version(&db)? < MIGRATIONS.len() {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Read again under the lock: another process may have got here first.
        for script in &MIGRATIONS[version(&transaction)?..] {
            transaction.execute_batch(script)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(db)
}

fn report(path: &Path, error: &anyhow::Error, trouble: &Trouble) -> JournalError {
    let cause = match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DiskFull) => "the disk is full; free some space".into(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "it is damaged; move it aside and restart creel to begin a new one".into()
        }
        _ => error.to_string(),
    };
    let message = format!("cannot use the journal {}: {cause}", path.display());
    *trouble.lock() = Some(message.clone());
    JournalError(message)
}
