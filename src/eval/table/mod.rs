//! Compiles a table's column templates and validates the names that they reference.

mod columns;
mod json_template;

pub use columns::check_table;
pub(super) use columns::{ColumnOperation, CompiledColumn, CompiledColumns};
