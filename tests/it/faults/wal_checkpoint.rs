//! Tests write-ahead log checkpoints under continuous writes.

use std::sync::Arc;

use mockwright::store::{LogEntry, Store};

use crate::support::wait_until;

/// Enough events to restart the write-ahead log, but too few for SQLite's automatic checkpoint.
const EVENT_COUNT: u64 = 2048;
const EVENT_BYTES: usize = 24 << 10;

#[tokio::test]
async fn the_write_ahead_log_is_checkpointed_concurrently_without_data_loss() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path()).unwrap();
    for seq in 1..=EVENT_COUNT {
        let (run, at, broken) = ("run".into(), Default::default(), Arc::default());
        let body = format!("{seq}{}", " ".repeat(EVENT_BYTES));
        let entry = LogEntry {
            run,
            seq,
            at,
            calls: 0,
            verdict: None,
            body,
            index: None,
            poison_error: broken,
        };
        store.append_entries(vec![entry]).await.unwrap();
    }

    let get_database_size = || directory.path().join("mockwright.db").metadata().unwrap().len();
    wait_until(async || get_database_size() > 32 << 20).await;
    let events = store.list_events::<u64>("run", 0).unwrap();
    assert!(events.iter().map(|stored| stored.event).eq(1..=EVENT_COUNT));
}
