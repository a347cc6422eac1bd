//! Allocates unique tool and argument names that every provider accepts.

use std::collections::{HashMap, HashSet};

const MAX_LENGTH: usize = 64;

/// Allocates unique names, and tracks those already in use.
#[derive(Default)]
pub(super) struct NameAllocator {
    taken: HashSet<String>,
    /// The last numeric suffix tried for each base name.
    last_suffix: HashMap<String, usize>,
}

impl NameAllocator {
    /// Returns `preferred`, sanitized and truncated to `MAX_LENGTH`, with a numeric suffix if the
    /// name is already in use.
    pub fn allocate_name(&mut self, preferred: &str) -> String {
        let mut sanitized = sanitize_name(preferred);
        sanitized.truncate(MAX_LENGTH);
        let last_suffix = self.last_suffix.entry(sanitized.clone()).or_default();
        loop {
            *last_suffix += 1;
            let suffix = if *last_suffix == 1 { String::new() } else { format!("_{last_suffix}") };
            let name =
                format!("{}{suffix}", &sanitized[..sanitized.len().min(MAX_LENGTH - suffix.len())]);
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }
}

pub(super) fn sanitize_name(name: &str) -> String {
    // Filters such as `created<` and `created>` must remain distinct.
    let name = name.replace('<', "_lt").replace('>', "_gt");
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    let sanitized = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if sanitized.is_empty() { "unnamed".to_owned() } else { sanitized }
}
