//! Samples strings from a schema's examples, format, pattern and field name.

use std::{ops::RangeInclusive, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use rand::{RngExt, seq::IndexedRandom};
use regex::Regex;

use super::{
    constraints::SampleConstraints,
    context::SampleContext,
    sampler::{MAX_COUNT, get_examples},
    words,
};
use crate::schema::pattern::PatternCache;

/// Matches a quoted example in a `description`, as in `such as '#W0000000'`.
static QUOTED_EXAMPLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?:such as|e\.g\.|[Ff]or example|[Ee]xample|[Oo]ne of|can be|either|values)[:, ]+['"`]([^'"`]{1,60})['"`]"#).ok()
});

pub(super) fn sample_string(
    constraints: &SampleConstraints,
    context: &SampleContext,
    now: Timestamp,
    pattern_cache: &PatternCache,
) -> Option<String> {
    let lengths = constraints.get_count_range("minLength", "maxLength");
    if lengths.is_empty() || *lengths.start() > MAX_COUNT {
        return None;
    }
    let sources = constraints.get_values("pattern").filter_map(|source| source.as_str());
    let patterns: Vec<_> = sources.filter_map(|source| pattern_cache.get(source)).collect();
    let is_valid = |text: &String| {
        lengths.contains(&text.chars().count()) && patterns.iter().all(|p| p.matches(text))
    };
    let format = infer_format(constraints, context);
    let formatted = format.and_then(|format| sample_format(format, context, now));
    // Example dates are not used, since they would be far from `now`.
    let example = choose_example(constraints, context)
        .filter(|_| !format.is_some_and(|f| f.starts_with("date")));
    let default_text = formatted.unwrap_or_else(|| words::sample_text_for_name(context));
    let blank = (context.is_absent() && context.failures == 0).then(String::new);
    let found = blank.into_iter().chain(example).chain([default_text.clone()]).find(is_valid);
    if found.is_some() && (patterns.is_empty() || context.failures < 3) {
        return found;
    }
    match patterns.choose(&mut context.create_rng()) {
        Some(pattern) => pattern
            .generate_string(&lengths, context.failures > 1, &mut context.create_rng())
            .or(found),
        None => Some(resize_string(&default_text, &lengths, context)),
    }
}

fn choose_example(constraints: &SampleConstraints, context: &SampleContext) -> Option<String> {
    let declared = get_examples(constraints, context)
        .choose(&mut context.create_rng())
        .and_then(|declared| declared.as_str());
    let quoted = || {
        let is_first = context.failures == 0 && !context.repeated;
        let description = constraints.get_string("description").filter(|_| is_first)?;
        Some(QUOTED_EXAMPLE.as_ref()?.captures(description)?.get(1)?.as_str())
    };
    declared.or_else(quoted).filter(|text| words::is_safe_example(text)).map(str::to_owned)
}

/// Returns the declared `format`, or else the one that the description or field name implies.
fn infer_format<'s>(
    constraints: &SampleConstraints<'s>,
    context: &SampleContext,
) -> Option<&'s str> {
    let description = constraints.get_string("description").unwrap_or("");
    let stated = ["format", "contentEncoding", "contentMediaType"]
        .into_iter()
        .find_map(|key| constraints.get_string(key));
    stated.or(match () {
        () if description.contains("YYYY-MM-DD") && !description.contains("HH") => Some("date"),
        () if context.has_last_word("at timestamp datetime time created updated modified") => {
            Some("date-time")
        }
        () if context.has_last_word("date on birthday dob deadline") => Some("date"),
        () if context.has_last_word("email mail") || context.name.ends_with("email_address") => {
            Some("email")
        }
        () if context.has_last_word("url uri href link website homepage") => Some("uri"),
        () if context.has_last_word("uuid guid") => Some("uuid"),
        () if context.has_last_word("host hostname domain") => Some("hostname"),
        () if context.has_word("ip") => Some("ipv4"),
        () => None,
    })
}

/// Samples a string in `format`. IP addresses and domains are those reserved for documentation.
fn sample_format(format: &str, context: &SampleContext, now: Timestamp) -> Option<String> {
    let mut random = context.create_rng();
    let format_time =
        |layout: &str| words::sample_timestamp(context, now).strftime(layout).to_string();
    let (word, number) = (words::sample_noun(context), random.random_range(1..255));
    Some(match format {
        "date-time" => format_time("%Y-%m-%dT%H:%M:%SZ"),
        "date" => format_time("%Y-%m-%d"),
        "time" => format_time("%H:%M:%SZ"),
        "duration" => format!("PT{number}M"),
        "email" | "idn-email" => format!("{}@example.com", words::sample_username(context)),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.com/{word}/{number}")
        }
        "hostname" | "idn-hostname" => format!("{word}.example.com"),
        "ipv4" => format!("192.0.2.{number}"),
        "ipv6" => format!("2001:db8::{number:x}"),
        "uuid" => uuid::Builder::from_random_bytes(random.random()).into_uuid().to_string(),
        "json-pointer" => format!("/{word}"),
        "relative-json-pointer" => format!("0/{word}"),
        "regex" => format!("^{word}$"),
        "byte" | "base64" => BASE64_STANDARD.encode(word),
        "int32" | "int64" | "uint64" => number.to_string(),
        "application/json" => format!(r#"{{"name": "{word}"}}"#),
        "decimal" => format!("{number}.50"),
        _ => return None,
    })
}

/// Truncates `text`, or pads it with digits, to a length in `lengths`.
fn resize_string(text: &str, lengths: &RangeInclusive<usize>, context: &SampleContext) -> String {
    let length = text.chars().count().clamp(*lengths.start(), *lengths.end());
    let mut random = context.create_rng();
    let digits = std::iter::repeat_with(|| random.random_range('0'..='9'));
    text.chars().chain(digits).take(length).collect()
}
