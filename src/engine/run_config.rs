//! Resolves a scenario's name references, and validates the scenario.

use std::sync::Arc;

use serde_json::Value;

use super::{Snapshot, ToolRegistry};
use crate::{
    json,
    project::{Agent, ChatMessage, Expectation, MockSet, NameOr, Scenario, ValidationError},
    tool,
};

const MAX_SCENARIO_DEPTH: usize = 100;

/// The configuration of a run: scenario, definitions, tools and mock sets.
#[derive(Debug, Clone)]
pub struct RunConfig {
    pub scenario: Scenario,
    pub snapshot: Arc<Snapshot>,
    pub tool_registry: Arc<ToolRegistry>,
    pub sets: Vec<AttachedMockSet>,
    /// The mock sets of each step, by step index.
    pub step_sets: Vec<Vec<AttachedMockSet>>,
}

/// A mock set that is attached to a scenario or a step.
#[derive(Debug, Clone)]
pub struct AttachedMockSet {
    /// The key for call counts: a library set's name, or an inline set's JSON Pointer.
    pub id: String,
    pub set: Arc<MockSet>,
}

impl AttachedMockSet {
    pub fn name(&self) -> &str {
        if self.set.name.is_empty() { &self.id } else { &self.set.name }
    }
}

impl RunConfig {
    pub fn new(scenario: Scenario, snapshot: Arc<Snapshot>) -> Result<Self, ValidationError> {
        let mut tool_registry = snapshot.tool_registry.clone();
        if !scenario.tools.is_empty() {
            let inline = tool::import_tools(&Value::Array(scenario.tools.clone()));
            let inline = inline.map_err(|error| {
                ValidationError::new(error.pointer, error.message).with_pointer_prefix("/tools")
            })?;
            tool_registry = Arc::new(
                tool_registry
                    .with_tools(inline.into_iter().map(Arc::new), &snapshot.definitions.profiles),
            );
        }
        let sets = resolve_mock_sets(&scenario.mocks, "/mocks", &snapshot)?;
        let steps = scenario.steps.iter().enumerate();
        let step_sets = steps
            .map(|(i, step)| {
                resolve_mock_sets(&step.mocks, &format!("/steps/{i}/mocks"), &snapshot)
            })
            .collect::<Result<_, _>>()?;
        Ok(Self { scenario, snapshot, tool_registry, sets, step_sets })
    }

    /// Runs the checks that apply only to a new run. If `more_tools` is true, undefined tool names
    /// are allowed, since the agent will supply their definitions.
    pub fn validate_scenario(&self, more_tools: bool) -> Result<(), ValidationError> {
        if json::is_deeper_than(&json::to_value(&self.scenario), MAX_SCENARIO_DEPTH) {
            return Err(ValidationError::new(
                "",
                format!("the scenario exceeds the maximum nesting depth of {MAX_SCENARIO_DEPTH}"),
            ));
        }
        self.validate_handlers()?;
        let allows_unknown_tools = more_tools || self.tool_registry.tools.is_empty();
        self.validate_conversation()?;
        self.scenario
            .stop_on
            .validate()
            .map_err(|validation_error| validation_error.with_pointer_prefix("/stop_on"))?;
        self.validate_expected_arguments()?;
        let step_calls = self.scenario.steps.iter().enumerate().filter_map(|(i, step)| {
            Some((format!("/steps/{i}/call/tool"), &step.call.as_ref()?.tool))
        });
        let mut named =
            step_calls.chain(self.list_tool_references().filter(|_| !allows_unknown_tools));
        match named.find(|(_, name)| self.tool_registry.get(name).is_none()) {
            Some((pointer, name)) => Err(ValidationError::from_unknown_name(
                pointer,
                "tool",
                name,
                self.tool_registry.list_names(),
            )),
            None => Ok(()),
        }
    }

    /// Whether `tool` is executed by the client of the OpenAI-compatible endpoint.
    pub fn is_client_tool(&self, tool: &str) -> bool {
        let route = |tool: &Arc<_>| {
            super::Route::for_tool(self, tool, self.tool_registry.proposed_bindings())
        };
        self.tool_registry
            .get(tool)
            .is_some_and(|t| route(t).action == crate::project::Action::Client)
    }

    /// Returns the run's agent, with its version applied.
    pub fn get_agent(&self) -> Result<Arc<Agent>, ValidationError> {
        Agent::resolve_choice(self.scenario.agent.as_ref(), &self.snapshot.definitions.agents)
            .map_err(|validation_error| validation_error.with_pointer_prefix("/agent"))
    }

    fn validate_conversation(&self) -> Result<(), ValidationError> {
        let Scenario { agent, messages, steps, .. } = &self.scenario;
        ChatMessage::validate_messages(messages)
            .map_err(|validation_error| validation_error.with_pointer_prefix("/messages"))?;
        let is_blank = |text: &String| text.trim().is_empty();
        if let Some(i) = steps.iter().position(|step| step.user.as_ref().is_some_and(is_blank)) {
            return Err(ValidationError::new(
                format!("/steps/{i}/user"),
                "`user` must not be empty",
            ));
        }
        if let Some(NameOr::Inline(agent)) = agent {
            agent
                .validate()
                .map_err(|validation_error| validation_error.with_pointer_prefix("/agent"))?;
        }
        if agent.is_none()
            && self.scenario.simulated_user.is_none()
            && steps.iter().all(|step| step.user.is_none())
        {
            return Ok(());
        }
        self.get_agent()?
            .list_tool_names()
            .find(|name| self.tool_registry.get(name).is_none())
            .map_or(Ok(()), |name| {
                Err(ValidationError::from_unknown_name(
                    "/agent",
                    "tool",
                    name,
                    self.tool_registry.list_names(),
                ))
            })
    }

    /// Rejects a `when` condition on an undefined argument, since `not_called` would always pass.
    fn validate_expected_arguments(&self) -> Result<(), ValidationError> {
        for (location, expectation) in self.list_expectations() {
            let Expectation::Checked(check) = expectation else { continue };
            let tool =
                expectation.list_tool_names().next().and_then(|name| self.tool_registry.get(name));
            let Some(parameter_shape) =
                tool.map(|tool| tool.parameters.shape()).filter(|shape| !shape.open)
            else {
                continue;
            };
            let exists = |path: &str| {
                parameter_shape
                    .fields
                    .keys()
                    .any(|name| name == path || path.split('.').next() == Some(name))
            };
            if let Some((path, _)) = check.when.iter().find(|(path, _)| !exists(path)) {
                return Err(ValidationError::from_unknown_name(
                    format!("{location}/when"),
                    "argument",
                    path,
                    parameter_shape.fields.keys(),
                ));
            }
        }
        Ok(())
    }

    /// Returns each expectation with its JSON Pointer.
    fn list_expectations(&self) -> impl Iterator<Item = (String, &Expectation)> {
        let step_lists = self
            .scenario
            .steps
            .iter()
            .enumerate()
            .map(|(i, step)| (format!("/steps/{i}"), &step.expect));
        let lists = step_lists.chain([(String::new(), &self.scenario.expect)]);
        lists.flat_map(|(location, all)| {
            all.iter()
                .enumerate()
                .map(move |(i, expectation)| (format!("{location}/expect/{i}"), expectation))
        })
    }

    /// Returns each tool name in the scenario's rules, inline sets and expectations, with its JSON
    /// Pointer.
    fn list_tool_references(&self) -> impl Iterator<Item = (String, &String)> {
        let Scenario { stop_on, allow_live, steps, .. } = &self.scenario;
        let stops = stop_on
            .0
            .iter()
            .filter(|rule| !rule.is_pattern())
            .map(|rule| ("/stop_on".to_owned(), &rule.tool));
        let live =
            allow_live.iter().enumerate().map(|(i, name)| (format!("/allow_live/{i}"), name));
        let allowed = steps.iter().enumerate().flat_map(|(i, step)| {
            step.allow_tools
                .iter()
                .flatten()
                .map(move |name| (format!("/steps/{i}/allow_tools"), name))
        });
        let inline = self
            .sets
            .iter()
            .chain(self.step_sets.iter().flatten())
            .filter(|attached| attached.id.starts_with('/'));
        let mocked = inline.flat_map(|attached| {
            attached
                .set
                .tools
                .keys()
                .map(|name| (json::join_pointer(&format!("{}/tools", attached.id), name), name))
        });
        let expected = self.list_expectations().flat_map(|(location, expectation)| {
            expectation.list_tool_names().map(move |name| (location.clone(), name))
        });
        stops.chain(live).chain(allowed).chain(mocked).chain(expected)
    }
}

fn resolve_mock_sets(
    sets: &[NameOr<Arc<MockSet>>],
    pointer: &str,
    snapshot: &Snapshot,
) -> Result<Vec<AttachedMockSet>, ValidationError> {
    let library = &snapshot.definitions.mock_sets;
    let resolve_set = |(index, set): (usize, &NameOr<Arc<MockSet>>)| {
        let location = format!("{pointer}/{index}");
        match set {
            NameOr::Inline(set) => set
                .validate()
                .map_err(|validation_error| validation_error.with_pointer_prefix(&location))
                .map(|()| AttachedMockSet { id: location, set: set.clone() }),
            NameOr::Name(name) => match library.get(name) {
                Some(set) => Ok(AttachedMockSet { id: name.clone(), set: set.clone() }),
                None => Err(ValidationError::from_unknown_name(
                    location,
                    "mock set",
                    name,
                    library.keys(),
                )),
            },
        }
    };
    sets.iter().enumerate().map(resolve_set).collect()
}
