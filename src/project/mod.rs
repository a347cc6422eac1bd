//! The project's file formats: config, scenarios, mock sets and the policy.

mod agent;
mod command_line;
mod condition;
mod config;
mod definitions;
pub mod edit;
mod expectation;
mod file_lookup;
mod forms;
mod handlers;
mod live;
mod loader;
mod mcp_clients;
mod message;
mod mock_set;
mod policy;
mod profile_backup;
mod response;
mod scenario;
mod schemas;
mod stop_rule;
mod table;
mod validation_error;
mod walk;

pub use agent::{Agent, Agents};
pub use command_line::CommandLine;
pub use condition::{ConditionMismatch, Conditions, Predicates, contains_fragment};
pub use config::{ModelNames, ProjectConfig};
pub use definitions::ProjectDefinitions;
pub use expectation::{Expectation, ExpectationCheck, SimulatedUser};
pub use file_lookup::AmbiguousReference;
pub(crate) use forms::deserialize_nullable;
pub use forms::{NameOr, OneOrMany};
pub use handlers::parse_script;
pub use live::{LiveTarget, LiveTargetSpec, LiveTargets};
pub use loader::{CONFIG_FILE, POLICY_FILE, Project, STATE_DIRECTORY, ScenarioFile};
pub use mcp_clients::{ClientServer, parse_client_servers};
pub use message::{ChatCall, ChatFunction, ChatMessage, ChatRole};
pub use mock_set::{Case, FallbackResponse, Fault, MockSet, NearMiss, ToolMocks};
pub use policy::{Action, FRAMEWORK_SOURCE, Policy};
pub use response::{Response, ResponseBody, ResponsePreset, ResponseSpec};
pub use scenario::{Records, Scenario, Step, ToolCall};
pub use schemas::build_file_schemas;
pub use stop_rule::{StopRule, StopRules, matches_tool_pattern};
pub use table::{Table, TableColumn, TableFile};
pub use validation_error::ValidationError;
pub use walk::{
    FileFingerprint, list_definition_files, list_optional_directory, read_fingerprints,
};
