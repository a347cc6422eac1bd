//! Routes that send messages to a run's agent, and read, resume or cancel its turn.

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{
    App, Body, FastJson, Path, Problem, Query, Role, Route,
    calls::{WaitTimeout, build_wait_response},
};
use crate::{
    agent::{self, ReplyOptions, Turn, TurnOutcome},
    engine::{Engine, EngineError, Run},
    project::ChatMessage,
    store::StoreError,
};

type TurnReply = Result<(StatusCode, FastJson<Turn>), Problem>;

pub fn build_routes() -> Vec<Route> {
    let with_turn_reply =
        |route: Route| route.query::<WaitTimeout>().reply::<Turn>(200).reply::<Turn>(202);
    vec![
        with_turn_reply(Route::post(
            "/api/runs/{id}/messages",
            Role::Contributor,
            "Send a message",
            send_message,
        ))
        .body::<NewMessage>(),
        Route::get(
            "/api/runs/{id}/messages",
            Role::Reviewer,
            "Read the conversation",
            list_messages,
        )
        .reply::<MessageList>(200),
        with_turn_reply(Route::get(
            "/api/runs/{id}/turn",
            Role::Contributor,
            "Read the last turn",
            get_turn,
        )),
        with_turn_reply(Route::post(
            "/api/runs/{id}/resume",
            Role::Contributor,
            "Go on with a turn",
            resume_turn,
        )),
        Route::post("/api/runs/{id}/cancel", Role::Contributor, "Cancel the turn", cancel_turn)
            .reply::<Turn>(200),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewMessage {
    /// The user's message.
    #[serde(alias = "content")]
    text: String,
    /// Whether to respond with 202 immediately. Read the result from the run's events or its turn.
    #[serde(default)]
    background: bool,
}

#[derive(Serialize, JsonSchema)]
struct MessageList {
    messages: Vec<ChatMessage>,
}

async fn send_message(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(timeout): Query<WaitTimeout>,
    Body(message): Body<NewMessage>,
) -> TurnReply {
    let run = app.engine().open_run(&id).await?;
    let (started, finished) = spawn_turn(&app, &run, Some(message.text));
    await_result(started).await?;
    if message.background {
        return Ok(build_wait_response(true, Turn::new(TurnOutcome::Waiting, "")));
    }
    respond_with_turn(&app, &run, await_result(finished).await?, &timeout).await
}

async fn resume_turn(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(timeout): Query<WaitTimeout>,
) -> TurnReply {
    let run = app.engine().open_run(&id).await?;
    let (_, finished) = spawn_turn(&app, &run, None);
    respond_with_turn(&app, &run, await_result(finished).await?, &timeout).await
}

async fn get_turn(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(timeout): Query<WaitTimeout>,
) -> TurnReply {
    let run = app.engine().open_run(&id).await?;
    let turn = agent::get_latest_turn(&run).await?;
    respond_with_turn(&app, &run, turn, &timeout).await
}

async fn cancel_turn(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<Turn>, Problem> {
    Ok(Json(agent::cancel_turn(&engine.open_run(&id).await?).await?))
}

async fn list_messages(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<MessageList>, Problem> {
    Ok(Json(MessageList { messages: engine.read_run(&id).await?.0.list_messages() }))
}

type ResultReceiver<T> = oneshot::Receiver<Result<T, EngineError>>;

/// Runs the turn in a separate task, so that it continues if the client disconnects.
fn spawn_turn(
    app: &App,
    run: &Run,
    text: Option<String>,
) -> (ResultReceiver<()>, ResultReceiver<Turn>) {
    let ((started_sender, started), (finished_sender, finished)) =
        (oneshot::channel(), oneshot::channel());
    let run = run.clone();
    app.spawn_task(async move {
        if let Some(text) = text {
            let start_result = agent::begin_turn(&run, &text, ReplyOptions::default()).await;
            started_sender.send(start_result.clone()).ok();
            if start_result.is_err() {
                return;
            }
        }
        if let Err(Err(error)) = finished_sender.send(agent::resume_turn(&run).await) {
            tracing::warn!(run = run.id(), %error, "failed to complete the turn");
        }
    });
    (started, finished)
}

async fn await_result<T>(receiver: ResultReceiver<T>) -> Result<T, EngineError> {
    receiver.await.unwrap_or(Err(StoreError::Interrupted.into()))
}

async fn respond_with_turn(
    app: &App,
    run: &Run,
    mut turn: Turn,
    timeout: &WaitTimeout,
) -> TurnReply {
    if turn.ending == TurnOutcome::Waiting && !timeout.to_duration().is_zero() {
        tokio::select! {
            () = run.wait_while(|state| state.is_in_turn()) => {}
            () = timeout.wait_until_elapsed(app) => {}
        }
        turn = agent::get_latest_turn(run).await?;
    }
    Ok(build_wait_response(turn.ending == TurnOutcome::Waiting, turn))
}
