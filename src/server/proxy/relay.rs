//! The proxy loop: alternates model requests and gate calls until a turn must be returned to the
//! client.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    error::ProxyError,
    history::{self, RestoredHistory},
    reply, upstream, validation,
};
use crate::{
    agent::{CallBatchOutcome, answer_calls, authorize_tools, wire::WireCodec},
    engine::{
        Call, ConversationMessage, Event, ModelTurn, ProxiedRequest, ProxyMetadata, Run, State,
        TraceParent,
    },
    json,
    model::{Api, Model, ModelError},
};

const MAX_TURNS: usize = 50;

pub struct ProxyLoop<'a> {
    run: &'a Run,
    body: &'a Value,
    wire: WireCodec,
    model: Arc<dyn Model>,
    /// The names of the functions that the client can run.
    offered: Vec<String>,
    items: Vec<Value>,
    exchange: ProxiedRequest,
}

impl<'a> ProxyLoop<'a> {
    /// Resumes the exchange that `request` retries, or starts a new one.
    pub async fn start_exchange(
        run: &'a Run,
        api: Api,
        body: &'a Value,
        request: u64,
        is_first_attempt: bool,
    ) -> Result<Self, ProxyError> {
        let wire = WireCodec::new(api);
        let request_items = parse_request_items(&wire, body)?;
        let (functions, model) = {
            let state = run.lock_open_state().await?;
            let functions = authorize_tools(api, body, &state.run_config)?;
            validation::check_references(body, &state)?;
            (
                functions,
                upstream::resolve_model(
                    run.engine().model_registry(),
                    &state,
                    body["model"].as_str(),
                )?,
            )
        };
        let tools = validation::import_functions(&functions)?;
        validation::check_choice_count(body, &tools)?;
        let offered = tools.iter().map(|tool| tool.name.clone()).collect();
        run.add_tools(tools).await?;
        let mut state = run.lock_open_state().await?;
        let RestoredHistory { items, anchor } =
            history::restore_history(&wire, &state, &request_items, &body["previous_response_id"]);
        let previous = state.conversation.proxied_requests.find_request_by_fingerprint(request);
        let retried =
            previous.filter(|e| e.has_calls() && !(is_first_attempt && e.is_complete(&state)));
        let exchange = retried.cloned().unwrap_or_else(|| {
            append_user_messages(run, &mut state, &request_items);
            ProxiedRequest {
                id: json::derive_seed(&(request, state.seq)),
                request,
                anchor,
                turns: Vec::new(),
            }
        });
        drop(state);
        Ok(Self { run, body, wire, model, offered, items, exchange })
    }

    pub async fn complete_exchange(
        mut self,
        traceparent: Option<TraceParent>,
    ) -> Result<Value, ProxyError> {
        loop {
            // The calls of a truncated reply may have incomplete arguments, so they are not
            // executed.
            if let Some(turn) = self.exchange.turns.last().filter(|turn| turn.cut_off.is_none()) {
                self.answer_turn_calls(turn, traceparent).await?;
            }
            let state = self.run.lock_open_state().await?;
            if self.exchange.is_complete(&state) {
                return Ok(reply::build_reply(self.wire.api, self.body, &self.exchange, &state));
            }
            if self.exchange.turns.len() >= MAX_TURNS {
                return Err(ProxyError::TurnLimit(MAX_TURNS));
            }
            let request = self.build_request(&state);
            drop(state);
            let turn = Arc::new(self.request_turn(request).await?);
            self.run.record_event(Event::AgentSaid(turn.clone())).await?;
            self.exchange.turns.push(turn);
        }
    }

    async fn answer_turn_calls(
        &self,
        turn: &ModelTurn,
        traceparent: Option<TraceParent>,
    ) -> Result<(), ProxyError> {
        let configure_call =
            |call: Call| Call { proxied: self.offered.contains(&call.tool), traceparent, ..call };
        loop {
            match answer_calls(self.run, &turn.calls, configure_call).await? {
                CallBatchOutcome::All(_) => return Ok(()),
                CallBatchOutcome::Unanswered(answer) => {
                    return Err(ProxyError::Unanswered(answer.into()));
                }
                CallBatchOutcome::Waiting(answers) => {
                    for answer in answers {
                        self.run.wait_for_answer(answer.call).await?;
                    }
                }
            }
        }
    }

    fn build_request(&self, state: &State) -> Value {
        let mut body = self.body.clone();
        let hidden_items = ProxiedRequest::collect_items(&self.exchange.turns, &self.wire, state);
        if !hidden_items.is_empty() && self.is_mocked_call_forced(state) {
            body["tool_choice"] = "auto".into();
        }
        let key = self.wire.get_items_key();
        if !hidden_items.is_empty() || self.items.len() > 1 || body[key].is_array() {
            body[key] = self.items.iter().cloned().chain(hidden_items).collect();
        }
        body
    }

    /// Whether `tool_choice` forces a mocked call. The first turn satisfies `tool_choice`, and
    /// resending it would loop forever unless the model can finish by calling a client tool.
    fn is_mocked_call_forced(&self, state: &State) -> bool {
        let choice = &self.body["tool_choice"];
        let is_client_tool = |name: &str| state.run_config.is_client_tool(name);
        match choice["name"].as_str().or(choice["function"]["name"].as_str()) {
            Some(name) => !is_client_tool(name),
            None if json::collect_leaves(choice).iter().any(|(_, value)| *value == "required") => {
                !self.offered.iter().any(|name| is_client_tool(name))
            }
            None => false,
        }
    }

    async fn request_turn(&self, request: Value) -> Result<ModelTurn, ModelError> {
        let ProxiedRequest { id, request: fingerprint, anchor, turns } = &self.exchange;
        let label = format!("request {id:x}, turn {}", turns.len() + 1);
        let (turn, raw) = self.wire.request_turn(&*self.model, request, &label).await?;
        let envelope = reply::build_envelope(self.wire.api, raw, &turn);
        let relay =
            ProxyMetadata { exchange: *id, request: *fingerprint, anchor: *anchor, envelope };
        Ok(ModelTurn { relay: Some(relay), ..turn })
    }
}

fn parse_request_items(wire: &WireCodec, body: &Value) -> Result<Vec<Value>, ProxyError> {
    match (&body[wire.get_items_key()], wire.api) {
        (Value::Array(items), _) => Ok(items.clone()),
        (Value::String(text), Api::Responses) => Ok(vec![json!({"role": "user", "content": text})]),
        (Value::Null, Api::Responses) => Ok(Vec::new()),
        _ => Err(ProxyError::BadRequest(format!("`{}` must be a list", wire.get_items_key()))),
    }
}

/// Logs the new user messages in `request_items`, unless an open turn has already logged them.
fn append_user_messages(run: &Run, state: &mut State, request_items: &[Value]) {
    for text in history::collect_new_user_messages(request_items) {
        let conversation = &state.conversation;
        let is_repeat = matches!(conversation.messages.last(), Some(ConversationMessage::User(last)) if *last == text);
        if conversation.open_turn.is_none() && !is_repeat {
            drop(run.append_event(state, Event::UserSaid { text, brief: None }));
        }
    }
}
