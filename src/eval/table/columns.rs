//! Compiles each column's operation, and finds the earlier columns that it reads.

use std::{collections::HashSet, sync::LazyLock};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::json_template::JsonTemplate;
use crate::{
    engine::Snapshot,
    file::FileError,
    json::{self, Object},
    project::{Agent, NameOr, Scenario, Table, TableColumn, TableFile, ToolCall, ValidationError},
    schema::Schema,
    template::{TemplateScope, ValueTemplate},
};

static SCENARIO_SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::from_type::<Scenario>);
/// Scenario keys that can enable live calls, and so must not be set from uploaded rows.
const RESTRICTED_KEYS: &[&str] = &["allow_live", "no_live", "agent", "tools"];

/// A table's columns by name, from left to right.
#[derive(Debug, Default)]
pub struct CompiledColumns(pub IndexMap<String, CompiledColumn>);

#[derive(Debug)]
pub struct CompiledColumn {
    pub operation: ColumnOperation,
    /// The names of the earlier columns that `operation` references.
    pub reads: Vec<String>,
    /// The row fields that the column's templates reference.
    fields: Vec<String>,
}

#[derive(Debug)]
pub enum ColumnOperation {
    Play(Box<RunTemplate>),
    Extract(ValueTemplate),
    Check(ValueTemplate),
    Judge { sentence: ValueTemplate, of: String },
}

/// A column that starts a run: the scenario with an agent, or a single call.
#[derive(Debug)]
pub struct RunTemplate {
    scenario: JsonTemplate,
    pub call: Option<JsonTemplate>,
    model: Option<String>,
    takes_settings: bool,
}

/// Returns the first validation error in a table that is detectable without reading its rows.
pub fn check_table(file: &TableFile) -> Result<(), FileError> {
    CompiledColumns::new(&file.table).map_err(|error| error.into_file_error(&file.document))?;
    let missing = file.list_row_files().find(|path| !path.is_file());
    missing.map_or(Ok(()), |path| {
        Err(file
            .document
            .build_error_at("/rows", format!("the `rows` file {} does not exist", path.display())))
    })
}

impl CompiledColumns {
    pub fn new(table: &Table) -> Result<Self, ValidationError> {
        if table.columns.is_empty() {
            return Err(ValidationError::new(
                "",
                "a table requires at least one entry in `columns`",
            ));
        }
        JsonTemplate::new(&table.scenario.clone().into(), "")
            .map_err(|error| error.with_pointer_prefix("/scenario"))?;
        let mut columns = Self::default();
        for (index, column) in table.columns.iter().enumerate() {
            let compiled = columns
                .compile_column(table, column)
                .map_err(|error| error.with_pointer_prefix(&format!("/columns/{index}")))?;
            columns.0.insert(column.name.clone(), compiled);
        }
        Ok(columns)
    }

    /// Returns an error if a template references a field that is not in `known_fields`.
    pub fn check_fields(&self, known_fields: &IndexSet<String>) -> Result<(), ValidationError> {
        let mut named = self
            .0
            .values()
            .enumerate()
            .flat_map(|(index, column)| column.fields.iter().map(move |field| (index, field)));
        let Some((index, field)) = named.find(|(_, field)| !known_fields.contains(*field)) else {
            return Ok(());
        };
        let error = ValidationError::from_unknown_name(
            format!("/columns/{index}"),
            "field in the rows",
            field,
            known_fields,
        );
        let describe_fields = || {
            format!(
                "the available fields are {}",
                known_fields.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            )
        };
        Err(ValidationError { fix: error.fix.or_else(|| Some(describe_fields())), ..error })
    }

    /// Whether a template references the row field `name`, ignoring case.
    pub fn reads_field(&self, name: &str) -> bool {
        self.0
            .values()
            .flat_map(|column| &column.fields)
            .any(|field| field.eq_ignore_ascii_case(name))
    }

    pub fn has_settings_from_rows(&self) -> bool {
        self.0
            .values()
            .any(|column| matches!(&column.operation, ColumnOperation::Play(play) if play.takes_settings))
    }

    fn compile_column(
        &self,
        table: &Table,
        column: &TableColumn,
    ) -> Result<CompiledColumn, ValidationError> {
        if column.name == "row" || column.name.is_empty() || self.0.contains_key(&column.name) {
            return Err(ValidationError::new(
                "/name",
                format!(
                    "column `name` must be unique, non-empty and not `row`, but is `{}`",
                    column.name
                ),
            ));
        }
        let operation = self.compile_operation(table, column)?;
        let names: HashSet<String> = match &operation {
            ColumnOperation::Play(play) => play
                .call
                .iter()
                .chain([&play.scenario])
                .flat_map(JsonTemplate::list_variables)
                .collect(),
            ColumnOperation::Extract(template) | ColumnOperation::Check(template) => {
                template.list_variables()
            }
            ColumnOperation::Judge { sentence, of } => {
                sentence.list_variables().into_iter().chain([of.clone()]).collect()
            }
        };
        let (mut reads, mut fields) = (Vec::new(), Vec::new());
        for name in names.iter().collect::<std::collections::BTreeSet<_>>() {
            match name.split('.').collect::<Vec<_>>()[..] {
                ["row", field, ..] => fields.push(field.to_owned()),
                _ if self.0.contains_key(name) => reads.push(name.clone()),
                [first, ..] if self.0.contains_key(first) => reads.push(first.to_owned()),
                ["row" | "range" | "dict" | "namespace"] | [] => {}
                [first, ..] => {
                    return Err(ValidationError::from_unknown_name(
                        "",
                        "earlier column",
                        first,
                        self.0.keys(),
                    ));
                }
            }
        }
        Ok(CompiledColumn { operation, reads, fields })
    }

    fn compile_operation(
        &self,
        table: &Table,
        column: &TableColumn,
    ) -> Result<ColumnOperation, ValidationError> {
        let TableColumn { agent, call, extract, check, judge, .. } = column;
        let expression = |key: &str, source| {
            ValueTemplate::from_expression(source)
                .map_err(|error| ValidationError::new(format!("/{key}"), error))
        };
        match (agent.is_some() || call.is_some(), extract, check, judge) {
            (true, None, None, None) if agent.is_none() || call.is_none() => {
                Ok(ColumnOperation::Play(RunTemplate::new(table, column)?.into()))
            }
            (false, Some(source), None, None) => {
                expression("extract", source).map(ColumnOperation::Extract)
            }
            (false, None, Some(source), None) => ValueTemplate::from_condition(source)
                .map(ColumnOperation::Check)
                .map_err(|error| ValidationError::new("/check", error)),
            (false, None, None, Some(sentence)) => {
                let mut runs = self
                    .0
                    .iter()
                    .filter(|(_, earlier)| matches!(earlier.operation, ColumnOperation::Play(_)))
                    .map(|(name, _)| name);
                let of = runs
                    .rfind(|name| column.of.as_ref().is_none_or(|expected| expected == *name))
                    .cloned();
                let of = of.ok_or_else(|| {
                    ValidationError::new(
                        "/of",
                        format!(
                            "`judge` column `{}` requires an earlier `agent` or `call` column",
                            column.name
                        ),
                    )
                })?;
                let sentence = ValueTemplate::new(&sentence.as_str().into())
                    .map_err(|error| ValidationError::new("/judge", error))?;
                Ok(ColumnOperation::Judge { sentence, of })
            }
            _ => Err(ValidationError::new(
                "",
                format!(
                    "column `{}` must set exactly one of `agent`, `call`, `extract`, `check` and `judge`",
                    column.name
                ),
            )),
        }
    }
}

impl RunTemplate {
    fn new(table: &Table, column: &TableColumn) -> Result<Self, ValidationError> {
        let mut scenario: Object =
            table.scenario.clone().into_iter().chain(column.scenario.clone()).collect();
        scenario.entry("name").or_insert_with(|| table.name.clone().into());
        scenario.extend(column.agent.clone().map(|agent| ("agent".to_owned(), agent)));
        scenario.extend(column.no_live.then(|| ("no_live".to_owned(), true.into())));
        if column.call.is_some() {
            scenario
                .retain(|key, _| !["steps", "simulated_user", "expect"].contains(&key.as_str()));
        }
        let known_fields = &SCENARIO_SCHEMA.shape().fields;
        if let Some(key) = scenario.keys().find(|key| !known_fields.contains_key(*key)) {
            return Err(ValidationError::from_unknown_name(
                "/scenario",
                "key of a scenario",
                key,
                known_fields.keys(),
            ));
        }
        let takes_settings = RESTRICTED_KEYS.iter().any(|key| {
            scenario.get(*key).is_some_and(|value| {
                JsonTemplate::new(value, &format!("/{key}"))
                    .is_ok_and(|template| !template.list_variables().is_empty())
            })
        });
        let call =
            column.call.clone().map(|call| JsonTemplate::new(&call.into(), "/call")).transpose()?;
        let scenario = JsonTemplate::new(&scenario.into(), "")
            .map_err(|error| error.with_pointer_prefix("/scenario"))?;
        Ok(Self { scenario, call, model: column.model.clone(), takes_settings })
    }

    /// Renders the scenario for the row in `scope`.
    pub fn render_scenario(
        &self,
        scope: &TemplateScope,
        snapshot: &Snapshot,
    ) -> Result<Scenario, ValidationError> {
        let to_validation_error = |error: &dyn std::fmt::Display| ValidationError::new("", error);
        let mut rendered = self
            .scenario
            .render_value(scope, Some(SCENARIO_SCHEMA.shape()))
            .map_err(|error| to_validation_error(&error))?;
        if let Some(call_template) = &self.call {
            let tool = json::to_text(
                &call_template
                    .render_value(scope, None)
                    .map_err(|error| to_validation_error(&error))?["tool"],
            );
            let mut shape = Schema::from_type::<ToolCall>().shape().clone();
            shape.fields.extend(
                snapshot
                    .tool_registry
                    .get(&tool)
                    .map(|tool| ("arguments".to_owned(), tool.parameters.shape().clone())),
            );
            let call = call_template
                .render_value(scope, Some(&shape))
                .map_err(|error| to_validation_error(&error))?;
            rendered["steps"] = Value::from(vec![serde_json::json!({ "call": call })]);
        }
        let mut scenario: Scenario = serde_path_to_error::deserialize(rendered)
            .map_err(|error| to_validation_error(&error))?;
        if self.model.is_some() {
            let base_agent =
                Agent::resolve_choice(scenario.agent.as_ref(), &snapshot.definitions.agents)?;
            scenario.agent = Some(NameOr::Inline(
                Agent { model: self.model.clone(), ..Agent::default() }
                    .merge_with_base(&base_agent)
                    .into(),
            ));
        }
        Ok(scenario)
    }
}
