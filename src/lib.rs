//! Test an AI agent without its real systems.
//!
//! An [`Engine`] answers tool calls for a [`Project`], which is a directory of plain files. Each
//! [`Run`] of a [`Scenario`] has its own record store and produces one [`Trace`].
//!
//! # Answering calls
//!
//! The model `none` samples values from the schema, so this needs no API key. With any model, an
//! answer matches its schema, and a value stays the same once it has been returned.
//!
//! ```
//! use mockwright::{Call, Engine, Outcome, Project, Scenario, Source};
//! use serde_json::json;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! let engine = Engine::builder(Project::load(directory.path())?).model("none").open()?;
//! let get_order = json!({
//!     "name": "get_order",
//!     "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}},
//!     "response_schema": {
//!         "type": "object",
//!         "properties": {"order_id": {"type": "string"}, "total": {"type": "number"}},
//!         "required": ["order_id", "total"],
//!     },
//! });
//! let run = engine.start(Scenario { tools: vec![get_order], ..Scenario::default() }).await?;
//!
//! let first = run.call(Call::new("get_order", json!({"order_id": "A100"}))).await?;
//! assert_eq!((first.outcome, &first.result["order_id"]), (Outcome::Mocked, &json!("A100")));
//!
//! let again = run.call(Call::new("get_order", json!({"order_id": "A100"}))).await?;
//! assert_eq!((again.source, again.result), (Source::World, first.result));
//! assert_eq!(run.trace().await?.calls.len(), 2);
//! # Ok(())
//! # }
//! ```
//!
//! With a capable model, such as `openai/gpt-6-luna`, [`Scenario::external_systems`] controls the
//! values and the failures in natural language.
//!
//! # Playing and grading a scenario
//!
//! A scenario has the same structure in Rust, JSON and YAML. [`eval::play`] executes a run's
//! steps, calling the project's agent for each step that has `user`, and grades the run.
//!
//! ```
//! use mockwright::{Engine, Project, Verdict, eval, file::Document};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! # let engine = Engine::builder(Project::load(directory.path())?).model("none").open()?;
//! let yaml = "
//! tools: [{name: refund_order}]
//! mocks:
//!   - tools:
//!       refund_order:
//!         cases: [{respond: [{json: {refunded: true}}, {status: 409, error: Already refunded}]}]
//! steps:
//!   - call: {tool: refund_order}
//!   - call: {tool: refund_order}
//!     expect: [{check: 'calls[0].status == 409'}]
//! ";
//! let run = engine.start(Document::new("refund.yaml", yaml).parse()?).await?;
//!
//! assert_eq!(eval::play(&run).await?, Verdict::Passed);
//! # Ok(())
//! # }
//! ```
//!
//! # Where to go next
//!
//! | To | See |
//! |---|---|
//! | Talk to an agent turn by turn | [`agent::reply`] |
//! | Answer a stopped call | [`Engine::answer_stop`] |
//! | Run a table | [`eval::Job`] |
//! | Bring a model of your own | [`model::Model`], [`engine::EngineBuilder::own_model`] |
//! | Serve the API from your own program | [`server::router`] |

pub mod agent;
pub mod authoring;
pub mod check;
pub mod cli;
pub mod clock;
pub mod engine;
pub mod eval;
pub mod exam;
pub mod export;
pub mod file;
pub mod generate;
mod http;
mod in_flight;
pub mod json;
pub mod model;
mod pipe;
pub mod profile;
pub mod project;
pub mod prompts;
mod runtime;
pub mod schema;
pub mod server;
mod stack;
pub mod store;
pub mod template;
mod text;
pub mod tool;
pub mod world;

pub use engine::{Answer, Call, Engine, EngineError, Outcome, Run, Source, Trace, Verdict};
pub use project::{Project, Scenario};
