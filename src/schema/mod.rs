//! JSON Schema validation, sampling, and lowering to a provider's dialect.
//!
//! A [`Schema`] retains its source JSON. Only `normalize`, `references` and `legacy` handle drafts
//! and dialects. All other modules read the normalized form.

mod compiled;
mod definitions;
mod describe;
mod direction;
mod error;
mod failures;
mod field;
mod json_type;
mod keywords;
mod legacy;
mod lower;
mod nest;
mod normalize;
mod pattern;
mod references;
mod sample;
mod shape;
mod stack;
mod truncate;
mod violations;

pub use compiled::{Schema, SchemaError};
pub(crate) use error::LocatedError;
pub use field::FormField;
pub use json_type::JsonType;
pub(crate) use keywords::build_closed_object;
pub use lower::{LoweredSchema, PatternPolicy, SchemaDialect};
pub(crate) use normalize::{NormalizeOptions, SchemaNormalizer};
pub(crate) use references::parse_local_pointer;
pub use shape::Shape;
pub use violations::SchemaViolation;
