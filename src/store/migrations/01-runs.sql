-- Snapshots of a project's definitions, each stored once and shared between runs.
CREATE TABLE snapshots (
    hash TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE runs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    name       TEXT,
    started_at INTEGER NOT NULL,
    snapshot   TEXT NOT NULL,
    -- The token of the process that holds the run's lease.
    holder     TEXT NOT NULL
);

-- Append-only. Each event stores the run's call count and verdict, so that no row is updated.
CREATE TABLE events (
    run     TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    calls   INTEGER NOT NULL,
    verdict TEXT,
    body    TEXT NOT NULL
);
CREATE UNIQUE INDEX events_by_run ON events (run, seq);

-- The queue of stops. Any process may set `decision`; the run's lease holder applies it.
CREATE TABLE stops (
    number   INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    run      TEXT NOT NULL,
    deadline INTEGER,
    body     TEXT NOT NULL,
    decision TEXT,
    applied  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX stops_open ON stops (number) WHERE NOT applied;
CREATE INDEX stops_by_run ON stops (run);
