//! Lobster gates that have been found. No transcript is read twice, so this is all that remembers them.

use rusqlite::{OptionalExtension, params};
use serde::de::DeserializeOwned;

use super::{Journal, JournalError};
use crate::fleet::inbox::{Call, Standing, Trace};

/// Begins the name of the mark that keeps a call.
const CALL: &str = "lobster call ";

impl Journal {
    pub async fn gates(&self, gateway: &str) -> Result<Vec<(String, Trace)>, JournalError> {
        let gateway = gateway.to_owned();
        self.run(move |db| {
            let mut query = db.prepare_cached("SELECT id, trace FROM gates WHERE gateway = ?")?;
            query.query_map([gateway], |row| Ok((row.get(0)?, read(&row.get::<_, String>(1)?))))?.collect()
        })
        .await
    }

    /// The `lobster` calls that had no result when they were read.
    pub async fn open_calls(&self, gateway: &str) -> Result<Vec<(String, Call)>, JournalError> {
        let key = [gateway.to_owned(), format!("{CALL}*")];
        self.run(move |db| {
            let mut query = db.prepare_cached("SELECT name, value FROM marks WHERE gateway = ? AND name GLOB ?")?;
            query
                .query_map(key, |row| {
                    Ok((row.get::<_, String>(0)?.split_off(CALL.len()), read(&row.get::<_, String>(1)?)))
                })?
                .collect()
        })
        .await
    }

    pub fn save_calls(&self, gateway: &str, calls: Vec<(String, Option<Call>)>) {
        for (name, call) in calls {
            self.set_mark(gateway, &format!("{CALL}{name}"), call.map(|call| serde_json::json!(call).to_string()));
        }
    }

    /// Adds to what is saved, which another process may have added to as well.
    pub fn save_gates(&self, gateway: &str, traces: Vec<(String, Trace)>) {
        if traces.is_empty() {
            return;
        }
        let gateway = gateway.to_owned();
        self.post(move |db| {
            for (id, mut trace) in traces {
                let mut query = db.prepare_cached("SELECT trace FROM gates WHERE gateway = ? AND id = ?")?;
                if let Some(saved) = query.query_one([&gateway, &id], |row| row.get::<_, String>(0)).optional()? {
                    let news = std::mem::replace(&mut trace, read(&saved));
                    trace.merge(&news);
                }
                let (open, json) = (trace.standing == Standing::Open, serde_json::json!(trace).to_string());
                db.prepare_cached("REPLACE INTO gates VALUES (?, ?, ?, ?)")?
                    .execute(params![gateway, id, open, json])?;
            }
            Ok(())
        });
    }
}

fn read<T: DeserializeOwned + Default>(json: &str) -> T {
    serde_json::from_str(json).unwrap_or_default()
}
