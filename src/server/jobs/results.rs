//! Routes that read a job's progress and rows, export its results, and compare two jobs.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json,
    extract::State,
    http::header,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::running::get_job_status;
use crate::{
    engine::{Engine, EngineError},
    eval::{
        Job, JobStatus, RowResult,
        report::{Baseline, BaselineComparison, JobSummary, ResultFormat, ResultReport},
    },
    server::{App, Path, Problem, Query, Role::Reviewer, Route, app::run_blocking},
    store::RowQuery,
};

const MAX_PAGE_SIZE: u32 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

pub fn build_routes() -> Vec<Route> {
    let export =
        Route::get("/api/jobs/{id}/export", Reviewer, "Export a job's results", export_job)
            .query::<ExportQuery>();
    let formats = [
        ResultFormat::Jsonl,
        ResultFormat::Csv,
        ResultFormat::Xlsx,
        ResultFormat::Junit,
        ResultFormat::Markdown,
    ];
    vec![
        Route::get("/api/jobs", Reviewer, "List jobs, newest first", list_jobs)
            .query::<JobsQuery>()
            .reply::<JobList>(200),
        Route::get("/api/jobs/{id}", Reviewer, "Read a job's progress and totals", get_job)
            .reply::<JobReport>(200),
        Route::get("/api/jobs/{id}/rows", Reviewer, "Read a page of rows", list_rows)
            .query::<RowsQuery>()
            .reply::<RowPage>(200),
        Route::get(
            "/api/jobs/{id}/events",
            Reviewer,
            "Follow a job until it stops",
            stream_job_status,
        )
        .events::<JobStatus>(),
        formats.into_iter().fold(export, |route, format| route.download(format.get_file_type().1)),
        Route::get("/api/jobs/{id}/comparison", Reviewer, "Compare two jobs", compare_jobs)
            .query::<ComparisonQuery>()
            .reply::<BaselineComparison>(200),
    ]
}

#[derive(Serialize, JsonSchema)]
struct JobList {
    jobs: Vec<JobStatus>,
}

#[derive(Serialize, JsonSchema)]
struct JobReport {
    #[serde(flatten)]
    status: JobStatus,
    summary: JobSummary,
}

#[derive(Serialize, JsonSchema)]
struct RowPage {
    rows: Vec<RowResult>,
}

#[derive(Deserialize, JsonSchema)]
struct JobsQuery {
    /// The table name to filter by.
    name: Option<String>,
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct RowsQuery {
    /// The verdict to filter by, or `pending`.
    verdict: Option<String>,
    offset: Option<u32>,
    /// The maximum number of results. Default: 100. Maximum: 1,000.
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct ExportQuery {
    format: Option<ResultFormat>,
}

#[derive(Deserialize, JsonSchema)]
struct ComparisonQuery {
    /// The id of the job to compare with. Rows are matched by content, or else by their `id`
    /// field.
    with: String,
}

async fn list_jobs(
    State(engine): State<Engine>,
    Query(JobsQuery { name, limit }): Query<JobsQuery>,
) -> Result<Json<JobList>, Problem> {
    let jobs = Job::list_jobs(&engine, name.as_deref(), limit.unwrap_or(50).min(MAX_PAGE_SIZE))?;
    Ok(Json(JobList { jobs: jobs.iter().map(Job::get_status).collect::<Result<_, _>>()? }))
}

async fn get_job(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<JobReport>, Problem> {
    let job = Job::open(app.engine(), &id)?;
    let status = get_job_status(&app, &job)?;
    Ok(Json(JobReport { status, summary: run_blocking(move || job.compute_summary()).await? }))
}

async fn list_rows(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Query(paging): Query<RowsQuery>,
) -> Result<Json<RowPage>, Problem> {
    let query = RowQuery {
        states: paging.verdict.into_iter().collect(),
        offset: paging.offset.unwrap_or_default(),
        ..RowQuery::default()
    };
    Ok(Json(RowPage {
        rows: Job::open(&engine, &id)?
            .read_page(&query, paging.limit.unwrap_or(100).min(MAX_PAGE_SIZE))?,
    }))
}

async fn stream_job_status(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let (job, shutdown) = (Job::open(app.engine(), &id)?, app.shutdown().clone());
    let statuses = stream::unfold(Some(Duration::ZERO), move |delay| {
        let (app, job) = (app.clone(), job.clone());
        async move {
            tokio::time::sleep(delay?).await;
            let status = get_job_status(&app, &job).ok()?;
            let event = Event::default().json_data(&status).ok()?;
            Some((Ok::<_, Infallible>(event), status.running.then_some(POLL_INTERVAL)))
        }
    });
    Ok(Sse::new(statuses.take_until(shutdown.cancelled_owned()))
        .keep_alive(KeepAlive::default())
        .into_response())
}

async fn export_job(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Query(export): Query<ExportQuery>,
) -> Result<Response, Problem> {
    let (job, format) = (Job::open(&engine, &id)?, export.format.unwrap_or_default());
    let (extension, media_type) = format.get_file_type();
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}.{extension}\"", job.id())),
    ];
    let export_task = run_blocking(move || {
        let mut bytes = Vec::new();
        ResultReport(&[job])
            .write_results(format, &mut bytes)
            .map(|()| bytes)
            .map_err(Problem::internal)
    });
    Ok((headers, export_task.await?).into_response())
}

async fn compare_jobs(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Query(ComparisonQuery { with }): Query<ComparisonQuery>,
) -> Result<Json<BaselineComparison>, Problem> {
    let compare = move || {
        Ok::<_, EngineError>(
            load_verdicts(&engine, &with)?.compare_results(&load_verdicts(&engine, &id)?),
        )
    };
    run_blocking(compare).await.map(Json)
}

/// Loads the verdicts of `job`. Keys omit the table name, so that jobs of different tables can be
/// compared.
fn load_verdicts(engine: &Engine, job: &str) -> Result<Baseline, EngineError> {
    let mut verdicts = Baseline::default();
    for row in Job::open(engine, job)?.iter_rows() {
        verdicts.add_row("", &row?);
    }
    Ok(verdicts)
}
