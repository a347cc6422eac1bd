//! Routes that add cases to mock sets, and generate or copy a response for a case.

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    authoring::{self, MockSetRef},
    json::Object,
    project::{Case, Response, edit::StoredDefinition},
    server::{
        App, Body, Caller, Path, Problem,
        Role::{Contributor, Owner},
        Route,
    },
};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::post("/api/mock-sets/{name}/cases", Contributor, "Add a case to a set", create_case)
            .body::<NewCase>()
            .reply::<StoredDefinition>(201),
        Route::post(
            "/api/runs/{id}/case",
            Contributor,
            "Save a call as a case",
            create_case_from_call,
        )
        .body::<CaseFromCallRequest>()
        .reply::<StoredDefinition>(201),
        Route::post("/api/tools/{name}/rebind", Contributor, "Move cases to a tool", rebind_cases)
            .body::<RebindRequest>()
            .reply::<RebindResponse>(200),
        Route::post(
            "/api/tools/{name}/skeleton",
            Contributor,
            "Sample a response",
            sample_response,
        )
        .reply::<Response>(200),
        Route::post(
            "/api/tools/{name}/suggestion",
            Contributor,
            "Suggest a response",
            suggest_response,
        )
        .body::<SuggestionRequest>()
        .reply::<Response>(200),
        Route::post(
            "/api/tools/{name}/real-response",
            Owner,
            "Copy a real response",
            copy_live_response,
        )
        .body::<LiveCallRequest>()
        .reply::<Response>(200),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewCase {
    tool: String,
    case: Case,
    /// The scenario that the set is private to.
    scenario: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CaseFromCallRequest {
    /// The call's number in its run.
    call: u64,
    /// The target mock set. A library set is created if it does not exist.
    set: MockSetRef,
    label: Option<String>,
    /// Whether to save the case even if it may contain values from a live answer.
    #[serde(default)]
    keep_live: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RebindRequest {
    /// The tool's previous name.
    from: String,
    /// The mock set to update. Default: every set.
    set: Option<MockSetRef>,
}

#[derive(Serialize, JsonSchema)]
struct RebindResponse {
    changed: Vec<StoredDefinition>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct SuggestionRequest {
    /// The call's arguments. Default: sampled from the tool's schema.
    arguments: Option<Object>,
    /// A natural-language description of the response to generate.
    wish: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct LiveCallRequest {
    arguments: Object,
}

type CreatedResponse = Result<(StatusCode, Json<StoredDefinition>), Problem>;

async fn create_case(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(request): Body<NewCase>,
) -> CreatedResponse {
    add_case(&app, MockSetRef { name, scenario: request.scenario }, request.tool, request.case)
        .await
}

async fn create_case_from_call(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(CaseFromCallRequest { call, set, label, keep_live }): Body<CaseFromCallRequest>,
) -> CreatedResponse {
    let (tool, case) =
        authoring::build_case_from_call(&app.engine().read_trace(&id).await?, call, keep_live)?;
    add_case(&app, set, tool, Case { label, ..case }).await
}

async fn add_case(app: &App, set: MockSetRef, tool: String, case: Case) -> CreatedResponse {
    let stored = app.run_file_task(move |engine| authoring::add_case(engine, &set, &tool, &case));
    Ok((StatusCode::CREATED, Json(stored.await?)))
}

async fn rebind_cases(
    State(app): State<App>,
    Path(to): Path<String>,
    Body(RebindRequest { from, set }): Body<RebindRequest>,
) -> Result<Json<RebindResponse>, Problem> {
    let changed =
        app.run_file_task(move |engine| authoring::rebind_tool(engine, &from, &to, set.as_ref()));
    Ok(Json(RebindResponse { changed: changed.await? }))
}

async fn sample_response(
    State(app): State<App>,
    Path(tool): Path<String>,
) -> Result<Json<Response>, Problem> {
    app.engine().reload_project()?;
    Ok(Json(authoring::build_sample_response(app.engine(), &tool)?))
}

async fn suggest_response(
    State(app): State<App>,
    caller: Caller,
    Path(tool): Path<String>,
    Body(SuggestionRequest { arguments, wish }): Body<SuggestionRequest>,
) -> Result<Json<Response>, Problem> {
    app.admit_run(&caller, &Default::default())?;
    let arguments = arguments.map(Value::Object);
    Ok(Json(authoring::suggest_response(app.engine(), &tool, arguments.as_ref(), &wish).await?))
}

async fn copy_live_response(
    State(app): State<App>,
    caller: Caller,
    Path(tool): Path<String>,
    Body(LiveCallRequest { arguments }): Body<LiveCallRequest>,
) -> Result<Json<Response>, Problem> {
    app.authorize_live_calls(&caller, &format!("calling tool `{tool}` live"))?;
    app.admit_run(&caller, &Default::default())?;
    Ok(Json(authoring::copy_live_response(app.engine(), &tool, &arguments.into()).await?))
}
