//! Reads a table's rows from CSV, XLSX, JSON Lines or YAML.

mod cases;
mod decimal_marks;
mod read;
mod row_classifier;
mod workbook;

pub use read::{RowIterator, RowSource};
