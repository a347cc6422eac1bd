//! Lowers a schema to the subset that a provider can enforce, and converts the response back.
//!
//! A schema is parsed to a [`SchemaNode`](ir::SchemaNode), which is serialized in a
//! [`SchemaDialect`]. Unsupported keywords are omitted, so a response must still be validated
//! against the original schema.

mod bound;
mod dialect;
mod ir;
mod lowered;
mod merge;
mod read;
mod restore;
mod write;

pub use bound::PatternPolicy;
pub use dialect::SchemaDialect;
pub use lowered::LoweredSchema;
