//! A mutation fuzzer. `FUZZ_CASES` sets the number of inputs, and `FUZZ_SEED` the random seed.

use std::{fs, path::Path, sync::LazyLock};

use mockwright::json;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

static EDGE_CASE_VALUES: LazyLock<Value> = LazyLock::new(|| {
    json!([
        null, true, false, 0, -1, 0.1, 1e308, -1e308, 5e-324, u64::MAX, i64::MIN, u32::MAX, 65_536,
        "", " ", "é", "\u{0}", "🙂/~é", "#", "#/", "/", "..", "*", "[", "(", "{é}", "%é", "\\",
        "{{", "{{ 1 / 0 }}", "{{ row }}", "{{ arguments }}", "-0", "1e999", "9999-12-31T23:59:59Z",
        "-009999-01-01", "2027-02-30", "99999999999d", "-1d", "9000y", "a{99999}", "^$", "object",
        [], {}, [[]], [null], {"": {}}, {"$ref": "#"}, {"not": {}}, {"allOf": [{"$ref": "#"}]},
    ])
});

const EDGE_CASE_TOKENS: [&str; 24] = [
    "\"",
    "'",
    "\n",
    "\r",
    "\t",
    ",",
    ";",
    ":",
    "- ",
    "{",
    "}",
    "[",
    "]",
    "\\",
    "\\ud800",
    "&a ",
    "*a",
    "<<: ",
    "!",
    "\u{feff}",
    "é",
    "\0",
    "99999999999999999999",
    "\n---\n",
];

pub struct Mutator {
    rng: StdRng,
}

/// Calls `parse_input` with mutated inputs. Each is first written to a file, so that a panic,
/// hang or stack overflow can be reproduced.
pub fn run_fuzzer(
    name: &str,
    mut generate_input: impl FnMut(&mut Mutator) -> Vec<u8>,
    mut parse_input: impl FnMut(&[u8]) -> bool,
) {
    let read_setting = |name, default_value| {
        std::env::var(name).map_or(default_value, |text| text.parse().unwrap())
    };
    let mut mutator = Mutator { rng: StdRng::seed_from_u64(read_setting("FUZZ_SEED", 1)) };
    let last_input_path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}"));
    eprintln!("the last input is in {}", last_input_path.display());
    let (case_count, mut accepted_count) = (read_setting("FUZZ_CASES", 150), 0);
    for _ in 0..case_count {
        let input = generate_input(&mut mutator);
        fs::write(&last_input_path, &input).unwrap();
        accepted_count += u64::from(parse_input(&input));
    }
    eprintln!("{name}: {accepted_count} of {case_count} accepted");
    assert!(
        accepted_count * 20 > case_count && accepted_count < case_count,
        "the parser must accept over 5% and under 100% of the inputs"
    );
}

impl Mutator {
    pub fn choose_item<'i, T>(&mut self, items: &'i [T]) -> &'i T {
        items.choose(&mut self.rng).unwrap()
    }

    /// Returns one of `seeds` as JSON with mutated values. One time in 8, also mutates its bytes.
    pub fn mutate_document(&mut self, seeds: &[Value]) -> Vec<u8> {
        let seed = self.choose_item(seeds);
        let text = format!("{:#}", self.mutate_value(seed, seeds)).into_bytes();
        if self.sample_one_in(8) { self.mutate_bytes(&text) } else { text }
    }

    pub fn sample_one_in(&mut self, count: u32) -> bool {
        self.rng.random_ratio(1, count)
    }

    /// Returns `seed` with 1 to 3 nodes removed, set to edge cases or copied from `splice_sources`.
    pub fn mutate_value(&mut self, seed: &Value, splice_sources: &[Value]) -> Value {
        let mut value = seed.clone();
        for _ in 0..self.rng.random_range(1..=3) {
            let (target_pointer, splice_source) =
                (self.choose_pointer(&value), self.choose_item(splice_sources));
            let source_pointer = self.choose_pointer(splice_source);
            let spliced_value = splice_source.pointer(&source_pointer).unwrap().clone();
            match (self.rng.random_range(0..6), value.pointer_mut(&target_pointer).unwrap()) {
                (0, _) => drop(json::remove_value(&mut value, &target_pointer)),
                (1, node) => *node = spliced_value,
                (2 | 3, Value::Object(fields)) => {
                    fields.insert(
                        json::split_pointer(&source_pointer).last().unwrap_or_default(),
                        spliced_value,
                    );
                }
                (2 | 3, Value::Array(items)) => {
                    items.push(items.first().cloned().unwrap_or(spliced_value))
                }
                (2 | 3, Value::String(text)) => {
                    *text = String::from_utf8_lossy(&self.mutate_bytes(text.as_bytes())).into();
                }
                (_, node) => *node = self.choose_edge_case_value(node),
            }
        }
        value
    }

    /// Returns `seed` with 1 to 3 byte ranges deleted, repeated or overwritten.
    pub fn mutate_bytes(&mut self, seed: &[u8]) -> Vec<u8> {
        let mut bytes = seed.to_vec();
        for _ in 0..self.rng.random_range(1..=3) {
            let start = self.rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + self.rng.random_range(0..8));
            let new = match self.rng.random_range(0..8) {
                0 => Vec::new(),
                1 => vec![self.rng.random()],
                2 => bytes[start..end].repeat(*self.choose_item(&[2, 300])),
                3 => bytes.split_off(end)[..0].to_vec(),
                _ => self.choose_item(&EDGE_CASE_TOKENS).as_bytes().to_vec(),
            };
            bytes.splice(start..end, new);
        }
        bytes
    }

    /// Usually keeps the JSON type of `old`, because parsers reject other types immediately.
    fn choose_edge_case_value(&mut self, old: &Value) -> Value {
        let any_type = self.sample_one_in(3);
        let has_allowed_type =
            |new: &&Value| any_type || std::mem::discriminant(*new) == std::mem::discriminant(old);
        let choices: Vec<_> =
            json::as_list(&EDGE_CASE_VALUES).iter().filter(has_allowed_type).collect();
        (*self.choose_item(&choices)).clone()
    }

    /// Returns the JSON pointer of a random leaf of `value`, or of one of its ancestors.
    fn choose_pointer(&mut self, value: &Value) -> String {
        let mut pointer = self.choose_item(&json::collect_leaves(value)).0.clone();
        while self.sample_one_in(2) && pointer.matches('/').count() > 1 {
            pointer.truncate(pointer.rfind('/').unwrap());
        }
        pointer
    }
}
