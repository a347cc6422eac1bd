//! Routes that return the form fields of a tool or stop, and preview an answer to a stop.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Body, Path, Problem, Role::Reviewer, Route};
use crate::{
    engine::{Engine, ResponsePreview, RunConfig},
    json::Object,
    project::{ResponseSpec, Scenario},
    schema::{FormField, Schema},
    tool::Tool,
};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/tools/{name}/forms", Reviewer, "Read the forms of a tool", get_tool_forms)
            .reply::<ToolForms>(200),
        Route::get("/api/stops/{id}/forms", Reviewer, "Read the forms of a stop", get_stop_forms)
            .reply::<ToolForms>(200),
        Route::post("/api/stops/{id}/preview", Reviewer, "Try an answer out", preview_answer)
            .body::<ResponseSpec>()
            .reply::<ResponsePreview>(200),
    ]
}

/// A tool's schemas, with their references and alternatives merged.
#[derive(Serialize, JsonSchema)]
struct ToolForms {
    arguments: FormField,
    /// The form for the tool's result. Null if the tool has no response schema.
    result: Option<FormField>,
}

async fn get_tool_forms(
    State(engine): State<Engine>,
    Path(name): Path<String>,
) -> Result<Json<ToolForms>, Problem> {
    engine.reload_project()?;
    let run_config = RunConfig::new(Scenario::default(), engine.snapshot())?;
    let tool =
        run_config.tool_registry.get(&name).ok_or_else(|| Problem::not_found("tool", &name))?;
    Ok(Json(ToolForms::from_tool(tool)))
}

async fn get_stop_forms(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<ToolForms>, Problem> {
    Ok(Json(ToolForms::from_tool(&engine.get_stop(&id)?.stop.definition)))
}

async fn preview_answer(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Body(body): Body<Object>,
) -> Result<Json<ResponsePreview>, Problem> {
    // `body` is parsed as an `Object` first, since serde also accepts an array for a struct.
    let response = serde_json::from_value(body.into()).map_err(Problem::invalid)?;
    Ok(Json(engine.preview_response(&id, response).await?))
}

impl ToolForms {
    fn from_tool(tool: &Tool) -> Self {
        let result = tool.response_schema.as_ref().map(Schema::to_form);
        Self { arguments: tool.parameters.to_form(), result }
    }
}
