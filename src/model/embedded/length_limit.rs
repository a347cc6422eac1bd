//! Forces a JSON value to end when a small model exceeds a length limit.

use rand::{Rng, seq::IteratorRandom};

const MAX_STRING_BYTES: usize = 160;
const MAX_NUMBER_BYTES: usize = 14;
/// The maximum length of a digit sequence, the most common form of repetition in a string.
const MAX_CONSECUTIVE_DIGITS: usize = 24;
/// The reply size above which every value is terminated as soon as the schema allows.
const MAX_REPLY_BYTES: usize = 6000;

/// The JSON generated so far, and the length of its last string or number.
#[derive(Default)]
pub struct JsonOutput {
    pub bytes: Vec<u8>,
    in_string: bool,
    escaped: bool,
    value_length: usize,
}

impl JsonOutput {
    pub fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let is_quote = byte == b'"' && !self.escaped;
            self.escaped = byte == b'\\' && !self.escaped;
            self.in_string ^= is_quote;
            let ends_value = is_quote || !self.in_string && b",:[]{}".contains(&byte);
            self.value_length = if ends_value { 0 } else { self.value_length + 1 };
        }
        self.bytes.extend_from_slice(bytes);
    }

    /// Returns a token to emit instead of the sampled token if a length limit is exceeded. `token`
    /// maps a byte to its token id if the grammar allows that byte.
    pub fn find_closing_token(
        &self,
        token: impl Fn(u8) -> Option<u32>,
        rng: &mut impl Rng,
    ) -> Option<u32> {
        let (max_length, closers): (_, &[u8]) =
            if self.in_string { (MAX_STRING_BYTES, b"\"") } else { (MAX_NUMBER_BYTES, b"]},") };
        let digits = self.bytes.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        if self.value_length <= max_length
            && digits < MAX_CONSECUTIVE_DIGITS
            && self.bytes.len() <= MAX_REPLY_BYTES
        {
            return None;
        }
        let closer = closers.iter().find_map(|byte| token(*byte));
        // If a `pattern` does not allow closing yet, a random allowed byte breaks the repetition.
        closer.or_else(|| {
            (b' '..=b'~').filter_map(token).choose(rng).filter(|_| self.value_length > max_length)
        })
    }
}
