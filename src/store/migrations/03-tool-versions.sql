-- Each version of a tool that the server saved or replaced.
CREATE TABLE tool_versions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name   TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX tool_versions_by_name ON tool_versions (name, number);
