//! A heuristic that classifies a target's variables as credentials. The trace reports every
//! resulting redaction.

use heck::ToSnakeCase;
use url::Url;

/// Substrings that mark a label as a credential, as in `PGPASSWORD` or `SECRET_PROD`.
const CREDENTIAL_STEMS: &[&str] =
    &["password", "passwd", "passphrase", "secret", "apikey", "api_key", "private_key"];
/// Final words that mark a label as a credential, as in `GITHUB_TOKEN`.
const CREDENTIAL_NOUNS: &[&str] = &[
    "token",
    "pass",
    "pat",
    "jwt",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
];
/// Final words that mark a label as an identifier, whose value may look random.
const IDENTIFIER_NOUNS: &[&str] = &["id", "uuid", "guid", "sha", "hash"];
/// Final words that mark a label as credential metadata, as in `TOKEN_URL`.
const METADATA_NOUNS: &[&str] =
    &["url", "uri", "host", "region", "name", "user", "username", "file", "path", "type"];
const MIN_KEY_LENGTH: usize = 16;
const MIN_KEY_LENGTH_WITH_DIGITS: usize = 8;
const MIN_RANDOM_TOKEN_LENGTH: usize = 20;

/// Whether `value` is a credential. `labels` contains the variable's name and the name of the
/// header, query parameter, environment variable or flag that receives `value`.
pub(super) fn is_credential(labels: &[&str], value: &str) -> bool {
    let labels: Vec<_> = labels.iter().map(|label| label.to_snake_case()).collect();
    let is_identifier = labels.iter().any(|label| IDENTIFIER_NOUNS.contains(&get_last_word(label)));
    labels.iter().any(|label| is_credential_label(label, value))
        || is_url_with_credential(value)
        || !is_identifier && contains_random_token(value)
}

/// Whether `label`, which is in snake case, marks `value` as a credential.
fn is_credential_label(label: &str, value: &str) -> bool {
    let last_word = get_last_word(label);
    if IDENTIFIER_NOUNS.contains(&last_word) || METADATA_NOUNS.contains(&last_word) {
        return false;
    }
    // `PROJECT_KEY=SHOP` and `STRIPE_KEY=sk_live_4eC39H` differ only in their values.
    let is_ambiguous = |word| matches!(word, "key" | "pwd") || CREDENTIAL_NOUNS.contains(&word);
    CREDENTIAL_STEMS.iter().any(|stem| label.contains(stem))
        || CREDENTIAL_NOUNS.contains(&last_word)
        || label.split('_').any(is_ambiguous) && has_key_length(value)
}

fn get_last_word(label: &str) -> &str {
    let label = label.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    label.rsplit('_').next().unwrap_or_default()
}

fn has_key_length(value: &str) -> bool {
    let has_digits = value.contains(|c: char| c.is_ascii_digit());
    let min_length = if has_digits { MIN_KEY_LENGTH_WITH_DIGITS } else { MIN_KEY_LENGTH };
    value.len() >= min_length && !is_file_path(value)
}

fn is_url_with_credential(value: &str) -> bool {
    Url::parse(value).is_ok_and(|url| {
        url.password().is_some()
            || url
                .query_pairs()
                .any(|(name, value)| is_credential_label(&name.to_snake_case(), &value))
    })
}

fn contains_random_token(value: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= MIN_RANDOM_TOKEN_LENGTH
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(|c: char| c.is_ascii_alphabetic())
    };
    !is_file_path(value) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

fn is_file_path(value: &str) -> bool {
    let path = std::path::Path::new(value);
    path.is_absolute() && path.exists()
}
