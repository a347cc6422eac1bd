//! Converts each operation of an OpenAPI document to a tool.

use serde_json::Value;

use super::{
    arguments::OperationArguments, names::NameAllocator, node::DocumentNode,
    responses::OperationResponses,
};
use crate::{
    json,
    schema::{LocatedError, NormalizeOptions, SchemaNormalizer},
    tool::{HttpOperation, Tool, ToolEffect, function},
};

const READ_METHODS: [&str; 5] = ["get", "head", "options", "trace", "query"];
const WRITE_METHODS: [&str; 4] = ["post", "put", "patch", "delete"];

struct ApiImporter<'d> {
    root: DocumentNode<'d>,
    requests: SchemaNormalizer<'d>,
    responses: SchemaNormalizer<'d>,
    names: NameAllocator,
}

/// An OpenAPI operation: one HTTP method of one path item.
pub(super) struct OpenApiOperation<'d> {
    pub node: DocumentNode<'d>,
    pub path_item: DocumentNode<'d>,
    pub path: &'d str,
    pub method: &'d str,
}

pub(in crate::tool) fn parse_operations(document: &Value) -> Result<Vec<Tool>, LocatedError> {
    let mut api = ApiImporter::new(document)?;
    let mut tools = Vec::new();
    for (path, path_item) in api.root.get_entries("paths") {
        let path_item = path_item.resolve_reference()?;
        for (method, _) in json::iter_entries(path_item.value) {
            if (READ_METHODS.contains(&method) || WRITE_METHODS.contains(&method))
                && let Some(node) = path_item.get(method)
            {
                tools.push(api.build_tool(&OpenApiOperation {
                    node,
                    path_item: path_item.clone(),
                    path,
                    method,
                })?);
            }
        }
    }
    match tools.is_empty() {
        true => Err(LocatedError::new("/paths", "OpenAPI `paths` contains no operations")),
        false => Ok(tools),
    }
}

impl<'d> ApiImporter<'d> {
    fn new(document: &'d Value) -> Result<Self, LocatedError> {
        let key = if document.get("openapi").is_some() { "openapi" } else { "swagger" };
        let version = json::to_text(&document[key]);
        if !version.starts_with(['2', '3']) {
            let message = format!("OpenAPI {version} is not supported; use 2.0, 3.0 or 3.1");
            return Err(LocatedError::new(format!("/{key}"), message));
        }
        let ignores_ref_siblings = version.starts_with('2') || version.starts_with("3.0");
        let build_normalizer = |flag| {
            SchemaNormalizer::new(
                document,
                NormalizeOptions { ignores_ref_siblings, excluded_flag: Some(flag) },
            )
        };
        Ok(Self {
            root: DocumentNode::from_document(document),
            requests: build_normalizer("readOnly"),
            responses: build_normalizer("writeOnly"),
            names: NameAllocator::default(),
        })
    }

    fn build_tool(&mut self, operation: &OpenApiOperation<'d>) -> Result<Tool, LocatedError> {
        let OpenApiOperation { node, path, method, .. } = operation;
        let arguments = OperationArguments::from_operation(operation, &mut self.requests)?;
        let responses = OperationResponses::from_operation(node, &mut self.responses)?;
        let id = node
            .get_text("operationId")
            .filter(|id| id.contains(|c: char| c.is_ascii_alphabetic()));
        let name = id.map_or_else(|| format!("{method} {path}"), str::to_owned);
        let tool = Tool {
            description: operation.build_description(),
            parameters: self.requests.build_schema(arguments.build_schema()),
            response_schema: responses.success,
            status_schemas: responses.others,
            effect: if READ_METHODS.contains(method) {
                ToolEffect::Read
            } else {
                ToolEffect::Write
            },
            http: Some(HttpOperation {
                method: method.to_uppercase(),
                base_path: self.get_base_path(operation),
                path: (*path).to_owned(),
                status: responses.status,
                parameters: arguments.parameters,
                body_type: arguments.body_type,
                response_type: responses.media_type,
            }),
            ..Tool::from_name(self.names.allocate_name(&name))
        };
        function::apply_extensions(tool, node.value, &node.pointer)
            .map_err(|error| LocatedError::new(error.pointer, error.message))
    }

    /// Returns the path component of the most specific `servers` URL, or of `basePath`.
    fn get_base_path(&self, operation: &OpenApiOperation<'d>) -> String {
        let scopes = [&operation.node, &operation.path_item, &self.root];
        let server = scopes.iter().find_map(|scope| scope.get_items("servers").into_iter().next());
        let server_url = server.map(|server| {
            let substitute = |url: String, (name, variable): (&str, DocumentNode)| {
                url.replace(&format!("{{{name}}}"), &json::to_text(&variable.value["default"]))
            };
            let url = server.get_text("url").unwrap_or_default().to_owned();
            server.get_entries("variables").into_iter().fold(url, substitute)
        });
        let server_url =
            server_url.as_deref().or(self.root.get_text("basePath")).unwrap_or_default();
        let without_scheme =
            server_url.split_once("//").map_or(server_url, |(_, without_scheme)| without_scheme);
        without_scheme
            .find('/')
            .map_or("", |start| &without_scheme[start..])
            .trim_end_matches('/')
            .to_owned()
    }
}

impl OpenApiOperation<'_> {
    fn build_description(&self) -> String {
        let get_text = |key| self.node.get_text(key);
        match (get_text("summary"), get_text("description")) {
            (Some(summary), Some(details))
                if !details.starts_with(summary.trim_end_matches('.')) =>
            {
                format!("{summary}\n\n{details}")
            }
            (_, Some(only)) | (Some(only), None) => only.to_owned(),
            (None, None) => format!("{} {}", self.method.to_uppercase(), self.path),
        }
    }
}
