//! Stores the version history of tools, which is retained after a tool is deleted.

use serde::de::DeserializeOwned;

use super::{Commit, Store, StoreError};

impl Store {
    pub fn add_tool_version(&self, name: &str, body: String) -> Commit {
        let values = [name.to_owned(), body];
        let sql = "INSERT INTO tool_versions (name, body) VALUES (?, ?)";
        self.writer.enqueue_synced_write(move |db| db.execute(sql, values).map(drop))
    }

    /// Reassigns the versions of a renamed tool from the name `from` to the name `to`.
    pub fn move_tool_versions(&self, from: &str, to: &str) -> Commit {
        let values = [to.to_owned(), from.to_owned()];
        let sql = "UPDATE tool_versions SET name = ? WHERE name = ?";
        self.writer.enqueue_write(move |db| db.execute(sql, values).map(drop))
    }

    /// Returns the versions of tool `name`, oldest first.
    pub fn list_tool_versions<V: DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<Vec<V>, StoreError> {
        self.with_reader(|db| {
            let mut query =
                db.prepare_cached("SELECT body FROM tool_versions WHERE name = ? ORDER BY number")?;
            query
                .query_and_then([name], |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?
                .collect()
        })
    }
}
