//! Privacy rules derived from the tool definitions and the `keep` and `drop` lists.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{
    LoginSet,
    messages::MessageTemplate,
    vocabulary::{Vocabulary, is_in_word_list, split_lowercase_words},
};
use crate::{json, profile::ProfileSettings, tool::Tool};

/// Last words of the names of secret fields. They take precedence over `keep.fields`.
const SECRET_FIELDS: &str = "apikey authorization bearer cookie credential cvc cvv header jwt otp \
    passcode passphrase password pin pwd secret signature token";
const MAX_REFERENCE_DEPTH: usize = 6;

/// The privacy configuration: every input to sanitization except the traffic.
pub struct PrivacyRules {
    pub(super) vocabulary: Vocabulary,
    pub(super) keep_messages: Vec<MessageTemplate>,
    pub(super) drop_messages: Vec<MessageTemplate>,
    keep_fields: Vec<String>,
    drop_fields: Vec<String>,
    /// The keys named in a tool definition, `keep.fields` or `drop.fields`.
    declared_keys: HashSet<String>,
    tools: HashMap<String, ToolDeclarations>,
}

/// The enum values and hidden outputs that one tool's definition declares.
#[derive(Default)]
struct ToolDeclarations {
    /// The `enum` and `const` values in the tool's schemas, keyed by field name (`""` for the
    /// root).
    enum_values: HashMap<String, HashSet<String>>,
    hidden: HashSet<String>,
}

impl PrivacyRules {
    pub fn new(tools: &[Tool], settings: &ProfileSettings) -> Self {
        let ProfileSettings { keep, drop, .. } = settings;
        let tools: HashMap<_, _> =
            tools.iter().map(|t| (t.name.clone(), collect_declarations(t))).collect();
        let keep_fields: Vec<_> =
            keep.fields.iter().map(|field| normalize_selector(field)).collect();
        let drop_fields: Vec<_> =
            drop.fields.iter().map(|field| normalize_selector(field)).collect();
        let in_tools = tools.values().flat_map(|tool| tool.enum_values.keys().chain(&tool.hidden));
        let in_lists = keep_fields.iter().chain(&drop_fields).flat_map(|field| field.split('.'));
        let named =
            in_tools.map(String::as_str).chain(in_lists).filter(|key| !["", "*"].contains(key));
        Self {
            vocabulary: Vocabulary::new(&keep.words, &drop.words),
            keep_messages: keep.messages.iter().map(|text| MessageTemplate::new(text)).collect(),
            drop_messages: drop.messages.iter().map(|text| MessageTemplate::new(text)).collect(),
            declared_keys: named.map(str::to_owned).collect(),
            drop_fields,
            keep_fields,
            tools,
        }
    }

    /// Whether `key` could be a field name. `classify_keys` makes the final decision from the
    /// sibling keys.
    pub fn is_possible_field_name(&self, key: &str) -> bool {
        self.is_declared_key(key) || self.vocabulary.is_name(key)
    }

    /// Adds `text` to `logins` if it is a login made of vocabulary words.
    pub fn record_login(&self, logins: &mut LoginSet, text: &str) {
        logins.insert_if_login(text, &self.vocabulary);
    }

    pub(super) fn is_declared_key(&self, key: &str) -> bool {
        self.declared_keys.contains(key)
    }

    pub fn has_tool_definition(&self, tool: &str) -> bool {
        self.tools.contains_key(tool)
    }

    pub(super) fn is_declared_value(&self, tool: &str, field: &str, value: &str) -> bool {
        let enum_values = self.tools.get(tool).and_then(|tool| tool.enum_values.get(field));
        enum_values.is_some_and(|values| values.contains(value))
    }

    /// Whether `keep.fields` selects `path`, which starts with the tool name.
    pub(super) fn is_kept_path(&self, path: &str) -> bool {
        self.keep_fields.iter().any(|selector| matches_selector(selector, path))
    }

    /// Whether only the type of the field at `path` may be kept.
    pub(super) fn is_hidden_field(&self, tool: &str, path: &str, key: &str) -> bool {
        self.tools.get(tool).is_some_and(|tool| tool.hidden.contains(key))
            || self.drop_fields.iter().any(|selector| matches_selector(selector, path))
            || is_secret(key)
    }
}

fn is_secret(key: &str) -> bool {
    let words = split_lowercase_words(key);
    match words.as_slice() {
        [.., kind, last] if last == "key" => {
            ["api", "access", "private", "secret"].contains(&kind.as_str())
        }
        [.., last] => is_in_word_list(SECRET_FIELDS, last.trim_end_matches('s')),
        [] => false,
    }
}

/// Strips `[]` and `(json)` from `field`, so that the paths printed by `show` are accepted.
fn normalize_selector(field: &str) -> String {
    field.replace("[]", "").replace("(json)", "").replace("..", ".").trim_matches('.').to_owned()
}

fn matches_selector(selector: &str, path: &str) -> bool {
    path.strip_suffix(selector).is_some_and(|start| start.is_empty() || start.ends_with('.'))
}

fn collect_declarations(tool: &Tool) -> ToolDeclarations {
    let last_step = |output: &String| output.rsplit(['.', '/']).next().map(str::to_owned);
    let hidden = tool.hidden_outputs.iter().flat_map(|o| [Some(o.clone()), last_step(o)]);
    let mut declared =
        ToolDeclarations { hidden: hidden.flatten().collect(), ..ToolDeclarations::default() };
    let response_schemas = tool.response_schema.iter().chain(tool.status_schemas.values());
    for schema in response_schemas.chain([&tool.parameters]) {
        declared.add_field("", schema.json(), schema.json());
        declared.add_properties(schema.json(), schema.json());
    }
    declared
}

impl ToolDeclarations {
    fn add_properties(&mut self, schema: &Value, root: &Value) {
        match schema {
            Value::Array(items) => items.iter().for_each(|item| self.add_properties(item, root)),
            Value::Object(keywords) => {
                let properties = keywords.get("properties").and_then(Value::as_object);
                for (name, property) in properties.into_iter().flatten() {
                    self.add_field(name, property, root);
                }
                keywords.values().for_each(|subschema| self.add_properties(subschema, root));
            }
            _ => {}
        }
    }

    fn add_field(&mut self, name: &str, schema: &Value, root: &Value) {
        let enum_values = self.enum_values.entry(name.to_owned()).or_default();
        collect_enum_values(enum_values, schema, root, MAX_REFERENCE_DEPTH);
    }
}

fn collect_enum_values(
    enum_values: &mut HashSet<String>,
    schema: &Value,
    root: &Value,
    depth: usize,
) {
    let each = |keyword| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
    enum_values.extend(each("enum").chain(schema.get("const")).map(json::to_text));
    let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    let branches = each("anyOf").chain(each("oneOf")).chain(each("allOf"));
    for subschema in branches.chain(target).chain(schema.get("items")).filter(|_| depth > 0) {
        collect_enum_values(enum_values, subschema, root, depth - 1);
    }
}
