-- Signed-in browsers. Neither a session's secret nor its token's is stored.
CREATE TABLE sessions (
    hash       BLOB PRIMARY KEY,
    -- No foreign key, since `MOCKWRIGHT_TOKEN` is not in `tokens`.
    token_hash BLOB NOT NULL,
    expires_at INTEGER NOT NULL
);
