//! What has been read of each transcript, with the session's last row in case it is deleted.

use rusqlite::params;

use super::{Journal, JournalError};
use crate::fleet::digest::Digest;
use crate::protocol::session::Row;

impl Journal {
    pub fn keep_digests(&self, gateway: &str, digests: Vec<(Row, Digest)>) {
        let gateway = gateway.to_owned();
        self.post(move |db| {
            // Another creel may have read further, and must not be set back.
            let mut upsert = db.prepare_cached(
                "INSERT INTO digests VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
                 SET saved_at = excluded.saved_at, body = excluded.body WHERE excluded.saved_at >= saved_at",
            )?;
            digests.iter().try_for_each(|kept @ (row, digest)| {
                let body =
                    serde_json::to_string(kept).map_err(|it| rusqlite::Error::ToSqlConversionFailure(it.into()))?;
                upsert.execute(params![gateway, row.key, digest.cursor.at, body]).map(drop)
            })
        });
    }

    /// Hands over each digest as it is read. One that cannot be read is left, and its transcript read again.
    pub async fn each_digest(
        &self,
        gateway: &str,
        mut take: impl FnMut(Row, Digest) + Send + 'static,
    ) -> Result<(), JournalError> {
        let gateway = gateway.to_owned();
        self.run(move |db| {
            let mut select = db.prepare("SELECT body FROM digests WHERE gateway = ?")?;
            let mut rows = select.query([gateway])?;
            while let Some(row) = rows.next()? {
                if let Ok((row, digest)) = serde_json::from_str(row.get_ref(0)?.as_str().unwrap_or_default()) {
                    take(row, digest);
                }
            }
            Ok(())
        })
        .await
    }
}
