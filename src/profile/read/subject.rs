//! Infers a call's subject from its arguments, for a log that declares none.

use super::record::{RawJson, is_json_container};
use crate::profile::stats::CallSubject;

const MAX_DEPTH: usize = 6;
/// Name suffixes of arguments that identify a person or a record.
const ID_SUFFIXES: [&str; 14] = [
    "id", "ids", "number", "account", "customer", "email", "handle", "iban", "login", "name",
    "owner", "phone", "slug", "user",
];
/// Scopes of ids that vary between the calls of one subject, as in `request_id`.
const REQUEST_SCOPES: [&str; 16] = [
    "attempt",
    "call",
    "conversation",
    "correlation",
    "event",
    "idempotency",
    "job",
    "message",
    "operation",
    "page",
    "req",
    "request",
    "run",
    "session",
    "span",
    "trace",
];
/// Name suffixes of options, whose values are shared by different subjects.
const OPTION_SUFFIXES: [&str; 17] = [
    "currency", "expand", "fields", "format", "include", "lang", "language", "limit", "locale",
    "mode", "offset", "reason", "size", "sort", "status", "type", "version",
];

#[derive(Clone, Copy, PartialEq)]
enum ArgumentKind {
    Id,
    Option,
    /// An argument named with one of `REQUEST_SCOPES`, as in `request: {id: 7}`.
    RequestScope,
    Other,
}

/// Infers the subject from `arguments` and the query of `url`. `CallCollector` adds the path's ids.
pub fn infer_subject(arguments: Option<RawJson>, url: Option<&str>) -> CallSubject {
    let mut subject = CallSubject::default();
    if let Some(arguments) = arguments {
        add_json(&mut subject, arguments, ArgumentKind::Id, MAX_DEPTH);
    }
    if let Some((_, query)) = url.and_then(|url| url.split_once('?')) {
        add_form(&mut subject, query);
    }
    subject
}

fn add_json(subject: &mut CallSubject, json: RawJson, kind: ArgumentKind, depth: usize) {
    let text = json.to_text();
    if depth == 0 || !is_json_container(&text) {
        let is_form_body = depth == MAX_DEPTH && text.contains('=');
        return if is_form_body {
            add_form(subject, &text)
        } else {
            add_scalar(subject, &text, kind)
        };
    }
    let json = RawJson(text.trim());
    json.parse_items().into_iter().for_each(|item| add_json(subject, item, kind, depth - 1));
    for (key, value) in json.parse_record().into_iter().flat_map(|record| record.0) {
        let is_request_id = kind == ArgumentKind::RequestScope && key == "id";
        add_json(subject, value, if is_request_id { kind } else { classify_key(&key) }, depth - 1);
    }
}

fn add_form(subject: &mut CallSubject, form: &str) {
    for (key, value) in url::form_urlencoded::parse(form.as_bytes()) {
        add_scalar(subject, &value, classify_key(&key));
    }
}

fn add_scalar(subject: &mut CallSubject, text: &str, kind: ArgumentKind) {
    let is_id = kind == ArgumentKind::Id;
    let is_flag = ["", "true", "false", "null"].contains(&text) || !is_id && text.len() == 1;
    if !is_flag && kind != ArgumentKind::Option {
        subject.add_argument(text, is_id);
    }
}

fn classify_key(key: &str) -> ArgumentKind {
    let mut key = key.to_ascii_lowercase();
    key.retain(char::is_alphanumeric);
    let ends_with_any =
        |text: &str, suffixes: &[&str]| suffixes.iter().any(|it| text.ends_with(it));
    match ID_SUFFIXES.iter().find_map(|suffix| key.strip_suffix(suffix)) {
        stem if ends_with_any(stem.unwrap_or(&key).trim_end_matches("uu"), &REQUEST_SCOPES) => {
            ArgumentKind::RequestScope
        }
        // A key named only `uuid` or `guid` does not specify the entity type.
        Some("uu" | "gu") => ArgumentKind::Other,
        Some(_) => ArgumentKind::Id,
        None if ends_with_any(&key, &OPTION_SUFFIXES) => ArgumentKind::Option,
        None => ArgumentKind::Other,
    }
}
