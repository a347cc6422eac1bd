//! The location and random seed of the value being sampled.

use heck::ToSnakeCase;
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::json::join_pointer;

/// The RNG type. Its algorithm is fixed, so a `rand` upgrade cannot change the output for a seed.
pub(super) type SampleRng = Xoshiro256PlusPlus;

/// The sampling state of one JSON Pointer. Each context has its own seed, so that resampling one
/// value leaves the other values unchanged.
#[derive(Clone, Default)]
pub(super) struct SampleContext {
    pub pointer: String,
    /// The field name in snake case. An array item uses the field name of its array.
    pub name: String,
    /// The name of the object that contains the field.
    pub parent_name: String,
    pub seed: u64,
    /// The seed shared by sibling fields, so that a name and email describe the same person.
    pub parent_seed: u64,
    /// The number of containers that may still be nested. At 0, only required values are sampled.
    pub budget: usize,
    pub depth: usize,
    /// Whether the value is in an array item after index 0, where an example would repeat.
    pub repeated: bool,
    /// The number of validation failures of values sampled at this location.
    pub failures: u32,
}

impl SampleContext {
    pub fn enter_field(&self, name: &str, budget: usize) -> Self {
        let (parent_name, parent_seed) = (self.name.clone(), self.seed);
        Self {
            name: name.to_snake_case(),
            parent_name,
            parent_seed,
            ..self.build_child(name, budget)
        }
    }

    pub fn enter_item(&self, index: usize, budget: usize) -> Self {
        let item = self.build_child(&index.to_string(), budget);
        let name = self.name.strip_suffix('s').filter(|name| !name.ends_with(['s', 'u']));
        let name = name.unwrap_or(&self.name).to_owned();
        let (parent_name, repeated) = (self.parent_name.clone(), self.repeated || index > 0);
        Self { name, parent_name, parent_seed: item.seed, repeated, ..item }
    }

    /// Returns this context with seeds derived from `attempt`. Attempt 0 keeps the seeds.
    pub fn with_attempt(&self, attempt: u32) -> Self {
        let derive_seed =
            |seed| if attempt == 0 { seed } else { hash_seed(seed, &attempt.to_le_bytes()) };
        Self {
            seed: derive_seed(self.seed),
            parent_seed: derive_seed(self.parent_seed),
            ..self.clone()
        }
    }

    pub fn create_rng(&self) -> SampleRng {
        SampleRng::seed_from_u64(self.seed)
    }

    pub fn create_parent_rng(&self) -> SampleRng {
        SampleRng::seed_from_u64(hash_seed(self.parent_seed, b"/"))
    }

    /// Whether `self.name` contains one of the space-separated `words`.
    pub fn has_word(&self, words: &str) -> bool {
        self.name.split('_').any(|word| is_listed_word(word, words))
    }

    /// Whether the last word of `self.name`, which determines the kind of field, is one of `words`.
    pub fn has_last_word(&self, words: &str) -> bool {
        self.name.rsplit('_').next().is_some_and(|word| is_listed_word(word, words))
    }

    /// Whether a successful response omits this field: an error, or a next-page link that would
    /// cause infinite pagination.
    pub fn is_absent(&self) -> bool {
        self.has_last_word("error errors")
            || self.has_word("next") && self.has_last_word("cursor token page url uri link offset")
    }

    fn build_child(&self, segment: &str, budget: usize) -> Self {
        Self {
            pointer: join_pointer(&self.pointer, segment),
            seed: hash_seed(self.seed, segment.as_bytes()),
            budget,
            depth: self.depth + 1,
            repeated: self.repeated,
            ..Self::default()
        }
    }
}

pub(super) fn is_listed_word(word: &str, words: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// Hashes `bytes` with FNV-1a, using `seed` to derive the initial state.
fn hash_seed(seed: u64, bytes: &[u8]) -> u64 {
    let start = seed.rotate_left(23) ^ 0xcbf2_9ce4_8422_2325;
    bytes.iter().fold(start, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}
