//! Stores the server's access tokens, keyed by the hashes of their secrets.

use jiff::Timestamp;
use rusqlite::{Params, params};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Commit, Store, StoreError, log::parse_timestamp};

/// A token, without its secret.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct AccessToken {
    pub id: String,
    /// The owner's name, which traces record as the author of answers.
    pub name: String,
    /// The token's role: `reviewer`, `contributor` or `owner`.
    pub role: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
}

impl Store {
    pub fn add_token(&self, token: AccessToken, hash: [u8; 32]) -> Commit {
        let AccessToken { id, name, role, created_at, expires_at } = token;
        let (from, until) =
            (created_at.as_microsecond(), expires_at.map(Timestamp::as_microsecond));
        let sql = "INSERT INTO tokens (id, hash, name, role, created_at, expires_at)
            VALUES (?, ?, ?, ?, ?, ?)";
        self.writer.enqueue_write(move |db| {
            db.execute(sql, params![id, hash, name, role, from, until]).map(drop)
        })
    }

    /// Returns the token with `hash`, unless it has expired at `now`.
    pub fn find_token(
        &self,
        hash: [u8; 32],
        now: Timestamp,
    ) -> Result<Option<AccessToken>, StoreError> {
        let condition = "hash = ? AND (expires_at IS NULL OR expires_at > ?)";
        Ok(self.query_tokens(condition, params![hash, now.as_microsecond()])?.pop())
    }

    /// Returns all tokens, oldest first.
    pub fn list_tokens(&self) -> Result<Vec<AccessToken>, StoreError> {
        self.query_tokens("true", [])
    }

    /// Deletes the tokens whose id or name is `id_or_name`, and returns their count.
    pub fn revoke_tokens(&self, id_or_name: &str) -> Commit<usize> {
        let values = [id_or_name.to_owned()];
        self.writer.enqueue_synced_write(move |db| {
            db.execute("DELETE FROM tokens WHERE ? IN (id, name)", values)
        })
    }

    fn query_tokens(
        &self,
        condition: &'static str,
        values: impl Params,
    ) -> Result<Vec<AccessToken>, StoreError> {
        self.with_reader(|db| {
            let mut query = db.prepare_cached(&format!(
                "SELECT id, name, role, created_at, expires_at FROM tokens WHERE {condition} ORDER BY rowid"
            ))?;
            let rows = query.query_map(values, |row| {
                Ok(AccessToken {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    role: row.get(2)?,
                    created_at: parse_timestamp(row.get(3)?),
                    expires_at: row.get::<_, Option<i64>>(4)?.map(parse_timestamp),
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}
