//! Distinguishes technical terms from other vocabulary words, which can form a login such as
//! `dark_cloud`.

use std::{collections::HashSet, sync::LazyLock};

use super::vocabulary::{Vocabulary, is_in_word_list, is_inflection_of, split_lowercase_words};

/// The technical terms allowed in field names and routes, in addition to the category words.
static TERMS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("terms.txt").split_whitespace().collect());

/// Category words that are terms only as the value of a field such as `tier`.
const RANKS: &str = "bronze classic deluxe diamond elite gold maestro platinum prime pro silver";
/// Category words that are terms only as a whole value: `lost`, but not `lost_letter`.
const NICKNAME_PARTS: &str = "android bitcoin bug danger dead digital easy fair fast fatal \
    food free frozen good hard hidden letter lost night rush slow soft stolen weak wire";
/// Prefixes that identify a field name, such as `is` in `is_active`. A name with one of these or
/// of the suffixes below may contain one word that is not a technical term.
const FIELD_PREFIXES: &str = "can has is max min num total";
const FIELD_SUFFIXES: &str = "amount at count date enabled id ids status total type uri url";
/// Suffixes of abstract nouns, such as `destination`. Vocabulary words that end in one are terms.
const ABSTRACT_NOUN_SUFFIXES: [&str; 6] = ["ance", "ence", "ity", "ment", "sion", "tion"];
const MAX_ABBREVIATION_BYTES: usize = 3;

impl Vocabulary {
    /// Whether the lowercase `word` is a technical term.
    pub fn is_term(&self, word: &str) -> bool {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_listed = |stem: &str| {
            self.is_user_word(stem)
                || TERMS.contains(stem)
                || ABSTRACT_NOUN_SUFFIXES.iter().any(|ending| stem.ends_with(ending))
                    && self.contains_word(stem)
                || self.is_category_word(stem) && !is_nickname_word(stem)
        };
        let is_negated_term =
            || word.strip_prefix("un").is_some_and(|it| is_inflection_of(it, is_listed));
        word.len() <= 2 || word == "max" || is_inflection_of(word, is_listed) || is_negated_term()
    }

    /// Whether `name`, a key or a path segment, consists of technical terms.
    pub fn is_technical_name(&self, name: &str) -> bool {
        let words = split_lowercase_words(name);
        let has_affix = matches!(&words[..], [first, .., last] if is_in_word_list(FIELD_PREFIXES, first) || is_in_word_list(FIELD_SUFFIXES, last));
        words.iter().filter(|word| !self.is_term(word)).count() <= usize::from(has_affix)
    }

    /// Whether the category `value` consists of terms. `is_rank` is true in a field such as
    /// `tier`.
    pub fn is_technical_value(&self, value: &str, is_rank: bool) -> bool {
        match &split_lowercase_words(value)[..] {
            [word] => is_rank || self.is_user_word(word) || !is_in_word_list(RANKS, word),
            words => {
                words.iter().all(|word| self.is_term(word) || is_rank && is_nickname_word(word))
            }
        }
    }

    /// Whether `prefix`, the literal start of an id pattern such as `^ORD-`, consists of terms.
    pub fn is_technical_prefix(&self, prefix: &str) -> bool {
        match &split_lowercase_words(prefix)[..] {
            [word] if word.len() <= MAX_ABBREVIATION_BYTES => true,
            words => words.iter().all(|word| self.is_term(word)),
        }
    }
}

/// Whether `text` is one word that is not typical of nicknames.
pub fn is_neutral_word(text: &str) -> bool {
    matches!(&split_lowercase_words(text)[..], [word] if !is_nickname_word(word))
}

fn is_nickname_word(word: &str) -> bool {
    is_in_word_list(RANKS, word) || is_in_word_list(NICKNAME_PARTS, word)
}
