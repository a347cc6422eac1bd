//! Routes that edit, duplicate and share mock sets, and list where they are used.

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{
    self, ChangeResult, CreateRequest, DefinitionChange, ProjectDefinition, SaveRequest,
    VersionPrecondition,
};
use crate::{
    authoring::{self, MockSetRef, MockSetSummary, SetUsage},
    project::{
        MockSet,
        edit::{DefinitionKind, StoredDefinition},
    },
    server::{
        App, Body, Path, Problem, Query,
        Role::{Contributor, Reviewer},
        Route,
    },
};

pub fn build_routes() -> Vec<Route> {
    let (collection_path, item_path) = ("/api/mock-sets", "/api/mock-sets/{name}");
    vec![
        Route::get(collection_path, Reviewer, "List mock sets", list_mock_sets)
            .reply::<MockSetList>(200),
        Route::post(
            collection_path,
            Contributor,
            "Create a mock set",
            files::create_definition::<MockSet>,
        )
        .body::<CreateRequest<MockSet>>()
        .reply::<StoredDefinition>(201),
        Route::get(item_path, Reviewer, "Read a mock set", files::get_definition::<MockSet>)
            .reply::<StoredDefinition>(200),
        Route::put(item_path, Contributor, "Save a mock set", files::save_definition::<MockSet>)
            .body::<SaveRequest<MockSet>>()
            .reply::<StoredDefinition>(200),
        Route::delete(item_path, Contributor, "Delete an unused mock set", delete_mock_set)
            .query::<VersionPrecondition>()
            .reply_empty(204),
        Route::get(
            "/api/mock-sets/{name}/uses",
            Reviewer,
            "List where a set is used",
            list_set_usages,
        )
        .reply::<SetUsageList>(200),
        Route::post(
            "/api/mock-sets/{name}/duplicate",
            Contributor,
            "Duplicate a set",
            duplicate_mock_set,
        )
        .body::<DuplicateRequest>()
        .reply::<StoredDefinition>(201),
        Route::post(
            "/api/mock-sets/{name}/private",
            Contributor,
            "Make a private copy",
            create_private_copy,
        )
        .body::<PrivateCopyRequest>()
        .reply::<StoredDefinition>(200),
        Route::post(
            "/api/mock-sets/{name}/share",
            Contributor,
            "Move a set to the library",
            move_to_library,
        )
        .body::<ShareRequest>()
        .reply::<StoredDefinition>(201),
    ]
}

impl ProjectDefinition for MockSet {
    const KIND: DefinitionKind = DefinitionKind::MOCK_SET;

    /// Applies `change`. A rename also updates the scenarios and tables that use the set, in one
    /// transaction.
    fn apply_change(
        DefinitionChange { editor, name, apply, .. }: DefinitionChange<
            '_,
            impl FnOnce() -> ChangeResult,
        >,
    ) -> ChangeResult {
        editor.run_transaction(|| {
            let saved = apply()?;
            if let Some(renamed) = saved.as_ref().filter(|saved| saved.name != name) {
                authoring::update_set_references(editor, name, &renamed.name)?;
            }
            Ok(saved)
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct MockSetList {
    /// The library sets, followed by the sets that are private to a scenario.
    pub mock_sets: Vec<MockSetSummary>,
}

#[derive(Serialize, JsonSchema)]
struct SetUsageList {
    used_in: Vec<SetUsage>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DuplicateRequest {
    /// The copy's name in the library.
    name: String,
    /// The scenario that the original is private to.
    scenario: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PrivateCopyRequest {
    /// The scenario whose references to the set are replaced by a private copy.
    scenario: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ShareRequest {
    /// The scenario that the set is private to.
    scenario: String,
    /// The set's name in the library. Default: its current name.
    name: Option<String>,
}

pub async fn list_mock_sets(State(app): State<App>) -> Result<Json<MockSetList>, Problem> {
    Ok(Json(MockSetList { mock_sets: app.run_file_task(authoring::list_sets).await? }))
}

async fn delete_mock_set(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(VersionPrecondition { version }): Query<VersionPrecondition>,
) -> Result<StatusCode, Problem> {
    app.run_file_task(move |engine| authoring::delete_set(engine, &name, version.as_deref()))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_set_usages(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<SetUsageList>, Problem> {
    app.read_definition(DefinitionKind::MOCK_SET, &name).await?;
    let used_in =
        app.run_file_task(move |engine| authoring::list_set_usages(engine, &name)).await?;
    Ok(Json(SetUsageList { used_in }))
}

async fn duplicate_mock_set(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(copy): Body<DuplicateRequest>,
) -> Result<(StatusCode, Json<StoredDefinition>), Problem> {
    let set = MockSetRef { name, scenario: copy.scenario };
    let stored =
        app.run_file_task(move |engine| authoring::duplicate_set(engine, &set, &copy.name));
    Ok((StatusCode::CREATED, Json(stored.await?)))
}

async fn create_private_copy(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(PrivateCopyRequest { scenario }): Body<PrivateCopyRequest>,
) -> Result<Json<StoredDefinition>, Problem> {
    app.run_file_task(move |engine| authoring::make_set_private(engine, &name, &scenario))
        .await
        .map(Json)
}

async fn move_to_library(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(ShareRequest { scenario, name: new_name }): Body<ShareRequest>,
) -> Result<(StatusCode, Json<StoredDefinition>), Problem> {
    let set = MockSetRef { name, scenario: Some(scenario) };
    let stored = app
        .run_file_task(move |engine| authoring::move_to_library(engine, &set, new_name.as_deref()));
    Ok((StatusCode::CREATED, Json(stored.await?)))
}
