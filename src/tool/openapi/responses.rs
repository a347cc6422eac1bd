//! Extracts an operation's success status and the schema of each response.

use indexmap::IndexMap;

use super::node::{DocumentNode, filter_non_json_media_type};
use crate::schema::{LocatedError, Schema, SchemaNormalizer};

pub(super) struct OperationResponses {
    pub status: u16,
    pub media_type: Option<String>,
    pub success: Option<Schema>,
    pub others: IndexMap<String, Schema>,
}

impl OperationResponses {
    pub fn from_operation(
        operation: &DocumentNode,
        normalizer: &mut SchemaNormalizer,
    ) -> Result<Self, LocatedError> {
        let entries = operation.get_entries("responses");
        let success = select_success_key(entries.iter().map(|(key, _)| *key).collect());
        let status = success.and_then(|key| key.parse().ok()).unwrap_or(200);
        let mut responses =
            Self { status, media_type: None, success: None, others: IndexMap::new() };
        for (key, response) in entries {
            let response = response.resolve_reference()?;
            let get_v2_content = || (operation.get_media_type("produces"), response.get("schema"));
            let (media_type, schema) = response
                .get_content()
                .map_or_else(get_v2_content, |(name, schema)| (Some(name), schema));
            let schema = schema
                .map(|node| normalizer.normalize_subschema(node.value, &node.pointer))
                .transpose()?;
            let schema = schema.map(|schema| normalizer.build_schema(schema));
            if Some(key) == success {
                responses.media_type = filter_non_json_media_type(media_type);
                responses.success = schema.or_else(|| build_no_content_schema(status));
            } else if let Some(schema) = schema {
                responses.others.insert(key.replace('x', "X"), schema);
            }
        }
        Ok(responses)
    }
}

/// Returns the lowest 2xx key, else the lowest 3xx key, else `default`.
fn select_success_key(keys: Vec<&str>) -> Option<&str> {
    let lowest = |class| keys.iter().copied().filter(|key| key.starts_with(class)).min();
    lowest('2').or_else(|| lowest('3')).or_else(|| lowest('d'))
}

/// Returns a null schema for 204 and 205, so that no body is generated for them.
fn build_no_content_schema(status: u16) -> Option<Schema> {
    matches!(status, 204 | 205).then(|| serde_json::json!({"type": "null"}).into())
}
