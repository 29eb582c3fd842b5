//! Small named values for each gateway: pins, when the operator last looked.

use rusqlite::OptionalExtension;

use super::{Journal, JournalError};

impl Journal {
    pub async fn mark(&self, gateway: &str, name: &str) -> Result<Option<String>, JournalError> {
        let key = [gateway.to_owned(), name.to_owned()];
        self.run(move |db| {
            db.query_one("SELECT value FROM marks WHERE gateway = ? AND name = ?", key, |row| row.get(0)).optional()
        })
        .await
    }

    /// Sets a mark, or with `None` removes it.
    pub fn set_mark(&self, gateway: &str, name: &str, value: Option<String>) {
        let (gateway, name) = (gateway.to_owned(), name.to_owned());
        self.post(move |db| match value {
            Some(value) => db.execute("REPLACE INTO marks VALUES (?, ?, ?)", [gateway, name, value]),
            None => db.execute("DELETE FROM marks WHERE gateway = ? AND name = ?", [gateway, name]),
        });
    }
}
