//! Maps tool names to names that providers accept: up to 64 letters, digits, `_` and `-`.

use std::collections::HashSet;

use crate::json;

const MAX_LENGTH: usize = 64;
const HASH_LENGTH: usize = 8;

/// The tools that are renamed in provider requests. The default renames none.
#[derive(Debug, Clone, Default)]
pub struct ToolNameMap {
    /// Pairs of an original name and its sanitised name.
    renamed: Vec<(String, String)>,
}

impl ToolNameMap {
    pub fn new<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        let (safe, unsafe_names): (Vec<_>, Vec<_>) = names
            .into_iter()
            .partition(|name| name.len() <= MAX_LENGTH && name.chars().all(is_safe));
        if unsafe_names.is_empty() {
            return Self::default();
        }
        let mut used_names: HashSet<String> = safe.into_iter().map(str::to_owned).collect();
        let rename = |name: &str| {
            let mut safe = name.replace(|c| !is_safe(c), "_");
            if safe.len() > MAX_LENGTH || !used_names.insert(safe.clone()) {
                safe.truncate(MAX_LENGTH - HASH_LENGTH - 1);
                safe = format!("{safe}_{}", &json::hash_value(&name)[..HASH_LENGTH]);
            }
            (name.to_owned(), safe)
        };
        Self { renamed: unsafe_names.into_iter().map(rename).collect() }
    }

    pub fn to_provider_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.renamed.iter().find(|(original, _)| original == name).map_or(name, |(_, safe)| safe)
    }

    pub fn to_original_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.renamed.iter().find(|(_, safe)| safe == name).map_or(name, |(original, _)| original)
    }
}

fn is_safe(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
