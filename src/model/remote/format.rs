//! The request formats for structured JSON output.

use serde_json::{Value, json};

use crate::{
    model::Request,
    schema::{LoweredSchema, SchemaDialect},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutputFormat {
    /// The schema as `response_format`.
    Schema(SchemaDialect),
    /// The schema as the parameters of a tool that the model must call.
    ForcedTool,
    /// Any JSON object.
    JsonMode,
    /// No output constraint other than the prompt.
    Prompt,
}

impl OutputFormat {
    /// Builds a Chat Completions body and the lowered schema that decodes its reply, or returns
    /// `None` if this format cannot express the schema.
    pub fn build_body(self, request: &Request) -> Option<(Value, LoweredSchema)> {
        let lowered = request.schema.lower_to_dialect(self.get_dialect())?;
        let (name, schema) = (request.purpose, lowered.json());
        let mut body = json!({"messages": request.messages});
        match self {
            Self::Schema(dialect) => {
                let mut format = json!({"name": name, "schema": schema});
                if dialect.is_strict() {
                    format["strict"] = true.into();
                }
                body["response_format"] = json!({"type": "json_schema", "json_schema": format});
            }
            Self::ForcedTool => {
                let function = json!({"name": name, "parameters": schema});
                body["tools"] = json!([{"type": "function", "function": function}]);
                body["tool_choice"] = json!({"type": "function", "function": {"name": name}});
            }
            Self::JsonMode if schema["type"] != "object" => return None,
            Self::JsonMode => body["response_format"] = json!({"type": "json_object"}),
            Self::Prompt => {}
        }
        Some((body, lowered))
    }

    fn get_dialect(self) -> SchemaDialect {
        match self {
            Self::Schema(dialect) => dialect,
            Self::ForcedTool => SchemaDialect::ADVISORY,
            Self::JsonMode | Self::Prompt => SchemaDialect::COMPATIBLE,
        }
    }
}
