CREATE TABLE jobs (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    snapshot   TEXT NOT NULL,
    spec       TEXT NOT NULL
);

-- One repetition of one row. `state` is its verdict, or `pending`.
CREATE TABLE job_rows (
    job    TEXT NOT NULL,
    number INTEGER NOT NULL,
    repeat INTEGER NOT NULL,
    state  TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE UNIQUE INDEX job_rows_in_order ON job_rows (job, number, repeat);
