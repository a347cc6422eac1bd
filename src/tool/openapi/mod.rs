//! Imports OpenAPI 2.0, 3.0 and 3.1 documents, with one tool per operation.

mod arguments;
mod names;
mod node;
mod operation;
mod responses;

pub(super) use operation::parse_operations;
