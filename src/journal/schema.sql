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

-- What is known of each Lobster gate. One that is used keeps its row, so that it stays used.
CREATE TABLE gates (
    gateway TEXT NOT NULL, id TEXT NOT NULL, open INTEGER NOT NULL, trace TEXT NOT NULL,
    PRIMARY KEY (gateway, id)
);

-- Resumes, written before they are sent. A gate's id is unique in the world, while one gateway can have
-- several addresses, so there is no gateway here. `id` is that of the history's row, and `fate` is null
-- until an answer comes.
CREATE TABLE resumes (
    id INTEGER PRIMARY KEY, gate TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, fate TEXT
);
CREATE INDEX resumes_by_gate ON resumes (gate);
