//! Generates the OpenAPI 3.1 document from the route declarations.

use std::sync::LazyLock;

use axum::Json;
use axum::http::StatusCode;
use heck::ToLowerCamelCase;
use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{
    Route,
    problem::{self, ProblemDetails},
    route::{BodySpec, SchemaBuilder},
    routes::list_route_groups,
};
use crate::json::{self, Object};

const SCHEMAS_PATH: &str = "/components/schemas/";
/// The temporary path of request schemas, until they are renamed with the `Input` suffix.
const INPUTS_PATH: &str = "/inputs/";

pub async fn get_document() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| DocumentBuilder::new().build_document());
    Json(&DOCUMENT)
}

/// Builds the OpenAPI document. Input and output schemas differ, since input accepts shorthand.
struct DocumentBuilder {
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
}

impl DocumentBuilder {
    fn new() -> Self {
        let build_settings = |path: &'static str| {
            SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = path.into())
        };
        Self {
            inputs: build_settings(INPUTS_PATH).for_deserialize().into(),
            outputs: build_settings(SCHEMAS_PATH).for_serialize().into(),
        }
    }

    fn build_document(mut self) -> Value {
        let mut paths = json!({});
        for (tag, routes) in list_route_groups() {
            for route in routes.iter().filter(|route| !route.replies.is_empty()) {
                let Some(method) = &route.method else { continue };
                paths[route.path.replace("{*", "{")][method.as_str().to_lowercase()] =
                    self.build_operation(tag, route);
            }
        }
        let problem = self.outputs.subschema_for::<ProblemDetails>();
        let mut document = json!({
            "openapi": "3.1.0",
            "info": {"title": "Mockwright", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
            "paths": paths,
            "components": {
                "schemas": self.take_schemas(),
                "responses": {"Problem": {"description": "Why the request failed.", "content": {problem::MEDIA_TYPE: {"schema": problem}}}},
                "securitySchemes": {
                    "token": {"type": "http", "scheme": "bearer"},
                },
            },
        });
        rewrite_input_references(&mut document);
        document
    }

    fn build_operation(&mut self, tag: &str, route: &Route) -> Value {
        let mut operation = json!({
            "operationId": route.summary.to_lower_camel_case(),
            "summary": route.summary,
            "tags": [tag],
            "parameters": self.build_parameters(route),
            "responses": self.build_responses(route),
        });
        if let Some(body) = &route.body {
            let schema = build_media_type(body, &mut self.inputs);
            operation["requestBody"] = json!({"content": {body.media_type: schema}});
        }
        if let Some(role) = route.role() {
            operation["description"] = format!("The minimum role is `{role}`.").into();
            // The empty requirement represents a loopback server, which needs no token.
            operation["security"] = json!([{"token": []}, {}]);
        }
        operation
    }

    fn build_parameters(&mut self, route: &Route) -> Vec<Value> {
        let names = route.path.split('/').filter(|segment| segment.starts_with('{'));
        let path_parameters = names.map(|name| {
            let name = name.trim_matches(['{', '*', '}']);
            json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}})
        });
        let headers = route.headers.iter().map(|(name, description)| {
            json!({"name": name, "in": "header", "description": description, "schema": {"type": "string"}})
        });
        let query = route.query.map(|query| self.build_query_parameters(query)).unwrap_or_default();
        path_parameters.chain(query).chain(headers).collect()
    }

    fn build_query_parameters(&mut self, build_schema: SchemaBuilder) -> Vec<Value> {
        let fields = build_schema(&mut self.inputs).to_value();
        let parameter = |(name, schema): (&str, &Value)| {
            let required = json::as_list(&fields["required"]).contains(&name.into());
            json!({"name": name, "in": "query", "required": required, "schema": remove_null_type(schema.clone())})
        };
        json::iter_entries(&fields["properties"]).map(parameter).collect()
    }

    fn build_responses(&mut self, route: &Route) -> Value {
        let mut responses = json!({});
        for (status, content) in &route.replies {
            let response = &mut responses[status.to_string()];
            let reason = StatusCode::from_u16(*status).ok().and_then(|s| s.canonical_reason());
            response["description"] = reason.unwrap_or_default().into();
            if let Some(content) = content {
                response["content"][content.media_type] =
                    build_media_type(content, &mut self.outputs);
            }
        }
        for status_range in ["4XX", "5XX"] {
            responses[status_range] = json!({"$ref": "#/components/responses/Problem"});
        }
        responses
    }

    fn take_schemas(&mut self) -> Object {
        let inputs = self.inputs.take_definitions(true).into_iter();
        let mut schemas = self.outputs.take_definitions(true);
        schemas.extend(inputs.map(|(name, schema)| (format_input_name(&name), schema)));
        schemas.sort_keys();
        schemas
    }
}

fn build_media_type(content: &BodySpec, generator: &mut SchemaGenerator) -> Value {
    content
        .schema
        .map_or_else(|| json!({}), |build_schema| json!({"schema": build_schema(generator)}))
}

/// Removes null from `schema`: a query string omits an optional parameter instead.
fn remove_null_type(mut schema: Value) -> Value {
    for key in ["type", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| choice != "null" && choice["type"] != "null");
        }
    }
    if schema["default"].is_null() {
        json::remove_value(&mut schema, "/default");
    }
    schema
}

fn format_input_name(name: &str) -> String {
    format!("{name}Input")
}

fn rewrite_input_references(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some(name) =
                text.strip_prefix('#').and_then(|path| path.strip_prefix(INPUTS_PATH))
            {
                *text = format!("#{SCHEMAS_PATH}{}", format_input_name(name));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(rewrite_input_references),
        Value::Object(fields) => fields.values_mut().for_each(rewrite_input_references),
        _ => {}
    }
}
