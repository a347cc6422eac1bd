//! Validates schemas' regular expressions, and generates strings that match them.

use std::{
    collections::HashMap,
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use rand::{Rng, RngExt};
use regex::Regex;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};
use serde_json::json;

use super::compiled::compile_validator;

/// The maximum length of a string generated for a pattern.
const MAX_LENGTH: usize = 10_000;
/// The maximum unrolled pattern length for which compilation always succeeds.
const SAFE_UNROLLED_LENGTH: usize = 2_000;
/// Character sets in order of preference. A character class is restricted to the first set that
/// intersects the class.
const PREFERRED_CHARSETS: [&[(char, char)]; 3] =
    [&[('a', 'z'), ('0', '9')], &[('A', 'Z'), ('0', '9')], &[(' ', '~')]];

/// A cache of one schema's compiled patterns.
#[derive(Default)]
pub(super) struct PatternCache(Mutex<HashMap<String, Option<Arc<CompiledPattern>>>>);

/// An approximation of a pattern, for sampling. The validator makes the final check.
pub(super) struct CompiledPattern {
    matcher: Regex,
    /// Two variants of the pattern: restricted to alphanumerics, and to printable characters.
    generators: [Hir; 2],
}

/// Converts `source` to a syntax that the validator accepts, or returns `None`.
pub(super) fn standardize_pattern(source: &str) -> Option<String> {
    let candidates =
        std::iter::once(source.to_owned()).chain(std::iter::once_with(|| escape_literals(source)));
    candidates.into_iter().find(|source| {
        // Compiling is slow, so it is skipped for a small pattern that parses and has no `(?`.
        let is_simple = !source.contains("(?")
            && regex_syntax::parse(source)
                .is_ok_and(|hir| get_unrolled_length(&hir) <= SAFE_UNROLLED_LENGTH);
        is_simple || compile_validator(&json!({"pattern": source})).is_ok()
    })
}

/// Escapes the characters in `source` that JavaScript, Python and Java parse as literals, such as
/// the `-` in `[\w-.]` or an unmatched `{`.
fn escape_literals(source: &str) -> String {
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?s)\\[pPu]\{[^}]*\}|\\.|\{[0-9]+,?[0-9]*\}|.").ok());
    let tokens = TOKEN.iter().flat_map(|token| token.find_iter(source));
    let tokens: Vec<_> = tokens.map(|token| token.as_str()).collect();
    let is_class =
        |index: usize| tokens.get(index).is_some_and(|t| [r"\w", r"\d", r"\s"].contains(t));
    let escaped = tokens.iter().enumerate().map(|(index, token)| match *token {
        "-" if is_class(index.wrapping_sub(1)) || is_class(index + 1) => r"\x2d",
        "{" => r"\{",
        "}" => r"\}",
        r"\A" => "^",
        r"\Z" | r"\z" => "$",
        r"\_" => "_",
        token => token,
    });
    escaped.collect()
}

impl PatternCache {
    pub fn get(&self, source: &str) -> Option<Arc<CompiledPattern>> {
        let prepare = || CompiledPattern::new(source).map(Arc::new);
        self.0.lock().entry(source.to_owned()).or_insert_with(prepare).clone()
    }
}

impl CompiledPattern {
    fn new(source: &str) -> Option<Self> {
        let hir = regex_syntax::parse(&strip_unsupported_syntax(source)).ok()?;
        let matcher =
            Regex::new(&restrict_classes(&hir, &[&[('\0', '\x7f')]], true).to_string()).ok()?;
        Some(Self {
            matcher,
            generators: [&PREFERRED_CHARSETS[..], &PREFERRED_CHARSETS[2..]]
                .map(|sets| restrict_classes(&hir, sets, false)),
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.matcher.is_match(text)
    }

    /// Generates a matching string with a length in `lengths`, in at most 100 attempts. `varied`
    /// adds uppercase letters and punctuation, which a lookahead may require.
    pub fn generate_string(
        &self,
        lengths: &RangeInclusive<usize>,
        varied: bool,
        rng: &mut impl Rng,
    ) -> Option<String> {
        let min_count = *lengths.start();
        let spans = [
            (3, 8),
            (0, 3),
            (min_count / 2, min_count + 1),
            (min_count.saturating_sub(4), min_count),
            (0, 0),
        ];
        spans.into_iter().find_map(|(low, high)| {
            let hir =
                clamp_repetitions(&self.generators[usize::from(varied)], low as u32, high as u32);
            let generator = (get_unrolled_length(&hir) <= MAX_LENGTH)
                .then(|| rand_regex::Regex::with_hir(hir, 0));
            let generator = generator?.ok()?;
            let texts = std::iter::repeat_with(|| rng.sample::<String, _>(&generator)).take(20);
            // Most patterns are not anchored at the end, so a short match may be padded.
            let mut texts = texts.map(|text| format!("{text:x<min_count$}"));
            texts.find(|text| lengths.contains(&text.chars().count()) && self.matches(text))
        })
    }
}

/// Removes lookaround and backreferences from `source`, and expands JavaScript's lenient escapes.
fn strip_unsupported_syntax(source: &str) -> String {
    let (mut output, mut chars) = (String::new(), source.chars());
    let (mut in_class, mut skip_depth) = (false, 0);
    while let Some(c) = chars.next() {
        let is_lookaround =
            ["?=", "?!", "?<=", "?<!"].iter().any(|s| chars.as_str().starts_with(s));
        let piece = match c {
            '\\' => match chars.next() {
                Some('1'..='9') | None => String::new(),
                Some(c @ ('<' | '>' | '_')) => c.to_string(),
                Some('w') if in_class => "a-zA-Z0-9[_]".to_owned(),
                Some('d') if in_class => "[0-9]".to_owned(),
                Some(c) => format!("\\{c}"),
            },
            '[' | '&' | '~' if in_class => format!("\\{c}"),
            _ => c.to_string(),
        };
        in_class = if in_class { c != ']' } else { c == '[' };
        match c {
            '(' if !in_class && (is_lookaround || skip_depth > 0) => skip_depth += 1,
            ')' if !in_class && skip_depth > 0 => skip_depth -= 1,
            _ if skip_depth == 0 => output += &piece,
            _ => {}
        }
    }
    output
}

/// Returns the unrolled length of `hir`, counting an unbounded repetition at its minimum.
fn get_unrolled_length(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(Repetition { min, max, sub, .. }) => {
            get_unrolled_length(sub).saturating_mul(max.unwrap_or(*min).max(1) as usize)
        }
        kind => kind.subs().iter().map(get_unrolled_length).fold(0, usize::saturating_add).max(1),
    }
}

/// Restricts each character class in `hir` to the first of `sets` that intersects it.
fn restrict_classes(hir: &Hir, sets: &[&[(char, char)]], keep_anchors: bool) -> Hir {
    match hir.kind() {
        HirKind::Look(_) if !keep_anchors => Hir::empty(),
        HirKind::Class(Class::Unicode(class)) => {
            let shared = sets.iter().map(|set| {
                let mut set =
                    ClassUnicode::new(set.iter().map(|r| ClassUnicodeRange::new(r.0, r.1)));
                set.intersect(class);
                set
            });
            let has_letter = |set: &ClassUnicode| set.iter().any(|range| range.end() > '9');
            let shared: Vec<_> = shared.filter(|set| !set.ranges().is_empty()).collect();
            let best = shared.iter().take(2).find(|set| has_letter(set)).or(shared.first());
            Hir::class(Class::Unicode(best.unwrap_or(class).clone()))
        }
        _ => map_children(hir, |part| restrict_classes(part, sets, keep_anchors)),
    }
}

/// Restricts each repetition count in `hir` to the allowed range closest to `low..=high`. Groups
/// and nested repetitions use lower counts.
fn clamp_repetitions(hir: &Hir, low: u32, high: u32) -> Hir {
    let HirKind::Repetition(repetition) = hir.kind() else {
        return map_children(hir, |part| clamp_repetitions(part, low, high));
    };
    let simple = matches!(repetition.sub.kind(), HirKind::Class(_)) || high > 8;
    let (min_count, max_count) = if simple { (low, high) } else { (low.min(1), high.min(3)) };
    let allowed = |count: u32| count.clamp(repetition.min, repetition.max.unwrap_or(u32::MAX));
    let sub = Box::new(clamp_repetitions(&repetition.sub, low.min(3), high.min(8)));
    Hir::repetition(Repetition {
        min: allowed(min_count),
        max: Some(allowed(max_count)),
        greedy: true,
        sub,
    })
}

fn map_children(hir: &Hir, transform: impl Fn(&Hir) -> Hir) -> Hir {
    match hir.kind() {
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(transform(&repetition.sub)))
        }
        HirKind::Capture(capture) => transform(&capture.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(transform).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(transform).collect()),
        _ => hir.clone(),
    }
}
