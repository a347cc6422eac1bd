//! Routes that start, cancel, resume and delete jobs.

use std::{num::NonZeroU32, path::PathBuf};

use axum::{Json, body::Bytes, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::running::{JobLimits, spawn_job, stop_job};
use crate::{
    engine::{Engine, EngineError},
    eval::{Job, JobOptions, JobStatus, RerunSource, RowSource},
    file::{FileError, write_file_atomically},
    project::{Scenario, Table, TableFile},
    server::{
        App, Body, Caller, Path, Problem, Query,
        Role::{Contributor, Reviewer},
        Route,
    },
};

const MAX_UPLOAD_BYTES: usize = 64 << 20;
const MAX_REPEAT: u32 = 100;

type CreatedResponse = Result<(StatusCode, Json<JobStatus>), Problem>;

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/tables", Reviewer, "List the tables", list_tables).reply::<TableList>(200),
        Route::post("/api/tables/{name}/jobs", Contributor, "Run a table", start_job)
            .body::<StartJobRequest>()
            .reply::<JobStatus>(201),
        Route::post(
            "/api/tables/{name}/uploads",
            Contributor,
            "Run a table on other rows",
            start_job_from_upload,
        )
        .query::<UploadQuery>()
        .upload("application/octet-stream", MAX_UPLOAD_BYTES)
        .reply::<JobStatus>(201),
        Route::post(
            "/api/jobs/{id}/cancel",
            Contributor,
            "Stop a job, which can be resumed",
            cancel_job,
        )
        .reply::<JobStatus>(200),
        Route::post("/api/jobs/{id}/resume", Contributor, "Go on with a job", resume_job)
            .body::<JobLimits>()
            .reply::<JobStatus>(200),
        Route::post("/api/jobs/{id}/rerun", Contributor, "Run a job's failures again", rerun_job)
            .body::<JobLimits>()
            .reply::<JobStatus>(201),
        Route::delete("/api/jobs/{id}", Contributor, "Delete a job", delete_job).reply_empty(204),
    ]
}

#[derive(Serialize, JsonSchema)]
struct TableList {
    tables: Vec<ListedTable>,
}

#[derive(Serialize, JsonSchema)]
struct ListedTable {
    /// The file path, which identifies the table in routes. Several files may have the same `name`.
    file: PathBuf,
    #[serde(flatten)]
    table: Table,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StartJobRequest {
    #[schemars(range(max = MAX_REPEAT))]
    repeat: Option<NonZeroU32>,
    no_live: bool,
    /// The id of an earlier job of this table, to rerun as `/api/jobs/{id}/rerun` does.
    rerun_failed: Option<String>,
    limits: JobLimits,
}

#[derive(Deserialize, JsonSchema)]
struct UploadQuery {
    /// The file's name. Only its extension is used.
    file: String,
    sheet: Option<String>,
    encoding: Option<String>,
    #[schemars(range(max = MAX_REPEAT))]
    repeat: Option<NonZeroU32>,
    concurrency: Option<usize>,
}

async fn list_tables(State(engine): State<Engine>) -> Result<Json<TableList>, Problem> {
    let project = engine.project();
    let to_listed = |TableFile { table, document }| {
        let file = document.path.strip_prefix(&project.root).unwrap_or(&document.path).to_owned();
        ListedTable { file, table }
    };
    Ok(Json(TableList { tables: project.load_tables()?.into_iter().map(to_listed).collect() }))
}

async fn start_job(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(StartJobRequest { repeat, no_live, rerun_failed, limits }): Body<StartJobRequest>,
) -> CreatedResponse {
    let options = JobOptions { no_live, ..build_job_options(repeat)? };
    if let Some(id) = rerun_failed {
        let previous_job = Job::open(app.engine(), &id)?;
        let has_same_name =
            |file: TableFile| file.table.name.as_deref() == Some(previous_job.name());
        if previous_job.name() != name && !load_table(&app, &name).is_ok_and(has_same_name) {
            let detail =
                format!("`rerun_failed` is a job of `{}`, not of `{name}`", previous_job.name());
            return Err(Problem::invalid(detail));
        }
        return spawn_created_job(
            &app,
            queue_rerun(&app, &caller, &previous_job, options).await?,
            limits,
        );
    }
    let file = load_table(&app, &name)?;
    if !no_live {
        app.authorize_table(&caller, &file.table)?;
    }
    spawn_created_job(&app, Job::from_table(app.engine(), &file, options).await?, limits)
}

async fn rerun_job(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(limits): Body<JobLimits>,
) -> CreatedResponse {
    let previous_job = Job::open(app.engine(), &id)?;
    spawn_created_job(
        &app,
        queue_rerun(&app, &caller, &previous_job, JobOptions::default()).await?,
        limits,
    )
}

async fn queue_rerun(
    app: &App,
    caller: &Caller,
    previous_job: &Job,
    options: JobOptions,
) -> Result<Job, Problem> {
    app.engine().reload_project()?;
    let source = previous_job.load_rerun_source()?;
    match &source {
        _ if options.no_live || previous_job.spec().no_live => {}
        RerunSource::Table(file) => app.authorize_table(caller, &file.table)?,
        RerunSource::Scenarios(files) => files.iter().try_for_each(|file| {
            // The agent comes from a file and not from the request, so it may have a `command`.
            app.authorize_scenario(caller, &Scenario { agent: None, ..file.scenario.clone() })
        })?,
    }
    Ok(previous_job.queue_rerun(&source, options).await?)
}

async fn start_job_from_upload(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(upload): Query<UploadQuery>,
    rows: Bytes,
) -> CreatedResponse {
    let (file, options) = (load_table(&app, &name)?, build_job_options(upload.repeat)?);
    app.authorize_table(&caller, &file.table)?;
    let directory = tempfile::tempdir()
        .map_err(|error| FileError::from_io("a temporary directory", "write", &error))?;
    let path = directory.path().join(format!("upload.{}", sanitize_extension(&upload.file)));
    write_file_atomically(&path, rows)?;
    let (encoding, sheet) = (upload.encoding.as_deref(), upload.sheet.as_deref());
    let source = RowSource { path: &path, encoding, sheet };
    let job = match Job::from_uploaded_rows(app.engine(), &file, source, options).await {
        Err(EngineError::File(error)) if error.path == path => {
            return Err(FileError { path: upload.file.into(), io: None, ..error }.into());
        }
        queued => queued?,
    };
    spawn_created_job(
        &app,
        job,
        JobLimits { concurrency: upload.concurrency, ..JobLimits::default() },
    )
}

fn sanitize_extension(name: &str) -> String {
    let extension = name.rsplit('.').next().unwrap_or_default();
    extension.chars().filter(char::is_ascii_alphanumeric).take(8).collect()
}

fn spawn_created_job(app: &App, job: Job, limits: JobLimits) -> CreatedResponse {
    Ok((StatusCode::CREATED, Json(spawn_job(app, job, limits)?)))
}

async fn cancel_job(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<JobStatus>, Problem> {
    Ok(Json(stop_job(&app, &id).await?.get_status()?))
}

async fn resume_job(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(limits): Body<JobLimits>,
) -> Result<Json<JobStatus>, Problem> {
    Ok(Json(spawn_job(&app, Job::open(app.engine(), &id)?, limits)?))
}

async fn delete_job(State(app): State<App>, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    stop_job(&app, &id).await?.delete_job().await?;
    Ok(StatusCode::NO_CONTENT)
}

fn load_table(app: &App, name: &str) -> Result<TableFile, EngineError> {
    app.engine().reload_project()?;
    app.engine().project().find_table(name)?.ok_or_else(|| EngineError::not_found("table", name))
}

fn build_job_options(repeat: Option<NonZeroU32>) -> Result<JobOptions, Problem> {
    if repeat.is_some_and(|repeat| repeat.get() > MAX_REPEAT) {
        return Err(Problem::invalid(format!("`repeat` must be at most {MAX_REPEAT}")));
    }
    Ok(JobOptions { repeat, ..JobOptions::default() })
}
