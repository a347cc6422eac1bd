//! Substitutes environment variables into a target, and redacts their values from its responses.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::Value;

use super::{LiveError, credentials::is_credential};
use crate::{
    json,
    model::EnvironmentLookup,
    project::{LiveTargetSpec, OneOrMany},
};

static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}").ok());
/// Matches the label that directly precedes a variable, such as `?api_key=`, `--token=` or
/// `Bearer `.
static INLINE_LABEL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"([\w-]+)(?:=|:? )$").ok());
const MIN_REDACTED_LENGTH: usize = 4;
const MAX_LISTED_POINTERS: usize = 20;

/// The variables that a target uses, by name.
#[derive(Default)]
pub(super) struct TargetSecrets(IndexMap<String, SubstitutedVariable>);

struct SubstitutedVariable {
    value: String,
    is_credential: bool,
}

/// The JSON Pointers of the redacted values, by variable name.
type Redactions<'a> = IndexMap<&'a str, Vec<String>>;

impl TargetSecrets {
    /// Returns `target` with its environment variables substituted, and the substituted values.
    pub fn substitute_variables(
        target: &LiveTargetSpec,
        environment: &EnvironmentLookup,
    ) -> Result<(LiveTargetSpec, Self), LiveError> {
        let (mut substituted, mut secrets) = (target.clone(), Self::default());
        let LiveTargetSpec { http, mcp: OneOrMany(mcp), command, headers, query, env, .. } =
            &mut substituted;
        let mut flag = String::new();
        for word in http.iter_mut().chain(mcp).chain(&mut command.0) {
            let next_flag = word.strip_prefix('-').filter(|name| !name.contains('='));
            let next_flag = next_flag.unwrap_or_default().to_owned();
            *word = secrets.substitute_text(&flag, word, environment)?;
            flag = next_flag;
        }
        for (label, text) in headers.iter_mut().chain(query).chain(env) {
            *text = secrets.substitute_text(label, text, environment)?;
        }
        // One value may contain another, so the longest is replaced first.
        secrets.0.sort_by_cached_key(|_, variable| std::cmp::Reverse(variable.value.len()));
        Ok((substituted, secrets))
    }

    /// Expands each `${NAME}` in `text`. `label` names the header, query parameter, environment
    /// variable or flag that receives `text`.
    fn substitute_text(
        &mut self,
        label: &str,
        text: &str,
        environment: &EnvironmentLookup,
    ) -> Result<String, LiveError> {
        let (mut substituted, mut offset) = (String::new(), 0);
        for found in VARIABLE.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let (whole, name) = (found.get_match(), &found[1]);
            let value = environment(name).map(|value| value.trim().to_owned());
            let value = value.filter(|value| !value.is_empty()).ok_or_else(|| {
                LiveError::Setup(format!("the environment variable {name} is not set"))
            })?;
            let (prefix, suffix) = (&text[offset..whole.start()], &text[whole.end()..]);
            substituted.extend([prefix, &value]);
            let is_url_password = prefix.ends_with(':') && suffix.starts_with('@');
            let is_credential =
                is_url_password || is_credential(&[name, label, find_inline_label(prefix)], &value);
            let variable = self.0.entry(name.to_owned());
            variable.or_insert(SubstitutedVariable { value, is_credential }).is_credential |=
                is_credential;
            offset = whole.end();
        }
        Ok(substituted + &text[offset..])
    }

    /// Redacts every variable's value in `error`, not only credentials, since `error` is never
    /// returned to the agent.
    pub fn redact_error(&self, error: LiveError) -> LiveError {
        error.map_message(|text| {
            self.0.iter().fold(text.to_owned(), |text, (name, variable)| {
                variable.redact_occurrences(name, &text).unwrap_or(text)
            })
        })
    }

    /// Redacts credentials in `result`. Returns a description of the redactions, or `None` if there
    /// were none.
    pub fn redact_result(&self, result: &mut Value) -> Option<String> {
        let mut redactions = Redactions::new();
        if self.0.values().any(|variable| variable.is_credential) {
            self.redact_value(result, "", &mut redactions);
        }
        let notes: Vec<_> =
            redactions.iter().map(|(name, pointers)| describe_redaction(name, pointers)).collect();
        (!notes.is_empty()).then(|| notes.join("; "))
    }

    fn redact_value<'a>(&'a self, value: &mut Value, pointer: &str, found: &mut Redactions<'a>) {
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.redact_value(item, &format!("{pointer}/{index}"), found);
                }
            }
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    let key = self.redact_text(&key, pointer, found).unwrap_or(key);
                    self.redact_value(&mut field, &json::join_pointer(pointer, &key), found);
                    fields.insert(key, field);
                }
            }
            Value::String(text) => {
                if let Some(redacted) = self.redact_text(text, pointer, found) {
                    *text = redacted;
                }
            }
            _ => {}
        }
    }

    /// Returns `text` with credentials redacted, or `None` if it contains none.
    fn redact_text<'a>(
        &'a self,
        text: &str,
        pointer: &str,
        found: &mut Redactions<'a>,
    ) -> Option<String> {
        let mut redacted: Option<String> = None;
        for (name, variable) in self.0.iter().filter(|(_, variable)| variable.is_credential) {
            if let Some(replaced) =
                variable.redact_occurrences(name, redacted.as_deref().unwrap_or(text))
            {
                found.entry(name).or_default().push(pointer.to_owned());
                redacted = Some(replaced);
            }
        }
        redacted
    }
}

impl SubstitutedVariable {
    /// Returns `text` with the value replaced by `${name}`, or `None` if the value is absent.
    fn redact_occurrences(&self, name: &str, text: &str) -> Option<String> {
        let encoded: String = url::form_urlencoded::byte_serialize(self.value.as_bytes()).collect();
        let is_present = text.contains(&self.value) || text.contains(&encoded);
        (is_present && self.value.len() >= MIN_REDACTED_LENGTH).then(|| {
            let placeholder = format!("${{{name}}}");
            text.replace(&self.value, &placeholder).replace(&encoded, &placeholder)
        })
    }
}

fn find_inline_label(prefix: &str) -> &str {
    let label = INLINE_LABEL.as_ref().and_then(|pattern| pattern.captures(prefix)?.get(1));
    label.map_or("", |label| label.as_str())
}

fn describe_redaction(name: &str, pointers: &[String]) -> String {
    let listed = pointers.iter().take(MAX_LISTED_POINTERS);
    let mut locations: Vec<_> = listed.map(|pointer| format!("`result{pointer}`")).collect();
    if pointers.len() > MAX_LISTED_POINTERS {
        locations.push(format!("and {} more values", pointers.len() - MAX_LISTED_POINTERS));
    }
    format!("the credential `{name}` was redacted in {}", locations.join(", "))
}
