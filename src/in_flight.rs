//! A keyed map of shared values, so that concurrent identical operations share a lock.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

/// A map of one shared value per key. A value is dropped with its last `Arc`.
pub struct InFlightMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K: Eq + Hash, V: Default> InFlightMap<K, V> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get_or_create_value(&self, key: K) -> Arc<V> {
        let mut entries = self.0.lock();
        entries.retain(|_, value| value.strong_count() > 0);
        let slot = entries.entry(key).or_default();
        let value = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&value);
        value
    }
}
