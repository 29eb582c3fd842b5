//! What must outlive the process, in SQLite.
//!
//! Several creel processes share one file. Nothing here holds up start-up, and a journal that cannot be
//! used is reported through [`Journal::trouble`] and left as it is.

pub mod digests;
mod gates;
pub mod history;
mod marks;
pub mod notes;
mod prune;
pub mod resumes;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;

use store::{Job, Store, Trouble};

#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct JournalError(String);

/// A handle on the journal. Clones share one worker, which does jobs in the order given.
#[derive(Clone)]
pub struct Journal {
    worker: Worker,
    trouble: Trouble,
    /// The folder of the locks on resumes that are running.
    locks: Option<Arc<Path>>,
}

#[derive(Clone)]
enum Worker {
    Thread(mpsc::Sender<Job>),
    /// Paused tokio time leaps ahead while a task waits for another thread, so simulations use none.
    Inline(Arc<Mutex<Store>>),
}

impl Journal {
    /// Opens or creates the journal in the background.
    pub fn open(path: impl Into<PathBuf>) -> Self {
        let (path, trouble) = (path.into(), Trouble::default());
        let (jobs, queue) = mpsc::channel();
        let (reported, locks) = (trouble.clone(), Some(path.with_extension("running").into()));
        std::thread::spawn(move || Store::at(path, reported).serve(&queue));
        Self { worker: Worker::Thread(jobs), trouble, locks }
    }

    /// A journal that touches no file and ends with the process.
    pub fn in_memory() -> Self {
        let trouble = Trouble::default();
        Self { worker: Worker::Inline(Arc::new(Mutex::new(Store::in_memory(trouble.clone())))), trouble, locks: None }
    }

    /// Reads, or writes durably: each statement is on the disk when this returns. Sees every earlier `post`.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, JournalError> {
        let (reply, answer) = oneshot::channel();
        self.submit(Job::Run(Box::new(move |store| drop(reply.send(store.run(job))))));
        answer.await.unwrap_or_else(|_| Err(JournalError("the journal's worker has stopped".into())))
    }

    /// Writes soon, in one transaction with its neighbours. A failure shows in [`Self::trouble`].
    pub fn post<T>(&self, job: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static) {
        self.submit(Job::Post(Box::new(move |db| job(db).map(drop))));
    }

    /// Waits until everything posted so far has been written, or has failed.
    pub async fn flush(&self) {
        self.run(|_| Ok(())).await.ok();
    }

    /// Why the journal is not keeping what it is given, with the remedy.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    fn submit(&self, job: Job) {
        match &self.worker {
            Worker::Thread(jobs) => drop(jobs.send(job)),
            Worker::Inline(store) => store.lock().work([job]),
        }
    }
}
