//! Previews the effect of a response to a stop, without applying it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Stop, StopDecision, queue::parse_literal_response};
use crate::{
    engine::{Engine, EngineError},
    json::join_pointer,
    project::{Response, ResponseSpec, ValidationError},
    schema::SchemaViolation,
    world::RecordChange,
};

/// The schema violations of an invalid response, or the record changes of a valid response.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ResponsePreview {
    /// The result's violations of the response schema.
    pub violations: Vec<SchemaViolation>,
    pub changes: Vec<RecordChange>,
}

impl Engine {
    /// Previews `response` without modifying the stop or its run.
    pub async fn preview_response(
        &self,
        id: &str,
        response: ResponseSpec,
    ) -> Result<ResponsePreview, EngineError> {
        let stop = self.get_waiting_stop(id)?;
        // A malformed response is rejected before its result is validated.
        Response::try_from(response.clone().escape_templates())
            .map_err(|reason| ValidationError::new("", reason))?;
        let violations = find_violations(&stop, &response);
        if !violations.is_empty() {
            return Ok(ResponsePreview { violations, ..ResponsePreview::default() });
        }
        let decision = StopDecision {
            response: Some(parse_literal_response(&stop, response)?),
            ..StopDecision::default()
        };
        let changes = self.dry_run_decision(&stop, &decision).await?.effects.changes;
        Ok(ResponsePreview { changes, ..ResponsePreview::default() })
    }
}

fn find_violations(stop: &Stop, response: &ResponseSpec) -> Vec<SchemaViolation> {
    let status = response.status.unwrap_or(stop.definition.get_success_status());
    let schema = stop.definition.get_declared_schema(status).filter(|_| status < 400);
    let found =
        schema.zip(response.json.as_ref()).map(|(schema, json)| schema.find_violations(json));
    found.into_iter().flatten().map(relocate_to_field).collect()
}

/// Moves a missing-property violation from the object's pointer to the field's, for display in a
/// form.
fn relocate_to_field(violation: SchemaViolation) -> SchemaViolation {
    let quoted = violation.message.strip_suffix(" is a required property");
    match quoted.and_then(|quoted| serde_json::from_str::<String>(quoted).ok()) {
        Some(name) => SchemaViolation {
            pointer: join_pointer(&violation.pointer, &name),
            message: "this field is required".into(),
        },
        None => violation,
    }
}
