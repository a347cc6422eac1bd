//! Generic create, read, save and delete handlers for every kind of definition.

use std::marker::PhantomData;

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    json::Object,
    project::{
        Project, ValidationError,
        edit::{DefinitionEditor, DefinitionKind, EditError, StoredDefinition},
    },
    server::{App, Body, Caller, Path, Problem, Query},
};

/// A type of definition that is stored in project files.
pub trait ProjectDefinition: JsonSchema + DeserializeOwned + Send + 'static {
    const KIND: DefinitionKind;

    /// Applies `change`. An implementation overrides this to add steps, such as updating
    /// references.
    fn apply_change(change: DefinitionChange<'_, impl FnOnce() -> ChangeResult>) -> ChangeResult {
        (change.apply)()
    }
}

/// The definition after a change, or `None` if it was deleted.
pub type ChangeResult = Result<Option<StoredDefinition>, Problem>;

/// A pending change to the definition `name`.
pub struct DefinitionChange<'a, F> {
    pub app: &'a App,
    pub caller: &'a Caller,
    pub editor: &'a DefinitionEditor,
    pub name: &'a str,
    pub apply: F,
}

/// Updates the references to a name, given its replacement, or `None` if it was deleted.
type UpdateReferences =
    fn(&DefinitionEditor, &Project, &str, Option<&str>) -> Result<(), EditError>;

impl<F: FnOnce() -> ChangeResult> DefinitionChange<'_, F> {
    /// Applies the change and updates the references to each removed name, in one transaction.
    pub fn apply_with_references(
        self,
        kind: DefinitionKind,
        update: UpdateReferences,
    ) -> ChangeResult {
        let Self { app, editor, name, apply, .. } = self;
        let (project, old_names) = (app.engine().project(), editor.list_names(kind)?);
        editor.run_transaction(|| {
            let saved = apply()?;
            let new_names = editor.list_names(kind)?;
            let saved_name = saved.as_ref().map(|saved| saved.name.as_str());
            if old_names.contains(name) && saved_name != Some(name) {
                // If the save adds several names, the replacement for `name` is ambiguous.
                let is_rename = new_names.difference(&old_names).count() == 1;
                update(editor, &project, name, saved_name.filter(|_| is_rename))?;
            }
            for removed_name in old_names.difference(&new_names).filter(|old| *old != name) {
                update(editor, &project, removed_name, None)?;
            }
            Ok(saved)
        })
    }
}

/// A new definition, as `value` or as `text`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound = "")]
#[schemars(rename = "New{T}", bound = "T: JsonSchema")]
pub struct CreateRequest<T> {
    /// The name of the new definition. Default: the `name` in `value`.
    name: Option<String>,
    #[schemars(with = "Option<DefinitionSchema<T>>")]
    value: Option<Object>,
    /// The file's content as YAML or JSON. Comments are preserved.
    text: Option<String>,
    #[serde(skip)]
    kind: PhantomData<T>,
}

/// A changed definition, as `value` or as `text`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound = "")]
#[schemars(rename = "Changed{T}", bound = "T: JsonSchema")]
pub struct SaveRequest<T> {
    /// The version that was read. The save is rejected if the definition has changed since.
    version: String,
    /// The new definition. The file's comments and layout are preserved.
    #[schemars(with = "Option<DefinitionSchema<T>>")]
    value: Option<Object>,
    /// The new content of the entire file.
    text: Option<String>,
    #[serde(skip)]
    kind: PhantomData<T>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VersionPrecondition {
    /// The version that was read. The request is rejected if the definition has changed since.
    pub version: Option<String>,
}

/// The schema of a `T` or of any shorthand form that its file accepts.
struct DefinitionSchema<T>(PhantomData<T>);

enum DefinitionContent {
    Value(Value),
    Text(String),
}

pub async fn get_definition<T: ProjectDefinition>(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<StoredDefinition>, Problem> {
    app.read_definition(T::KIND, &name).await.map(Json)
}

pub async fn create_definition<T: ProjectDefinition>(
    State(app): State<App>,
    caller: Caller,
    Body(new): Body<CreateRequest<T>>,
) -> Result<(StatusCode, Json<StoredDefinition>), Problem> {
    let get_value_name = || Some(new.value.as_ref()?.get("name")?.as_str()?.to_owned());
    let name = new.name.clone().or_else(get_value_name);
    let name = name.ok_or_else(|| {
        ValidationError::new("/name", format!("the {} requires a `name`", T::KIND.kind_name))
    })?;
    let content = DefinitionContent::from_value_or_text(new.value, new.text)?;
    let stored = run_save::<T>(&app, &caller, name, move |editor, name| match content {
        DefinitionContent::Text(text) => {
            Ok(editor.create_definition_from_text(T::KIND, name, &text)?)
        }
        DefinitionContent::Value(value) => editor
            .create_definition(T::KIND, name, value.clone())
            .map_err(|e| add_error_pointer::<T>(e, value)),
    });
    Ok((StatusCode::CREATED, stored.await?))
}

pub async fn save_definition<T: ProjectDefinition>(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(SaveRequest { version, value, text, .. }): Body<SaveRequest<T>>,
) -> Result<Json<StoredDefinition>, Problem> {
    let content = DefinitionContent::from_value_or_text(value, text)?;
    let stored = run_save::<T>(&app, &caller, name, move |editor, name| match content {
        DefinitionContent::Text(text) => {
            Ok(editor.update_definition_text(T::KIND, name, text, Some(&version))?)
        }
        DefinitionContent::Value(value) => editor
            .update_definition(T::KIND, name, value.clone(), Some(&version))
            .map_err(|error| add_error_pointer::<T>(error, value)),
    });
    stored.await
}

pub async fn delete_definition<T: ProjectDefinition>(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(VersionPrecondition { version }): Query<VersionPrecondition>,
) -> Result<StatusCode, Problem> {
    let deleted = run_change::<T>(&app, &caller, name, move |editor, name| {
        editor.delete_definition(T::KIND, name, version.as_deref())?;
        Ok(None)
    });
    deleted.await.map(|_| StatusCode::NO_CONTENT)
}

/// Saves the definition `name` through [`ProjectDefinition::apply_change`].
pub async fn run_save<T: ProjectDefinition>(
    app: &App,
    caller: &Caller,
    name: String,
    apply: impl FnOnce(&DefinitionEditor, &str) -> Result<StoredDefinition, Problem> + Send + 'static,
) -> Result<Json<StoredDefinition>, Problem> {
    let not_found = Problem::not_found(T::KIND.kind_name, &name);
    let saved = run_change::<T>(app, caller, name, |editor, name| apply(editor, name).map(Some));
    saved.await?.map(Json).ok_or(not_found)
}

async fn run_change<T: ProjectDefinition>(
    app: &App,
    caller: &Caller,
    name: String,
    apply: impl FnOnce(&DefinitionEditor, &str) -> ChangeResult + Send + 'static,
) -> ChangeResult {
    let (task_app, task_caller) = (app.clone(), caller.clone());
    let changed = app.edit_definitions(caller, move |editor| {
        let apply = || apply(editor, &name);
        T::apply_change(DefinitionChange {
            app: &task_app,
            caller: &task_caller,
            editor,
            name: &name,
            apply,
        })
    });
    changed.await
}

/// Converts `error` to a problem with a JSON Pointer into `value`, for a form to display.
fn add_error_pointer<T: ProjectDefinition>(error: EditError, value: Value) -> Problem {
    // A tool has several file formats, and `T` deserialises only one of them.
    if !matches!(error, EditError::File(_))
        || T::KIND.relative_path == DefinitionKind::TOOL.relative_path
    {
        return error.into();
    }
    let parse_error = serde_path_to_error::deserialize::<_, T>(value).err();
    let pointer =
        parse_error.map(|parse_error| crate::json::join_error_path("/value", parse_error.path()));
    Problem { pointer, ..error.into() }
}

impl DefinitionContent {
    fn from_value_or_text(value: Option<Object>, text: Option<String>) -> Result<Self, Problem> {
        match (value, text) {
            (Some(value), None) => Ok(Self::Value(value.into())),
            (None, Some(text)) => Ok(Self::Text(text)),
            _ => Err(Problem::invalid(
                "the request body requires either `value` or `text`, and not both",
            )),
        }
    }
}

impl<T: JsonSchema> JsonSchema for DefinitionSchema<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Written{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "object"}]})
    }
}
