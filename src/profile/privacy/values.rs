//! Decides which literal values are kept and which are only suggested.

use super::{
    LoginSet, PrivacyRules,
    vocabulary::{is_in_word_list, split_lowercase_words},
};
use crate::profile::stats::{BoundedCounter, OccurrenceStats};

/// Last words of the names of fields that can be categories.
const CATEGORY_FIELDS: &str = "brand cabin carrier category channel class code currency kind level \
    membership method mode object outcome phase plan priority reason role severity source stage \
    state status tier type unit visibility";
/// Last words of the names of fields in which `gold` and `platinum` are categories, not logins.
const RANK_FIELDS: &str = "brand cabin class level membership plan tier";
/// Qualifiers that mark a category field as personal data, as `zip` does in `zip_code`.
const PERSONAL_QUALIFIERS: &str = "access area auth bank blood branch country diagnosis dial marital \
    medical pin post postal procedure security sort tax verification zip";
/// Last words of the names of fields that are never suggested for `keep.fields`.
const NON_CATEGORY_FIELDS: &str = "address address1 address2 age assignee at author birthday by city \
    country county date dob email gender id login name nationality owner phone province street \
    surname title user username zip";
const CURRENCIES: &str = "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF \
    IDR ILS INR ISK JPY KES KRW KWD MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RON RSD RUB SAR \
    SEK SGD THB TRY TWD UAH USD VND ZAR";
/// The maximum number of distinct values in a category field.
const MAX_CATEGORY_VALUES: usize = 30;

/// The values of one field, with its path and context.
pub struct FieldValues<'f> {
    pub rules: &'f PrivacyRules,
    pub logins: &'f LoginSet,
    pub tool: &'f str,
    /// The tool name and the dot-separated keys of the field.
    pub path: &'f str,
    pub name: &'f str,
    /// Whether the field has an address sibling, such as a city or a postal code.
    pub in_address: bool,
    /// The HTTP status of the error response that contains the field.
    pub status: Option<u16>,
    pub values: &'f BoundedCounter,
}

impl FieldValues<'_> {
    pub fn should_keep_value(&self, value: &str, occurrences: &OccurrenceStats) -> bool {
        let is_technical =
            || self.rules.vocabulary.is_technical_value(value, self.has_last_word_in(RANK_FIELDS));
        let is_common = || {
            self.is_category()
                && occurrences.subjects.has_enough_subjects()
                && self.is_displayable(value)
                && is_technical()
        };
        !self.rules.is_dropped_message(value)
            && (self.rules.is_declared_value(self.tool, self.name, value)
                || self.rules.is_kept_path(self.path) && self.values.is_complete()
                || is_common())
    }

    /// Whether the field is probably a category, and is therefore suggested for `keep.fields`.
    pub fn is_candidate(&self) -> bool {
        let is_phrase = |(value, _): (&str, _)| self.rules.vocabulary.is_phrase(value);
        let repeats = self.values.iter().any(|(_, occurrences)| occurrences.subjects.count() > 1);
        let is_number = |(value, _): (&str, _)| value.parse::<i64>().is_ok();
        let resembles_category = (repeats || self.values.iter().all(is_phrase))
            && !self.values.iter().all(is_number)
            && !self.has_last_word_in(NON_CATEGORY_FIELDS);
        self.has_few_values()
            && !self.is_address_state()
            && (self.is_category() || resembles_category)
    }

    /// Whether `value` and at least half of the field's values are vocabulary words. Frequency is
    /// ignored because logins also repeat. A vocabulary word in a list of people is probably a
    /// name.
    pub fn is_displayable(&self, value: &str) -> bool {
        let vocabulary_count =
            self.values.iter().filter(|(value, _)| self.is_vocabulary_value(value)).count();
        // `Low` alone could be a surname, but is a category if `High` and `Medium` also occur.
        let is_vocabulary_value = self.is_vocabulary_value(value)
            || vocabulary_count >= 2
                && value.len() > 2
                && self.is_vocabulary_value(&value.to_lowercase());
        is_vocabulary_value
            && vocabulary_count * 2 >= self.values.count_distinct()
            && !self.logins.occurs_in_text(value)
    }

    fn is_vocabulary_value(&self, value: &str) -> bool {
        let is_currency = || is_in_word_list(CURRENCIES, value);
        match value.parse::<u16>() {
            Ok(number) => value.len() == 1 || Some(number) == self.status,
            // Two uppercase letters are more often initials, a state or a country than a word.
            Err(_) if value.len() == 2 && value.bytes().all(|b| b.is_ascii_uppercase()) => {
                value == "OK"
            }
            Err(_) => {
                self.has_last_word_in("currency") && is_currency()
                    || self.rules.vocabulary.is_phrase(value)
            }
        }
    }

    fn is_category(&self) -> bool {
        let is_personal = split_lowercase_words(self.name)
            .iter()
            .any(|word| is_in_word_list(PERSONAL_QUALIFIERS, word));
        self.has_few_values()
            && self.has_last_word_in(CATEGORY_FIELDS)
            && !is_personal
            && !self.is_address_state()
    }

    fn is_address_state(&self) -> bool {
        self.in_address && self.has_last_word_in("state")
    }

    fn has_few_values(&self) -> bool {
        self.values.is_complete() && self.values.count_distinct() <= MAX_CATEGORY_VALUES
    }

    /// Whether the field name's last word is in `list`. `currency_code` also matches `currency`.
    fn has_last_word_in(&self, list: &str) -> bool {
        let words = split_lowercase_words(self.name);
        let last = if words.last().is_some_and(|word| word == "code") { 2 } else { 1 };
        let is_listed = |word: &String| {
            is_in_word_list(list, word) || is_in_word_list(list, word.trim_end_matches('s'))
        };
        words.iter().rev().take(last).any(is_listed)
    }
}
