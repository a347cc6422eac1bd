//! The vocabulary of API words. Text made only of these words is treated as non-identifying.
//!
//! The list excludes names of people, places, nationalities, occupations, illnesses and weekdays.

use std::{collections::HashSet, sync::LazyLock};

static WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("words.txt").split_whitespace().collect());

/// The vocabulary words allowed in category values. The others can form company names and job
/// titles.
static CATEGORY_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("categories.txt").split_whitespace().collect());

/// Words that mark a phrase as an error description, which may contain any vocabulary word.
const ERROR_WORDS: &str = "conflict error failure forbidden insufficient invalid mismatch missing not \
    timeout too unavailable unknown";
/// Words that are also first names. They are accepted only in a compound, as in `grant_type`.
const FIRST_NAMES: [&str; 8] = ["bill", "chip", "grant", "kit", "mark", "max", "miles", "will"];
/// Words that are also family names or towns. They are rejected only as a whole value.
const FAMILY_NAMES: &str = "ball bank banks best bond book box branch bridge bridges call card \
    case cash chain cross day dev dice fair field fields fine frame gates good ground hand head holder \
    house jobs key keys king lane law light link lock long love low major mobile page park parks \
    pool port post power powers price read reading ring short small snow speed spring star stock \
    street strong united ward water waters way weeks wind";
const JOB_TITLES: &str = "administrator agent assistant associate author broker builder buyer coach \
    collector contractor controller courier developer driver editor executive guard guide handler \
    installer keeper lead leader maker manager operator picker planner processor producer \
    publisher reporter representative scheduler seller supervisor technician trainer worker";
const PREFIXES: [&str; 5] = ["un", "non", "sub", "multi", "auto"];
/// Each inflection suffix, and its replacement in the stem.
const INFLECTION_SUFFIXES: [(&str, &str); 14] = [
    ("s", ""),
    ("ses", "s"),
    ("xes", "x"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ied", "y"),
    ("ing", ""),
    ("ing", "e"),
    ("ings", ""),
    ("able", ""),
    ("able", "e"),
];
const MAX_NAME_BYTES: usize = 80;

/// The built-in word list, plus `keep.words` and minus `drop.words`.
#[derive(Debug, Default)]
pub struct Vocabulary {
    added: HashSet<String>,
    removed: HashSet<String>,
}

impl Vocabulary {
    pub fn new(added: &[String], removed: &[String]) -> Self {
        let set =
            |list: &[String]| list.iter().flat_map(|text| split_lowercase_words(text)).collect();
        Self { added: set(added), removed: set(removed) }
    }

    /// Whether `text` is an identifier made of vocabulary words, such as `lineItems` or
    /// `address2`.
    pub fn is_name(&self, text: &str) -> bool {
        let is_allowed_char = |c: char| c.is_alphanumeric() || "_-.$@:".contains(c);
        // Most rejected keys are ids, and these checks are cheaper than splitting `text`.
        let is_id =
            text.len() > MAX_NAME_BYTES || text.bytes().filter(u8::is_ascii_digit).count() > 3;
        if is_id || !text.chars().all(is_allowed_char) || has_domain(text) {
            return false;
        }
        let words = split_lowercase_words(text);
        if text.ends_with('.') || is_full_name(&words) {
            return false;
        }
        self.is_vocabulary_sequence(&words)
    }

    /// Whether `letters` may be the first word of a valid name. False positives are possible.
    pub fn may_start_name(&self, letters: &str) -> bool {
        let is_word = letters.chars().all(char::is_alphabetic);
        !is_word || self.contains_word(letters) || self.is_compound_only_word(letters)
    }

    /// Whether the lowercase `words` could form a valid name.
    pub fn is_vocabulary_sequence(&self, words: &[String]) -> bool {
        let is_known = |word: &String| self.contains_word(word) || self.has_numeric_suffix(word);
        match words {
            [word] => is_known(word) || ["max", "miles"].contains(&word.as_str()),
            words => {
                words.iter().all(|word| is_known(word) || self.is_compound_only_word(word))
                    && words.iter().any(|word| word.len() > 1 && is_known(word))
            }
        }
    }

    /// Whether `text` is a short category phrase, such as `IN_TRANSIT` or `credit card`.
    pub fn is_phrase(&self, text: &str) -> bool {
        let is_allowed_char = |c: char| c.is_alphanumeric() || "_-./() ".contains(c);
        let words = split_lowercase_words(text);
        let is_in_vocabulary =
            |word: &String| self.contains_word(word) || self.has_numeric_suffix(word);
        let may_be_surname = |word: &String| is_family_name(word) && !self.added.contains(word);
        let describes_state = words.iter().any(|word| is_in_word_list(ERROR_WORDS, word))
            || words.last().is_some_and(|word| is_participle(word));
        let is_category = |word: &String| self.is_category_word(word) || !self.contains_word(word);
        (1..=5).contains(&words.len())
            && text.chars().all(is_allowed_char)
            && !has_domain(text)
            && !has_embedded_name(text)
            && !words.array_windows().any(|[before, word]| before == "by" && may_be_surname(word))
            && words.iter().all(is_in_vocabulary)
            && (describes_state || words.iter().all(is_category))
            && (words.len() == 1
                || words.iter().all(|word| word.len() > 1) && !is_job_title(&words))
            && !(text.starts_with(char::is_uppercase) && words.iter().all(may_be_surname))
    }

    /// Whether the lowercase `word` is allowed in category values.
    pub fn is_category_word(&self, word: &str) -> bool {
        let is_listed = CATEGORY_WORDS.contains(word) || self.added.contains(word);
        self.contains_word(word)
            && (is_listed || is_participle(word) || is_in_word_list(ERROR_WORDS, word))
    }

    pub fn is_user_word(&self, word: &str) -> bool {
        self.added.contains(word)
    }

    /// Whether the lowercase `word` is in the vocabulary, allowing for prefixes and inflections.
    pub fn contains_word(&self, word: &str) -> bool {
        let after = |prefix: &&str| word.strip_prefix(prefix).filter(|rest| rest.len() >= 4);
        let mut forms = [word].into_iter().chain(PREFIXES.iter().filter_map(after));
        let is_built_in = !FIRST_NAMES.contains(&word) && forms.any(|form| self.has_stem(form));
        !self.removed.contains(word) && (is_built_in || self.added.contains(word))
    }

    fn has_stem(&self, word: &str) -> bool {
        let is_listed = |word: &str| {
            (WORDS.contains(word) || self.added.contains(word)) && !self.removed.contains(word)
        };
        is_inflection_of(word, is_listed)
    }

    /// Whether `word` has a numeric suffix too short for an id, as in `address2`, `P1` or
    /// `sha256`.
    fn has_numeric_suffix(&self, word: &str) -> bool {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_letter = matches!(stem.as_bytes(), [b'a'..=b'z']);
        let is_term = ["base64", "e164", "ipv4", "ipv6", "k8s", "md5", "sha256"].contains(&word);
        let is_short = word.len() - stem.len() <= 1 && (is_letter || self.contains_word(stem));
        (is_term || is_short) && !self.removed.contains(word)
    }

    fn is_compound_only_word(&self, word: &str) -> bool {
        (FIRST_NAMES.contains(&word) || ["1", "2", "3"].contains(&word))
            && !self.removed.contains(word)
    }
}

/// Whether `is_listed` accepts `word` or its uninflected stem.
pub fn is_inflection_of(word: &str, is_listed: impl Fn(&str) -> bool) -> bool {
    let inflects = |(ending, replacement): &(&str, &str)| {
        let Some(stem) = word.strip_suffix(ending) else { return false };
        let stem = [stem, replacement].concat();
        // A doubled final consonant, as in `cancelled` and `shipping`.
        let single = matches!(stem.as_bytes(), [.., a, b] if a == b && b.is_ascii());
        let is_long = stem.len() >= 3 || word == "ids";
        is_long
            && (is_listed(&stem) || single && *ending != "s" && is_listed(&stem[..stem.len() - 1]))
    };
    is_listed(word) || INFLECTION_SUFFIXES.iter().any(inflects)
}

/// Whether `word` is in the space-separated `list`.
pub fn is_in_word_list(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

pub fn is_family_name(word: &str) -> bool {
    is_in_word_list(FAMILY_NAMES, word)
}

/// Whether the last of `words` is a job title.
pub fn is_job_title(words: &[impl AsRef<str>]) -> bool {
    words.last().is_some_and(|word| is_in_word_list(JOB_TITLES, word.as_ref()))
}

/// Whether `words` look like a person's name, as in `mark_price` or `j.page`, but not `max_price`.
fn is_full_name(words: &[String]) -> bool {
    let is_first = |word: &str| word != "max" && FIRST_NAMES.contains(&word) || word.len() == 1;
    matches!(words, [first, last] if is_first(first) && is_family_name(last))
}

/// Whether part of `phrase` differs in case or separators, which suggests a name, as in
/// `dark_cloud declined` and `Silver Street declined`.
fn has_embedded_name(phrase: &str) -> bool {
    let is_joined = |word: &str| word.trim_end_matches('.').contains(['_', '.']);
    let is_capitalised =
        |word: &str| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
    let words: Vec<_> = phrase.split(' ').collect();
    let is_lowercase_word = |word: &&str| word.len() > 3 && word.starts_with(char::is_lowercase);
    words.len() > 1 && words.iter().any(|word| is_joined(word))
        || words[1..].iter().any(|word| is_capitalised(word)) && words.iter().any(is_lowercase_word)
}

fn is_participle(word: &str) -> bool {
    word.ends_with("ed") && !word.ends_with("eed") && word.len() > 3 && !is_family_name(word)
}

/// Whether `text` could be an email address or a domain name, even one made of vocabulary words.
fn has_domain(text: &str) -> bool {
    let ending = text.rsplit_once('.').map(|(_, ending)| ending);
    text.rfind('@').is_some_and(|index| index > 0)
        || ending.is_some_and(|end| ["net", "org", "io", "ai", "me", "app", "dev"].contains(&end))
}

/// Splits `text` into lowercase words at punctuation and before uppercase letters.
pub fn split_lowercase_words(text: &str) -> Vec<String> {
    // `IDs` is one word, though `HTTPStatus` is two.
    let text = heck::AsSnakeCase(text.replace("IDs", "Ids").replace("URLs", "Urls")).to_string();
    text.split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
