//! Converts an operation's parameters and request body to a single arguments object.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    names::{self, NameAllocator},
    node::{DocumentNode, filter_non_json_media_type},
    operation::OpenApiOperation,
};
use crate::{
    json::{Object, as_list, iter_entries},
    schema::{LocatedError, SchemaNormalizer},
    tool::{HttpParameter, ParameterLocation, ParameterStyle},
};

/// Headers that the client sets. OpenAPI requires parameters with these names to be ignored.
const RESERVED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];
const FORM_MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

#[derive(Default)]
pub(super) struct OperationArguments {
    pub parameters: Vec<HttpParameter>,
    pub body_type: Option<String>,
    properties: Object,
    required: Vec<String>,
    names: NameAllocator,
}

/// An argument that has not yet been assigned a unique name.
struct ArgumentSpec<'a> {
    name: &'a str,
    location: ParameterLocation,
    style: ParameterStyle,
    schema: Value,
    required: bool,
}

impl OperationArguments {
    pub fn from_operation(
        operation: &OpenApiOperation,
        normalizer: &mut SchemaNormalizer,
    ) -> Result<Self, LocatedError> {
        let mut arguments = Self::default();
        let mut body =
            operation.node.get("requestBody").map(DocumentNode::resolve_reference).transpose()?;
        for ((location_name, name), parameter) in collect_parameters(operation)? {
            match location_name {
                "body" => body = Some(parameter),
                "header" if RESERVED_HEADERS.contains(&name.to_lowercase().as_str()) => {}
                _ => arguments.add_argument(parse_parameter(
                    name,
                    location_name,
                    &parameter,
                    normalizer,
                )?),
            }
        }
        arguments.add_undeclared_path_parameters(operation.path);
        let consumes = operation.node.get_media_type("consumes");
        if arguments
            .parameters
            .iter()
            .any(|parameter| parameter.location == ParameterLocation::BodyField)
        {
            let form = consumes
                .filter(|media_type| media_type.contains("form"))
                .unwrap_or(FORM_MEDIA_TYPE);
            arguments.body_type = Some(form.to_owned());
        }
        if let Some(body) = body {
            let (media_type, schema) = (body.get_content())
                .map_or_else(|| (consumes, body.get("schema")), |(name, s)| (Some(name), s));
            let schema = schema
                .map(|node| normalizer.normalize_subschema(node.value, &node.pointer))
                .transpose()?;
            arguments.body_type = filter_non_json_media_type(media_type);
            arguments.add_body(&body, schema.unwrap_or_else(|| json!({})));
        }
        Ok(arguments)
    }

    /// Builds the arguments schema with `additionalProperties: false`, since an unknown argument
    /// cannot be mapped to the request.
    pub fn build_schema(&self) -> Value {
        let mut schema = json!({"type": "object", "properties": self.properties});
        if !self.required.is_empty() {
            schema["required"] = json!(self.required);
        }
        schema["additionalProperties"] = false.into();
        schema
    }

    fn add_argument(
        &mut self,
        ArgumentSpec { name, location, style, schema, required }: ArgumentSpec,
    ) {
        let argument = self.names.allocate_name(name);
        self.properties.insert(argument.clone(), schema);
        self.required.extend(required.then(|| argument.clone()));
        self.parameters.push(HttpParameter { argument, name: name.to_owned(), location, style });
    }

    /// Adds a required argument for each placeholder in `path` that the document does not declare.
    fn add_undeclared_path_parameters(&mut self, path: &str) {
        for (name, _) in path.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            let (location, schema) = (ParameterLocation::Path, json!({"type": "string"}));
            if !self.parameters.iter().any(|it| it.location == location && it.name == name) {
                self.add_argument(ArgumentSpec {
                    name,
                    location,
                    style: ParameterStyle::Comma,
                    schema,
                    required: true,
                });
            }
        }
    }

    /// Adds a plain object's fields as arguments, and any other body as the single argument
    /// `body`.
    fn add_body(&mut self, body: &DocumentNode, schema: Value) {
        let (style, required_names) = (ParameterStyle::default(), as_list(&schema["required"]));
        // Documents often omit `required` on a body that has required fields.
        let required = body.value["required"].as_bool().unwrap_or(!required_names.is_empty());
        if self.can_flatten_body(&schema) && (required || required_names.is_empty()) {
            for (name, field) in iter_entries(&schema["properties"]) {
                let (schema, required) =
                    (field.clone(), required_names.iter().any(|it| it == name));
                self.add_argument(ArgumentSpec {
                    name,
                    location: ParameterLocation::BodyField,
                    style,
                    schema,
                    required,
                });
            }
        } else {
            let schema = copy_description(schema, body);
            self.add_argument(ArgumentSpec {
                name: "body",
                location: ParameterLocation::Body,
                style,
                schema,
                required,
            });
        }
    }

    /// Whether `body` can be flattened to its fields with no lost constraint or name collision.
    fn can_flatten_body(&self, body: &Value) -> bool {
        let fields = &body["properties"];
        let is_flattenable = |(keyword, value): (&str, &Value)| match keyword {
            "type" | "properties" | "title" | "description" | "examples" | "deprecated" => true,
            "required" => {
                as_list(value).iter().flat_map(Value::as_str).all(|n| fields.get(n).is_some())
            }
            "additionalProperties" => *value == false,
            _ => false,
        };
        iter_entries(fields).next().is_some()
            && iter_entries(body).all(is_flattenable)
            && iter_entries(fields)
                .all(|(name, _)| !self.names.is_taken(&names::sanitize_name(name)))
    }
}

/// Returns the parameters by location and name. Operation parameters override path item parameters.
fn collect_parameters<'d>(
    operation: &OpenApiOperation<'d>,
) -> Result<IndexMap<(&'d str, &'d str), DocumentNode<'d>>, LocatedError> {
    let all = [&operation.path_item, &operation.node].map(|scope| scope.get_items("parameters"));
    let to_entry = |parameter: DocumentNode<'d>| {
        let parameter = parameter.resolve_reference()?;
        match parameter.get_text("in").zip(parameter.get_text("name")) {
            Some(key) => Ok((key, parameter)),
            None => {
                Err(LocatedError::new(parameter.pointer, "a parameter requires `name` and `in`"))
            }
        }
    };
    all.into_iter().flatten().map(to_entry).collect()
}

fn parse_parameter<'a>(
    name: &'a str,
    location_name: &str,
    parameter: &DocumentNode,
    normalizer: &mut SchemaNormalizer,
) -> Result<ArgumentSpec<'a>, LocatedError> {
    let location = match location_name {
        "path" => ParameterLocation::Path,
        "query" => ParameterLocation::Query,
        "header" => ParameterLocation::Header,
        "cookie" => ParameterLocation::Cookie,
        "formData" => ParameterLocation::BodyField,
        _ => {
            let message =
                format!("`in` must be path, query, header or cookie, not `{location_name}`");
            return Err(LocatedError::new(format!("{}/in", parameter.pointer), message));
        }
    };
    // OpenAPI 2.0 declares the schema's keywords directly on the parameter.
    let node = parameter.get("schema").or_else(|| parameter.get_content()?.1);
    let node = node.as_ref().unwrap_or(parameter);
    let schema =
        copy_description(normalizer.normalize_subschema(node.value, &node.pointer)?, parameter);
    let required = location == ParameterLocation::Path || parameter.value["required"] == true;
    Ok(ArgumentSpec { name, location, style: parse_style(parameter, location), schema, required })
}

fn parse_style(parameter: &DocumentNode, location: ParameterLocation) -> ParameterStyle {
    let raw = parameter.value;
    match parameter.get_text("style").or(parameter.get_text("collectionFormat")) {
        _ if raw.get("content").is_some() => ParameterStyle::Json,
        Some("deepObject") => ParameterStyle::DeepObject,
        _ if matches!(location, ParameterLocation::Path | ParameterLocation::Header) => {
            ParameterStyle::Comma
        }
        _ if raw["explode"] == true => ParameterStyle::Repeated,
        Some("spaceDelimited" | "ssv") => ParameterStyle::Space,
        Some("pipeDelimited" | "pipes") => ParameterStyle::Pipe,
        Some("tsv") => ParameterStyle::Tab,
        Some("multi") => ParameterStyle::Repeated,
        _ if raw["explode"] == false || raw["type"] == "array" => ParameterStyle::Comma,
        _ => ParameterStyle::Repeated,
    }
}

fn copy_description(mut schema: Value, owner: &DocumentNode) -> Value {
    if let (Some(fields), Some(text)) = (schema.as_object_mut(), owner.get_text("description")) {
        fields.insert("description".to_owned(), text.into());
    }
    schema
}
