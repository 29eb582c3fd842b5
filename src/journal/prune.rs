//! The limit on the journal's growth: past 128 MiB, each table keeps only its newest rows.

use rusqlite::Connection;

const MIB: i64 = 1 << 20;
const LIMIT: i64 = 128 * MIB;
/// What a row costs beside its long texts: keys, index entries and slack.
const ROW: i64 = 300;

/// Table, the size of a row's long texts, the order from most to least worth keeping, and its share in MiB.
/// The shares come to well under the limit, so that pruning is rare.
const SHARES: [(&str, &str, &str, i64); 6] = [
    ("notes", "2 * octet_length(text)", "at DESC", 16),
    ("digests", "octet_length(body)", "saved_at DESC", 32),
    ("history", "octet_length(shown) + octet_length(subject) + octet_length(detail)", "id DESC", 20),
    ("gates", "octet_length(trace)", "open DESC, rowid DESC", 16),
    ("resumes", "0", "id DESC", 8),
    ("marks", "octet_length(value)", "rowid DESC", 4),
];

pub fn if_large(db: &Connection) -> rusqlite::Result<()> {
    let used: i64 = db
        .prepare_cached(
            "SELECT (page_count - freelist_count) * page_size
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
        )?
        .query_one([], |row| row.get(0))?;
    if used <= LIMIT {
        return Ok(());
    }
    for (table, size, order, share) in SHARES {
        let past_its_share = format!(
            "DELETE FROM {table} WHERE rowid IN (SELECT row FROM (
                SELECT rowid AS row, sum({ROW} + {size}) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS kept
                FROM {table}
            ) WHERE kept > ?)"
        );
        db.execute(&past_its_share, [share * MIB])?;
    }
    Ok(())
}
