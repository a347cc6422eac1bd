//! Parses one tool definition in OpenAI, Anthropic, MCP, Gemini, Bedrock, BFCL or native format.

use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ImportError, Tool, ToolEffect};
use crate::{
    file::is_typo_of,
    json::{iter_entries, join_error_path, join_pointer},
    schema::{JsonType, Schema},
};

pub(super) const PARAMETERS_KEYS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
pub(super) const RESPONSE_KEYS: [&str; 6] = [
    "response_schema",
    "output_schema",
    "outputSchema",
    "response",
    "responseJsonSchema",
    "response_json_schema",
];
pub(super) const OTHER_KEYS: [&str; 12] = [
    "name",
    "description",
    "annotations",
    "status_schemas",
    "effect",
    "hidden_outputs",
    "ignore_arguments",
    "response_prompt",
    "approvers",
    "binding",
    "source",
    "http",
];

/// The objects that contain a definition's keys, with their pointers. OpenAI Chat format has two.
struct DefinitionLayers<'v>(&'v [(&'v Value, &'v str)]);

pub(super) fn has_parameters(value: &Value) -> bool {
    PARAMETERS_KEYS.iter().any(|key| value.get(key).is_some())
}

pub(super) fn parse_tool(layers: &[(&Value, &str)]) -> Result<Tool, ImportError> {
    let keys = DefinitionLayers(layers);
    layers.iter().try_for_each(|(layer, pointer)| reject_key_typos(layer, pointer))?;
    let defaults = Tool::from_name(keys.read_name()?);
    Ok(Tool {
        description: keys.read_key("description")?,
        parameters: keys.read_parameters()?.unwrap_or(defaults.parameters),
        response_schema: keys.find_key(&RESPONSE_KEYS).map(import_schema).transpose()?,
        schema_is_observed: false,
        status_schemas: keys.read_status_schemas()?,
        effect: keys.read_key::<Option<_>>("effect")?.unwrap_or_else(|| keys.infer_effect()),
        hidden_outputs: keys.read_key("hidden_outputs")?,
        ignore_arguments: keys.read_key("ignore_arguments")?,
        response_prompt: keys.read_key("response_prompt")?,
        approvers: keys.read_key("approvers")?,
        binding: keys.read_key("binding")?,
        source: keys.read_key("source")?,
        http: keys.read_key("http")?,
        name: defaults.name,
    })
}

/// Extends `tool` with the Mockwright keys on `operation`, with or without `x-mockwright-`.
pub(super) fn apply_extensions(
    tool: Tool,
    operation: &Value,
    pointer: &str,
) -> Result<Tool, ImportError> {
    let layers = [(operation, pointer)];
    let keys = DefinitionLayers(&layers);
    reject_key_typos(operation, pointer)?;
    let response_schema = keys.find_key(&["response_schema"]).map(import_schema).transpose()?;
    Ok(Tool {
        response_schema: response_schema.or(tool.response_schema),
        effect: keys.read_key::<Option<_>>("effect")?.unwrap_or(tool.effect),
        hidden_outputs: keys.read_key("hidden_outputs")?,
        ignore_arguments: keys.read_key("ignore_arguments")?,
        response_prompt: keys.read_key("response_prompt")?,
        approvers: keys.read_key("approvers")?,
        binding: keys.read_key("binding")?,
        ..tool
    })
}

impl<'v> DefinitionLayers<'v> {
    /// Returns the value and JSON Pointer of the first non-null key in `names`.
    fn find_key(&self, names: &[&str]) -> Option<(&'v Value, String)> {
        names.iter().find_map(|name| {
            let is_named = |key: &str| key.strip_prefix("x-mockwright-").unwrap_or(key) == *name;
            self.0.iter().find_map(|(layer, pointer)| {
                let mut set = iter_entries(layer).filter(|(_, value)| !value.is_null());
                set.find(|(key, _)| is_named(key))
                    .map(|(key, value)| (value, join_pointer(pointer, key)))
            })
        })
    }

    fn read_key<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, ImportError> {
        let Some((value, pointer)) = self.find_key(&[name]) else { return Ok(T::default()) };
        serde_path_to_error::deserialize(value).map_err(|error| {
            let error_pointer = join_error_path(&pointer, error.path());
            ImportError::new(error_pointer, format!("in `{name}`: {}", error.inner()))
        })
    }

    fn read_name(&self) -> Result<String, ImportError> {
        let name: String = self.read_key("name")?;
        let pointer = self.0.first().map_or("", |(_, pointer)| pointer);
        match name.trim() {
            "" => Err(ImportError::new(pointer, "a tool definition requires `name`")),
            trimmed if trimmed != name || name.contains(char::is_control) => Err(ImportError::new(
                join_pointer(pointer, "name"),
                format!("`name` {name:?} has surrounding whitespace or control characters"),
            )),
            _ => Ok(name),
        }
    }

    fn read_parameters(&self) -> Result<Option<Schema>, ImportError> {
        let Some((value, pointer)) = self.find_key(&PARAMETERS_KEYS) else { return Ok(None) };
        // Bedrock nests the schema under a `json` key.
        let (value, pointer) =
            match value.get("json").filter(|_| pointer.ends_with("/toolSpec/inputSchema")) {
                Some(inner) => (inner, join_pointer(&pointer, "json")),
                None => (value, pointer),
            };
        let parameters = import_schema((value, pointer.clone()))?;
        if !JsonType::Object.is_allowed_by(&JsonType::parse_declared_types(parameters.normalized()))
        {
            return Err(ImportError::new(
                pointer,
                "`parameters` must be an object schema; use `type: object`",
            ));
        }
        Ok(Some(parameters))
    }

    fn read_status_schemas(&self) -> Result<IndexMap<String, Schema>, ImportError> {
        let raw_schemas: IndexMap<String, Value> = self.read_key("status_schemas")?;
        let pointer =
            self.find_key(&["status_schemas"]).map(|(_, pointer)| pointer).unwrap_or_default();
        let import_entry = |(status, value): (&String, _)| {
            Ok((status.clone(), import_schema((value, join_pointer(&pointer, status)))?))
        };
        raw_schemas.iter().map(import_entry).collect()
    }

    fn infer_effect(&self) -> ToolEffect {
        let hints = self.find_key(&["annotations"]).map_or(&Value::Null, |(hints, _)| hints);
        match hints["readOnlyHint"].as_bool() {
            Some(true) => ToolEffect::Read,
            Some(false) => ToolEffect::Write,
            None if hints["destructiveHint"].is_boolean() => ToolEffect::Write,
            None => ToolEffect::Unknown,
        }
    }
}

fn import_schema((value, pointer): (&Value, String)) -> Result<Schema, ImportError> {
    let schema = Schema::import(value.clone())
        .map_err(|error| ImportError::from_located(&pointer, error))?;
    reject_misplaced_fields(&schema, &pointer)?;
    Ok(schema)
}

/// Rejects fields declared outside `properties`, which would be ignored as unknown keywords.
fn reject_misplaced_fields(schema: &Schema, pointer: &str) -> Result<(), ImportError> {
    let is_unconstrained = iter_entries(schema.normalized()).all(|(keyword, value)| {
        matches!(keyword, "type" | "title" | "description" | "required") || value.is_boolean()
    });
    let is_field = |value: &Value| {
        let name = value.get("type").unwrap_or(value).as_str().unwrap_or_default();
        ["string", "number", "integer", "boolean", "array", "object"].contains(&name)
    };
    let is_misplaced = |(key, value): &(&str, &Value)| {
        let is_metadata =
            key.starts_with(['$', '_']) || key.starts_with("x-") || *key == "definitions";
        let is_keyword = *key == "type" || schema.normalized().get(key).is_some();
        !is_metadata
            && !is_keyword
            && (is_field(value) || iter_entries(value).any(|(_, v)| is_field(v)))
    };
    match iter_entries(schema.json()).find(is_misplaced).filter(|_| is_unconstrained) {
        Some((key, _)) => Err(ImportError::new(
            join_pointer(pointer, key),
            format!("`{key}` is not a JSON Schema keyword; list fields under `properties`"),
        )),
        None => Ok(()),
    }
}

/// Rejects only keys that are likely typos of known keys, since providers add their own keys.
fn reject_key_typos(definition: &Value, pointer: &str) -> Result<(), ImportError> {
    let known_keys = || PARAMETERS_KEYS.into_iter().chain(RESPONSE_KEYS).chain(OTHER_KEYS);
    for (key, _) in iter_entries(definition) {
        let unprefixed = key.strip_prefix("x-mockwright-").unwrap_or(key);
        let is_extension = unprefixed.starts_with("x-") || unprefixed.starts_with(['_', '$']);
        if is_extension
            || unprefixed == "responses"
            || known_keys().any(|known_key| known_key == unprefixed)
        {
            continue;
        }
        let snake_case = unprefixed.to_snake_case();
        if let Some(suggestion) = known_keys().find(|known_key| is_typo_of(&snake_case, known_key))
        {
            let message = format!("unknown key `{key}`; did you mean `{suggestion}`?");
            return Err(ImportError::new(join_pointer(pointer, key), message));
        }
    }
    Ok(())
}
