//! Matches and masks error messages. A profile stores only `keep.messages`, never log text.

use super::{
    PrivacyRules,
    vocabulary::{is_family_name, is_job_title},
};

const PLACEHOLDER: &str = "{}";
const MAX_WORDS: usize = 40;

/// A message template, with `{}` as the placeholder for each variable part.
pub struct MessageTemplate {
    text: String,
}

impl MessageTemplate {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.trim().to_owned() }
    }

    pub(super) fn matches(&self, message: &str) -> bool {
        let Some((start, pattern)) = self.text.split_once(PLACEHOLDER) else {
            return self.text == message.trim();
        };
        let (middle, end) = pattern.rsplit_once(PLACEHOLDER).unwrap_or(("", pattern));
        let inner = message.trim().strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        let find = |inner| middle.split(PLACEHOLDER).try_fold(inner, skip_past_substring);
        inner.and_then(find).is_some()
    }
}

fn skip_past_substring<'t>(text: &'t str, part: &str) -> Option<&'t str> {
    text.split_once(part).map(|(_, rest)| rest)
}

impl PrivacyRules {
    /// Returns the `keep.messages` template that matches `message`. Otherwise, if
    /// `collects_suggestions` is true, returns `message` with its unsafe words masked.
    pub fn find_message_template(
        &self,
        message: &str,
        collects_suggestions: bool,
    ) -> Option<String> {
        if self.is_dropped_message(message) {
            return None;
        }
        let kept = self.keep_messages.iter().find(|template| template.matches(message));
        kept.map(|template| template.text.clone())
            .or_else(|| collects_suggestions.then(|| self.mask_message(message))?)
    }

    pub fn is_kept_message(&self, template: &str) -> bool {
        self.keep_messages.iter().any(|kept| kept.text == template)
    }

    pub(super) fn is_dropped_message(&self, message: &str) -> bool {
        self.drop_messages.iter().any(|template| template.matches(message))
    }

    fn mask_message(&self, message: &str) -> Option<String> {
        let words: Vec<_> = message.trim().split(' ').take(MAX_WORDS + 1).collect();
        if !(2..=MAX_WORDS).contains(&words.len()) {
            return None;
        }
        let mut masked: Vec<String> = Vec::new();
        for word in words {
            let opens = masked.last().is_none_or(|before| before.ends_with([':', '.']));
            let bare = word.trim_end_matches([',', '.', ':', ';', '!', '?']);
            if self.is_safe_word(bare, opens) {
                masked.push(word.to_owned());
            } else {
                masked.pop_if(|before| before == PLACEHOLDER);
                masked.push([PLACEHOLDER, &word[bare.len()..]].concat());
            }
        }
        let unmasked_count = masked.iter().filter(|word| !word.starts_with(PLACEHOLDER)).count();
        (unmasked_count >= 2).then(|| masked.join(" "))
    }

    /// Whether `word` may remain unmasked. A capitalised `word` may be a name, so it must be a
    /// category word and `opens_sentence` must be true.
    fn is_safe_word(&self, word: &str, opens_sentence: bool) -> bool {
        let mut letters = word.chars();
        let is_opening = opens_sentence
            && self.vocabulary.is_category_word(&word.to_lowercase())
            && !is_family_name(word);
        let has_valid_initial =
            letters.next().is_some_and(|first| first.is_lowercase() || is_opening);
        has_valid_initial
            && !is_job_title(&[word])
            && letters.all(|c| c.is_lowercase() || c == '-' || c == '_')
            && word
                .split(['-', '_'])
                .all(|part| self.vocabulary.contains_word(&part.to_lowercase()))
    }
}
