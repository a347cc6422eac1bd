//! The table file format: input rows, and the columns evaluated for each row.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NameOr, OneOrMany, forms::deserialize_or_default};
use crate::{
    file::{Document, FileError, get_file_stem},
    json::{Object, is_default},
};

/// A batch evaluation that computes `columns` for each of `rows`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    /// The table's name. Defaults to the file stem.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// CSV, XLSX, JSON Lines or YAML files, relative to this file, or inline rows.
    #[serde(skip_serializing_if = "is_default")]
    pub rows: OneOrMany<NameOr<Object>>,
    /// The worksheet to read from an XLSX file. Defaults to the first worksheet.
    #[serde(skip_serializing_if = "is_default")]
    pub sheet: Option<String>,
    /// The encoding of a CSV file that is not UTF-8, such as windows-1252.
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Option<String>,
    /// The field that identifies a row. Defaults to `id`, or else the row number.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// Compiles the scenario's `external_systems`, once for all the rows that share it.
    #[serde(skip_serializing_if = "is_default")]
    pub compile: bool,
    /// A scenario, in which any string can reference `row` and earlier columns.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub scenario: Object,
    /// The columns, evaluated in order.
    pub columns: Vec<TableColumn>,
}

/// A table column: a `name`, and exactly one of `agent`, `call`, `extract`, `check` and `judge`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableColumn {
    pub name: String,
    /// Runs the scenario with this agent and a separate record store.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Value>,
    /// Overrides the agent's model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// One mocked call, as `{tool, arguments}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<Object>,
    /// Keys that replace those of the table's scenario, for an `agent` or a `call`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub scenario: Object,
    /// If true, calls that would run live return a generated result instead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_live: bool,
    /// An expression that computes the cell's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub extract: Option<String>,
    /// An expression that must be true.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Option<String>,
    /// A sentence that the judge grades against an earlier column's run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judge: Option<String>,
    /// The column that `judge` grades. Defaults to the nearest preceding `agent` or `call` column.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: Option<String>,
}

/// A table and its source document, for error locations.
#[derive(Debug, Clone)]
pub struct TableFile {
    pub table: Table,
    pub document: Document,
}

impl TableFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let document = Document::read(path)?;
        let mut table: Table = document.parse()?;
        table.name.get_or_insert_with(|| get_file_stem(path));
        Ok(Self { table, document })
    }

    /// Whether `path` is a table definition, and not a scenario or a row file.
    pub fn is_table_file(path: &Path) -> bool {
        let is_yaml_or_json =
            path.extension().is_some_and(|extension| !extension.eq_ignore_ascii_case("jsonl"));
        let Some(document) = is_yaml_or_json.then(|| Document::read(path).ok()).flatten() else {
            return false;
        };
        match document.parse::<Value>() {
            Ok(value) => value.get("columns").or(value.get("rows")).is_some(),
            // A file that fails to parse is still a table if it has a `columns` key.
            Err(_) => {
                let starts_columns =
                    |line: &str| line.starts_with("columns:") || line.contains("\"columns\":");
                document.text.lines().any(starts_columns)
            }
        }
    }

    /// Returns the paths of the files listed in `rows`.
    pub fn list_row_files(&self) -> impl Iterator<Item = PathBuf> {
        self.table.rows.iter().filter_map(|rows| {
            if let NameOr::Name(path) = rows { Some(self.resolve_path(path)) } else { None }
        })
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.document.path.parent().unwrap_or(Path::new("")).join(path)
    }
}
