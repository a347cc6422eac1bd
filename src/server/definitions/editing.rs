//! Gives request handlers exclusive access to the project's editor.

use axum::http::StatusCode;

use super::save_validator::SaveValidator;
use crate::{
    engine::{Engine, EngineError},
    project::edit::{DefinitionEditor, DefinitionKind, EditError, StoredDefinition},
    server::{App, Caller, Problem, app::run_blocking},
};

impl App {
    /// Runs `work` on the blocking pool while holding the editor lock. `work` completes even if the
    /// client disconnects, and runs that start afterwards use the saved definitions.
    pub async fn edit_definitions<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce(&DefinitionEditor) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let validator = SaveValidator { app: self.clone(), caller: caller.clone() };
        self.with_editor(|editor| {
            work(
                &editor
                    .with_validator(move |kind, old, new| validator.validate_save(kind, old, new)),
            )
        })
        .await
    }

    /// Reads a definition from its file, even if a validation error prevents the project loading.
    pub async fn read_definition(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<StoredDefinition, Problem> {
        let name = name.to_owned();
        self.with_editor(move |editor| Ok(editor.read_definition(kind, &name)?)).await
    }

    /// Runs `work`, which reads files or waits for their lock, on the blocking pool.
    pub async fn run_file_task<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T, EngineError> + Send + 'static,
    ) -> Result<T, Problem> {
        let engine = self.engine().clone();
        run_blocking(move || work(&engine)).await
    }

    async fn with_editor<T: Send + 'static>(
        &self,
        work: impl FnOnce(DefinitionEditor) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let task = self.run_file_task(|engine| {
            // Ignore load errors, so that an invalid file does not block the save that fixes it.
            engine.reload_project().ok();
            let editor = DefinitionEditor::lock(&engine.project())?;
            // The previous lock holder may have changed the policy that validates this save.
            engine.reload_project().ok();
            let result = work(editor);
            engine.reload_project().ok();
            Ok(result)
        });
        task.await?
    }
}

impl From<EditError> for Problem {
    fn from(error: EditError) -> Self {
        match error {
            EditError::Rejected(reason) => Self::new(StatusCode::FORBIDDEN, reason),
            other => EngineError::from(other).into(),
        }
    }
}
