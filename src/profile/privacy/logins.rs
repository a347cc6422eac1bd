//! Detects logins made of vocabulary words, by the fields in which they appear in the log.

use std::collections::HashSet;

use super::vocabulary::{Vocabulary, is_in_word_list, split_lowercase_words};

/// Last words of the names of fields that identify a person.
const PERSON_WORDS: &str = "actor agent approver assignee author collaborator creator customer employee \
    follower handle login member nickname owner participant person recipient reporter requester \
    reviewer sender staff user userid username watcher";
/// Participles that, before `by`, refer to a field or a cause and not a person, as in `sorted_by`.
const NON_AGENT_PARTICIPLES: &str =
    "caused filtered grouped indexed keyed ordered powered ranked sorted";
/// Account names that do not identify an individual.
const GENERIC_ACCOUNTS: &str = "account admin administrator agent anonymous api app assistant auto automation \
    bot buyer client customer default guest human internal manager me member merchant none null \
    other owner root self seller service staff support system team test tool unknown user";
/// The words of keys that are pagination metadata, not logins, in an object that lists people.
const PAGINATION_WORDS: &str = "count cursor data edges has href ids info items limit links list meta more \
    next nodes object offset page pagination per previous results size total url values";
const MAX_LOGINS: usize = 100_000;
/// The maximum word count of a login that is searched for inside a longer string.
const MAX_WORDS: usize = 6;

/// The kind of identity that a field contains, inferred from its name.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum IdentityKind {
    #[default]
    Unknown,
    Person,
    Email,
}

/// Unsanitized log text: the logins that consist of vocabulary words, stored space-separated.
#[derive(Default)]
pub struct LoginSet(HashSet<String>);

impl IdentityKind {
    /// Classifies the field `key` of an object whose kind is `self`, as in `author.name`.
    pub fn classify_field(self, key: &str) -> Self {
        let words = split_lowercase_words(key);
        let is_person = |word: &str| is_in_word_list(PERSON_WORDS, word.trim_end_matches('s'));
        let is_label = |word: &str| is_in_word_list("id ids name names slug", word);
        let identifies_person = match words.as_slice() {
            [.., last] if is_in_word_list("email emails", last) => return Self::Email,
            [.., participle, by] if by == "by" => {
                participle.ends_with("ed") && !is_in_word_list(NON_AGENT_PARTICIPLES, participle)
            }
            [.., participle, to] if to == "to" => participle == "assigned",
            [qualifier, last] if qualifier == "user" && last == "agent" => false,
            [.., qualifier, last] if is_label(last) => {
                is_person(qualifier) || is_in_word_list("display screen", qualifier)
            }
            [last] if is_label(last) => self == Self::Person,
            [.., last] => is_person(last),
            [] => false,
        };
        if identifies_person { Self::Person } else { Self::Unknown }
    }
}

/// Whether `key` identifies a person, given an `object` name such as `members` or `by_user`.
pub fn is_listed_person(object: &str, key: &str) -> bool {
    let lists_people = match split_lowercase_words(object).as_slice() {
        [.., by, last] if is_in_word_list("by per", by) => is_in_word_list(PERSON_WORDS, last),
        [.., last] => {
            last == "people"
                || last.strip_suffix('s').is_some_and(|s| is_in_word_list(PERSON_WORDS, s))
        }
        [] => false,
    };
    lists_people
        && !split_lowercase_words(key).iter().all(|word| is_in_word_list(PAGINATION_WORDS, word))
}

/// Whether `text` could be a login. False if `text` has the format of an id.
pub fn could_be_login(text: &str) -> bool {
    let login = text.split('@').next().unwrap_or(text);
    login.len() <= 64 && login.bytes().filter(u8::is_ascii_digit).count() <= 3
}

impl LoginSet {
    /// Stores `text` only if it is made of `vocabulary` words, since other text is never kept.
    pub(super) fn insert_if_login(&mut self, text: &str, vocabulary: &Vocabulary) {
        let (login, is_email) = match text.trim_start_matches('@').split_once('@') {
            Some((local, _)) => (local, true),
            None => (text.trim_start_matches('@'), false),
        };
        // Most names are rejected by their first word, which is cheaper than splitting the name.
        let end = login.char_indices().skip(1).find(|(_, letter)| !letter.is_lowercase());
        let first = &login[..end.map_or(login.len(), |(index, _)| index)];
        let may_be_vocabulary_word =
            || first.len() < 2 || vocabulary.may_start_name(&first.to_lowercase());
        if !could_be_login(login) || !may_be_vocabulary_word() || self.0.len() >= MAX_LOGINS {
            return;
        }
        let words = split_lowercase_words(login);
        // A one-word email local part, as in `billing@`, identifies a department.
        let is_generic_account = is_email && words.len() == 1
            || words.iter().all(|w| is_in_word_list(GENERIC_ACCOUNTS, w));
        let is_allowlisted = || words.iter().all(|word| vocabulary.is_user_word(word));
        if vocabulary.is_vocabulary_sequence(&words) && !is_generic_account && !is_allowlisted() {
            self.0.insert(words.join(" "));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether `text` is a known login, ignoring case and separators.
    pub fn contains_login(&self, text: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&split_lowercase_words(text).join(" "))
    }

    /// Whether `text` contains a known login.
    pub fn occurs_in_text(&self, text: &str) -> bool {
        self.matches_word_window(text, 1)
    }

    /// Like `occurs_in_text`, for a field or tool name. One-word logins are ignored, since a large
    /// log may have a user called `status`.
    pub fn occurs_in_name(&self, text: &str) -> bool {
        self.matches_word_window(text, 2)
    }

    fn matches_word_window(&self, text: &str, min_words: usize) -> bool {
        let words = if self.0.is_empty() { Vec::new() } else { split_lowercase_words(text) };
        let mut runs = (min_words..=MAX_WORDS).flat_map(|length| words.windows(length));
        runs.any(|run| self.0.contains(&run.join(" ")))
    }
}
