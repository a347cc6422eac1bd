//! Streams a run's log as server-sent events. The event id is `seq`, so a client can resume.

use std::convert::Infallible;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{
        IntoResponse, Response, Sse,
        sse::{self, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{App, Path, Problem, Query, Role, Route};
use crate::{
    engine::{Engine, EngineError, Event, STOP_POLL_INTERVAL},
    json,
    store::StoredEvent,
};

const PAGE_SIZE: usize = 128;

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/runs/{id}/events", Role::Reviewer, "Follow a run's events", stream_events)
            .header("Last-Event-ID", "The id of the last event received. Overrides `after`.")
            .query::<EventsQuery>()
            .events::<StoredEvent<Event>>()
            .reply_empty(204),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct EventsQuery {
    /// The id of the event after which the stream starts.
    after: u32,
    /// Whether to stream new events until the run ends. If false, only existing events are sent.
    follow: Option<bool>,
}

/// A reader's position in a run's log.
struct EventCursor {
    engine: Engine,
    run: String,
    after: u64,
    follow: bool,
}

/// The events after a cursor.
#[derive(Default)]
struct EventPage {
    events: Vec<StoredEvent<Value>>,
    /// Whether the run exists and has not ended at or before the cursor.
    may_have_more: bool,
}

async fn stream_events(
    State(app): State<App>,
    Path(run): Path<String>,
    Query(query): Query<EventsQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let after = parse_last_event_id(&headers)?.unwrap_or(query.after).into();
    let engine = app.engine().clone();
    if !engine.store().find_run_ids(&run)?.contains(&run) {
        return Err(Problem::not_found("run", &run));
    }
    let cursor = EventCursor { engine, run, after, follow: query.follow != Some(false) };
    if !cursor.read_page().await?.may_have_more {
        // A 204 prevents the browser from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let events = stream::unfold(cursor, EventCursor::read_next_events)
        .flat_map(stream::iter)
        .map(to_sse_event);
    let events = events.take_until(app.shutdown().clone().cancelled_owned());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

impl EventCursor {
    async fn read_next_events(mut self) -> Option<(Vec<StoredEvent<Value>>, Self)> {
        loop {
            let changes = self.engine.watch_events(&self.run);
            let EventPage { events, may_have_more } = self.read_page().await.ok()?;
            if let Some(last) = events.last() {
                self.after = last.seq;
                return Some((events, self));
            }
            if !may_have_more || !self.follow {
                return None;
            }
            match changes {
                Some(mut changes) => drop(changes.changed().await),
                // The run is not loaded in this process, so poll the store.
                None => tokio::time::sleep(STOP_POLL_INTERVAL).await,
            }
        }
    }

    /// Reads the next page. The read includes event `after`, to detect an ended or deleted run.
    async fn read_page(&self) -> Result<EventPage, EngineError> {
        let (store, mut page) = (self.engine.store(), EventPage::default());
        store.flush_writes().await?;
        store.scan_events(
            &self.run,
            self.after.saturating_sub(1),
            |stored: StoredEvent<Value>| {
                let is_new = stored.seq > self.after;
                page.may_have_more |= is_new || stored.event["type"] != "ended";
                page.events.extend(is_new.then_some(stored));
                page.events.len() < PAGE_SIZE
            },
        )?;
        Ok(page)
    }
}

fn parse_last_event_id(headers: &HeaderMap) -> Result<Option<u32>, Problem> {
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    let seq = id.to_str().ok().and_then(|id| id.parse().ok());
    seq.map(Some).ok_or_else(|| {
        Problem::invalid(format!("Last-Event-ID must be an integer event id, not {id:?}"))
    })
}

fn to_sse_event(stored: StoredEvent<Value>) -> Result<sse::Event, Infallible> {
    let event = sse::Event::default().id(stored.seq.to_string());
    Ok(event.event(json::to_text(&stored.event["type"])).data(json::to_value(&stored).to_string()))
}
