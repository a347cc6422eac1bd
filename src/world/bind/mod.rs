//! Infers tool bindings from tool names and schemas.

mod kind_index;
mod naming;
mod propose;
mod result_locators;
mod set;

pub use set::ToolBindings;
