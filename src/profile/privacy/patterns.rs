//! Converts id patterns to regular expressions. Only punctuation and vocabulary words stay
//! literal.

use super::{
    PrivacyRules,
    vocabulary::{is_family_name, is_job_title},
};
use crate::profile::stats::{CharClass, IdPattern, IdSegment};

/// Builds a regex for `pattern`, or returns `None` if `pattern` has too few distinct subjects.
/// `layout` has an `a` for each alphanumeric segment. If `is_personal`, no word stays literal.
pub fn build_regex(
    rules: &PrivacyRules,
    layout: &str,
    pattern: &IdPattern,
    is_personal: bool,
) -> Option<String> {
    if !pattern.occurrences.subjects.has_enough_subjects() {
        return None;
    }
    // Words stay literal only before a variable segment, or the regex would reveal the value.
    let varying = pattern
        .segments
        .iter()
        .position(|segment| build_word_alternation(rules, segment).is_none());
    let varying =
        varying.filter(|_| pattern.segments.iter().any(|segment| !segment.strings.is_complete()));
    // Keeps a single-letter prefix, as in `P-1234`. Two such letters could be initials.
    let letter = |index: usize, segment: &IdSegment| {
        let is_alone = index == 0 && segment.length == [1, 1] && pattern.segments.len() == 2;
        let is_prefix = is_alone && !pattern.segments[1].strings.is_complete();
        is_prefix
            .then_some(char::from(segment.initial.filter(u8::is_ascii_alphabetic)?).to_string())
    };
    let mut segments = pattern.segments.iter().enumerate();
    let part = |mark: char| match (mark == 'a').then(|| segments.next()).flatten() {
        Some((index, segment)) => {
            let words = build_word_alternation(rules, segment)
                .filter(|_| !is_personal && Some(index) < varying);
            words.or_else(|| letter(index, segment)).unwrap_or_else(|| build_segment_regex(segment))
        }
        None if mark == '.' || mark == '+' => format!("\\{mark}"),
        None => mark.to_string(),
    };
    Some(format!("^{}$", layout.chars().map(part).collect::<String>()))
}

/// Returns an alternation such as `(credit|gift)` if `segment` was always a vocabulary word.
fn build_word_alternation(rules: &PrivacyRules, segment: &IdSegment) -> Option<String> {
    let is_in_vocabulary = |word: &str| {
        let is_one_case = word == word.to_lowercase() || word == word.to_uppercase();
        let is_prefix = !is_family_name(word) || word.eq_ignore_ascii_case("card");
        let (word, vocabulary) = (word.to_lowercase(), &rules.vocabulary);
        // Other than category words, only short words such as `inv` are accepted, because longer
        // words may be company names.
        let is_known = vocabulary.is_category_word(&word)
            || word.len() <= 4 && vocabulary.contains_word(&word);
        // Two letters could be initials.
        is_one_case && is_prefix && is_known && word.len() > 2 && !is_job_title(&[word])
    };
    if !segment.strings.is_complete()
        || !segment.strings.iter().all(|(word, _)| is_in_vocabulary(word))
    {
        return None;
    }
    let common = segment
        .strings
        .iter()
        .filter(|(_, occurrences)| occurrences.subjects.has_enough_subjects());
    match common.map(|(word, _)| word).collect::<Vec<_>>().as_slice() {
        [] => None,
        [word] => Some((*word).to_owned()),
        words => Some(format!("({})", words.join("|"))),
    }
}

fn build_segment_regex(segment: &IdSegment) -> String {
    let [shortest, longest] = segment.length;
    let Some(letters) = segment.letters_before_digits.filter(|letters| *letters > 0) else {
        return format_repetition(&format_char_class(segment.classes), shortest, longest);
    };
    // A single letter, as in `W1234`, is not identifying if it starts many distinct ids.
    let initial = segment.initial.filter(|_| letters == 1 && !segment.strings.is_complete());
    let any_letters = || {
        format_repetition(&format_char_class(segment.classes & !CharClass::DIGIT), letters, letters)
    };
    let start = initial.map_or_else(any_letters, |initial| char::from(initial).to_string());
    start + &format_repetition("0-9", shortest - letters, longest - letters)
}

fn format_char_class(classes: u8) -> String {
    let has = |class| classes & class != 0;
    let letters = |hex, other, ranges: [&'static str; 2]| match (has(hex), has(other)) {
        (false, false) => "",
        (true, false) if has(CharClass::DIGIT) => ranges[0],
        _ => ranges[1],
    };
    let upper = letters(CharClass::UPPER_HEX, CharClass::UPPER, ["A-F", "A-Z"]);
    let lower = letters(CharClass::LOWER_HEX, CharClass::LOWER, ["a-f", "a-z"]);
    [upper, lower, if has(CharClass::DIGIT) { "0-9" } else { "" }].concat()
}

fn format_repetition(characters: &str, min: u8, max: u8) -> String {
    match (min, max) {
        (1, 1) => format!("[{characters}]"),
        _ if min == max => format!("[{characters}]{{{max}}}"),
        _ => format!("[{characters}]{{{min},{max}}}"),
    }
}
