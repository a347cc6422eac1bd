//! A model-backed agent prepared for one turn, with its model, prompt and tools.

use std::sync::Arc;

use serde_json::Value;

use super::{
    authorize_tools,
    prompt::render_prompt,
    wire::{ToolNameMap, WireCodec},
};
use crate::{
    engine::{
        APPROVAL_TOOL, CLOCK_TOOL, ConversationMessage, EngineError, ModelTurn, Run, State,
        ToolRegistry,
    },
    model::{Api, Model, ModelError, ModelRole},
    project::{Agent, ChatMessage, ChatRole, ValidationError, matches_tool_pattern},
    tool::Tool,
};

/// A placeholder tool result, since providers reject a conversation with an unanswered call.
const NO_RESULT: &str = r#"{"error":"The turn ended before this call had a result."}"#;

pub(super) struct ModelAgent {
    pub agent: Arc<Agent>,
    model: Arc<dyn Model>,
    prompt: String,
    tools: Vec<Arc<Tool>>,
    names: ToolNameMap,
}

impl ModelAgent {
    pub fn new(run: &Run, state: &State) -> Result<Self, EngineError> {
        let (agent, engine) = (state.run_config.get_agent()?, run.engine());
        let model = match &agent.model {
            Some(name) => engine.model_registry().get_model(name)?,
            None => engine.model_registry().get_capable_model(ModelRole::Agent)?,
        };
        authorize_tools(
            agent.api.unwrap_or_default(),
            &agent.settings.clone().into(),
            &state.run_config,
        )
        .map_err(|error| ValidationError::new("/agent/settings", error))?;
        // Uses `scenario.variables`, because `state.variables` also contains hidden outputs.
        let variables = &state.run_config.scenario.variables;
        let prompt = render_prompt(
            &agent,
            variables,
            &state.get_scenario_time(engine.clock_and_ids().now()),
        )?;
        let tools = select_tools(&agent, &state.run_config.tool_registry);
        let names = ToolNameMap::new(tools.iter().map(|tool| tool.name.as_str()));
        Ok(Self { agent, model, prompt, tools, names })
    }

    /// Whether the agent has tool `name`. `CLOCK_TOOL` is always available, even if undeclared.
    pub fn has_tool(&self, name: &str) -> bool {
        name == CLOCK_TOOL || self.tools.iter().any(|tool| tool.name == name)
    }

    /// Requests the next turn from the model.
    pub async fn request_turn(&self, run: &Run) -> Result<ModelTurn, ModelError> {
        let api = || self.agent.api.unwrap_or_else(|| self.model.api());
        let initial_api = api();
        match self.request_turn_with_api(initial_api, run).await {
            Err(_) if api() != initial_api => self.request_turn_with_api(api(), run).await,
            result => result,
        }
    }

    async fn request_turn_with_api(&self, api: Api, run: &Run) -> Result<ModelTurn, ModelError> {
        let wire = WireCodec { api, names: self.names.clone() };
        let (items, message_count) = {
            let state = run.lock_state().await;
            (self.build_items(&wire, &state), state.conversation.messages.len())
        };
        let mut body = wire.build_request(&self.prompt, items, &self.tools);
        body.extend(self.agent.settings.clone());
        let label = format!("message {}", message_count + 1);
        Ok(wire.request_turn(&*self.model, body.into(), &label).await?.0)
    }

    fn build_items(&self, wire: &WireCodec, state: &State) -> Vec<Value> {
        let mut items: Vec<_> = state
            .run_config
            .scenario
            .messages
            .iter()
            .flat_map(|message| wire.encode_message(message))
            .collect();
        for entry in &state.conversation.messages {
            match entry {
                ConversationMessage::User(text) => {
                    items.extend(wire.encode_message(&ChatMessage::new(ChatRole::User, text)))
                }
                ConversationMessage::Agent(turn) => {
                    items.extend(self.encode_model_turn(wire, turn));
                    items.extend(turn.calls.iter().map(|call| {
                        wire.build_tool_result(
                            &call.id,
                            state.find_result_text(call).as_deref().unwrap_or(NO_RESULT),
                        )
                    }));
                }
            }
        }
        items
    }

    /// Encodes `turn` as request items. Reuses `turn.items` only for the same model and API, since
    /// reasoning and signatures are not portable.
    fn encode_model_turn(&self, wire: &WireCodec, turn: &ModelTurn) -> Vec<Value> {
        let is_same_model = turn.api == wire.api && turn.model == self.model.name();
        if is_same_model && !turn.items.is_empty() {
            turn.items.clone()
        } else {
            wire.encode_message(&turn.to_message())
        }
    }
}

fn select_tools(agent: &Agent, tool_registry: &ToolRegistry) -> Vec<Arc<Tool>> {
    let is_listed = |tool: &Tool| {
        agent.tools.as_ref().map(|patterns| {
            patterns.iter().any(|pattern| matches_tool_pattern(pattern, &tool.name))
        })
    };
    let mut tools: Vec<_> = tool_registry
        .tools
        .values()
        .filter(|tool| is_listed(tool) != Some(false))
        .cloned()
        .collect();
    let needs_approval = tools.iter().any(|tool| !tool.approvers.is_empty());
    let is_selected = |tool: &&Arc<Tool>| {
        is_listed(tool) == Some(true) || needs_approval && tool.name == APPROVAL_TOOL
    };
    tools.extend(tool_registry.built_in.values().filter(is_selected).cloned());
    tools
}
