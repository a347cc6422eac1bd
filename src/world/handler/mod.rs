//! Runs handlers in QuickJS: JavaScript functions that implement tools over a run's records.
//!
//! A [`Script`] is compiled once. Each call gets a new interpreter, so no JavaScript state
//! persists, and its writes are buffered until it returns.

mod convert;
mod counter;
mod helpers;
mod host;
mod overlay;
mod sandbox;
mod script;

pub use counter::ArgumentCounter;
pub use helpers::offset_time;
pub use host::{EarlyExit, HandlerInvocation};
pub use script::{Handler, Script, ScriptError, to_function_name};

/// The handler API as TypeScript declarations, for editors and the compile prompt.
pub const TYPE_DECLARATIONS: &str = include_str!("handlers.d.ts");
