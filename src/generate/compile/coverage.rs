//! Checks that a draft covers the ids, numbers, dates and sentences of `external_systems`.

use std::{collections::HashSet, sync::LazyLock};

use indexmap::IndexSet;
use regex::Regex;

use super::{CompileInput, CompiledScenario, draft::CompileDraft};
use crate::{json, text::collapse_whitespace};

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const MONTH: &str = "(?:jan|feb|march|mar|april|apr|may|june|jun|july|jul|august|aug|sept?|oct|nov|dec)\
    (?:r?uary|tember|ober|ember)?";
/// Unit conversion factors: cents, percent, thousands, minutes and weeks.
const SCALES: [f64; 7] = [1.0, 100.0, 0.01, 1e3, 1e6, 60.0, 7.0];

type LazyRegex = LazyLock<Option<Regex>>;

static VALUE: LazyRegex = LazyLock::new(|| {
    let day = r"\d{1,2}(?:st|nd|rd|th)?";
    let pattern = [
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+".to_owned(),
        format!(r"\b(?:{day} (?:of )?{MONTH}|{MONTH}\.? {day})\b(?:,? \d{{4}}\b)?"),
        r"\d{4}-\d\d-\d\d|\d{1,2}[./]\d{1,2}[./]\d{4}|\d{1,2}:\d\d(?: ?[ap]m\b)?".to_owned(),
        r"[a-z][a-z_-]*\d(?:[a-z0-9_-]*[a-z0-9])?|\d+(?:[.,]\d+)*".to_owned(),
    ];
    Regex::new(&pattern.join("|")).ok()
});
static NUMBER: LazyRegex = LazyLock::new(|| Regex::new(r"\d+(?:\.\d+)?").ok());
/// Matches comments and string literals, so that `//` in a literal is not parsed as a comment.
static STRING_OR_COMMENT: LazyRegex = LazyLock::new(|| {
    Regex::new(r#"("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)|//.*|(?s:/\*.*?\*/)"#).ok()
});
static SENTENCE: LazyRegex = LazyLock::new(|| Regex::new(r"(?m)\S.*?(?:[.!?](?:\s|$)|。|$)").ok());

/// Searches the compiled records and code for the content of `external_systems`.
pub struct CoverageChecker<'a> {
    text: &'a str,
    /// The lowercased records and code, excluding code comments.
    searchable_text: String,
    numbers: HashSet<u64>,
    /// The words in the records and the code, including comments.
    words: HashSet<String>,
    unused_quotes: Vec<String>,
}

impl<'a> CoverageChecker<'a> {
    pub fn new(input: &CompileInput<'a>, draft: &CompileDraft) -> Self {
        let unresolved =
            CompiledScenario { records: draft.records.clone(), ..CompiledScenario::default() };
        let resolved = unresolved.resolve_dates(&input.now).unwrap_or_default();
        let records = [&unresolved.records, &resolved.records, &input.scenario.records];
        let records = json::to_value(&records).to_string().to_lowercase();
        let script = draft.build_script(draft.handlers.keys());
        let sources =
            input.list_handwritten_scripts().chain([&script]).map(|script| script.source());
        let code = sources.collect::<Vec<_>>().join("\n").to_lowercase();
        let uncommented =
            STRING_OR_COMMENT.as_ref().map(|pattern| pattern.replace_all(&code, "$1"));
        let searchable_text = format!("{records}\n{}", uncommented.unwrap_or_default());
        let numbers = find_matches(&NUMBER, &searchable_text)
            .filter_map(|it| it.parse().ok())
            .map(to_rounded_bits);
        Self {
            text: &input.scenario.external_systems,
            numbers: numbers.collect(),
            words: split_words(&records).chain(split_words(&code)).map(str::to_owned).collect(),
            unused_quotes: draft
                .unused
                .iter()
                .map(|it| collapse_whitespace(&it.quote).to_lowercase())
                .collect(),
            searchable_text,
        }
    }

    /// Returns each value that the draft neither contains nor lists in `unused`, with its
    /// sentence.
    pub fn find_missing_values(&self) -> Vec<String> {
        let unused_quotes: HashSet<_> =
            self.unused_quotes.iter().flat_map(|it| find_matches(&VALUE, it)).collect();
        let mut missing = IndexSet::new();
        for sentence in self.split_sentences() {
            let lower = sentence.to_lowercase();
            let absent = find_matches(&VALUE, &lower)
                .filter(|it| !unused_quotes.contains(it) && !self.contains_value(it));
            missing.extend(absent.map(|value| format!("{value}, in \"{sentence:.200}\"")));
        }
        missing.into_iter().collect()
    }

    /// Returns the sentences of which the draft contains no value and fewer than half the words.
    pub fn find_unused_sentences(&self) -> Vec<String> {
        let is_used = |sentence: &str| {
            let lower = sentence.to_lowercase();
            let (known, unknown): (Vec<_>, Vec<_>) =
                split_words(&lower).partition(|word| self.words.contains(*word));
            known.len() >= unknown.len()
                || find_matches(&VALUE, &lower).any(|value| self.contains_value(value))
        };
        self.split_sentences().filter(|sentence| !is_used(sentence)).map(str::to_owned).collect()
    }

    /// Splits `text` into sentences, and skips list markers such as `1.`.
    fn split_sentences(&self) -> impl Iterator<Item = &str> {
        let is_list_marker = |it: &str| it.ends_with('.') && it.len() <= 3;
        find_matches(&SENTENCE, self.text).map(str::trim).filter(move |it| !is_list_marker(it))
    }

    fn contains_value(&self, value: &str) -> bool {
        let parts: Vec<u32> =
            value.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
        let has = |form: String| self.searchable_text.contains(&form);
        let month = (1..).zip(MONTHS.split(' ')).find(|(_, name)| value.contains(name));
        match (month, &parts[..]) {
            (Some((month, _)), [day, year @ ..]) if value.contains(' ') => {
                let year = year.first().map(u32::to_string).unwrap_or_default();
                has(format!("{year}-{month:02}-{day:02}"))
            }
            (_, [hour, minute]) if value.contains(':') => {
                let hour = if value.ends_with("pm") { hour % 12 + 12 } else { *hour };
                has(format!("{hour}:{minute:02}"))
            }
            (_, [a, b, year]) if *year >= 1900 && value.contains(['.', '/']) => {
                has(format!("{year}-{a:02}-{b:02}")) || has(format!("{year}-{b:02}-{a:02}"))
            }
            _ if value.chars().all(|c| c.is_ascii_digit() || ".,".contains(c)) => {
                self.contains_number(value)
            }
            _ => self.searchable_text.contains(value),
        }
    }

    /// Whether the draft contains the number `literal`, scaled by any factor in [`SCALES`]. The
    /// decimal separator may be a point or a comma.
    fn contains_number(&self, literal: &str) -> bool {
        let interpretations =
            [literal.replace(',', ""), literal.replace('.', "").replace(',', ".")];
        let mut numbers = interpretations
            .iter()
            .filter_map(|interpretation| interpretation.parse::<f64>().ok())
            .peekable();
        if numbers.peek().is_none() {
            return self.searchable_text.contains(literal);
        }
        numbers.any(|it| {
            SCALES.iter().any(|scale| self.numbers.contains(&to_rounded_bits(it * scale)))
        })
    }
}

fn find_matches<'t>(pattern: &'static LazyRegex, text: &'t str) -> impl Iterator<Item = &'t str> {
    pattern.iter().flat_map(move |pattern| pattern.find_iter(text)).map(|found| found.as_str())
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3)
}

fn to_rounded_bits(number: f64) -> u64 {
    (number * 1e6).round().to_bits()
}
