-- Times are milliseconds since the Unix epoch. `gateway` is a gateway's id.

CREATE TABLE notes (
    gateway TEXT NOT NULL, group_id TEXT NOT NULL, session TEXT NOT NULL,
    at INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (gateway, group_id, at, kind, text)
);

CREATE TABLE digests (
    gateway TEXT NOT NULL, session TEXT NOT NULL, saved_at INTEGER NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (gateway, session)
);

CREATE TABLE marks (
    gateway TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (gateway, name)
);

CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL, who TEXT NOT NULL, gateway TEXT NOT NULL, action TEXT NOT NULL, session TEXT,
    subject TEXT NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL, reason TEXT, shown TEXT NOT NULL
);

-- Lobster gates by checkpoint. One that is settled keeps its row, without a body, so that it stays settled.
CREATE TABLE gates (
    gateway TEXT NOT NULL, key TEXT NOT NULL, body TEXT,
    PRIMARY KEY (gateway, key)
);

-- Resumes that were about to be sent. A checkpoint's key is unique in the world, while one gateway can
-- have several addresses, so there is no gateway here.
CREATE TABLE resumes (
    key TEXT PRIMARY KEY, history_id INTEGER NOT NULL,
    at INTEGER NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, outcome TEXT
);
