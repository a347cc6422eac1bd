//! Looks up a tool's handler, and validates a scenario's handlers.

use crate::{
    engine::RunConfig,
    file::find_closest_name,
    project::ValidationError,
    world::handler::{Handler, Script, to_function_name},
};

impl RunConfig {
    /// Returns the handler for `tool` and the handler's location. The lookup order is scenario
    /// handlers, compiled handlers, then project handlers.
    pub fn find_handler(&self, tool: &str) -> Option<(&str, Handler)> {
        self.list_scripts()
            .find_map(|(location, script)| Some((location, script.find_handler(tool)?)))
    }

    pub(in crate::engine) fn has_handlers(&self) -> bool {
        self.list_scripts().any(|(_, script)| !script.is_empty())
    }

    /// Rejects a script that fails to load, and an unused function whose name is a likely
    /// misspelling of a tool name.
    pub(in crate::engine) fn validate_handlers(&self) -> Result<(), ValidationError> {
        let compiled = self.scenario.compiled_handlers.list_functions();
        compiled.map_err(|error| ValidationError::new("/compiled_handlers", error))?;
        let script = &self.scenario.handlers;
        let functions =
            script.list_functions().map_err(|error| ValidationError::new("/handlers", error))?;
        if functions.is_empty() {
            return Ok(());
        }
        let names: Vec<_> =
            self.tool_registry.list_names().map(|tool| to_function_name(tool)).collect();
        let unhandled = || names.iter().filter(|name| !functions.contains_key(*name));
        for (function, line) in functions.iter().filter(|(name, _)| !names.contains(name)) {
            let suggestion = find_closest_name(function, unhandled().map(String::as_str));
            if let Some(suggestion) =
                suggestion.filter(|_| !is_function_referenced(function, script))
            {
                let message = format!(
                    "line {line}: function `{function}` matches no tool name and is never called"
                );
                let fix = Some(format!("did you mean `{suggestion}`?"));
                return Err(ValidationError { fix, ..ValidationError::new("/handlers", message) });
            }
        }
        Ok(())
    }

    fn list_scripts(&self) -> impl Iterator<Item = (&str, &Script)> {
        let scenario_scripts = [
            ("the scenario's handlers", &self.scenario.handlers),
            ("the compiled handlers", &self.scenario.compiled_handlers),
        ];
        let project = self.snapshot.definitions.handlers.iter();
        scenario_scripts.into_iter().chain(project.map(|(file, script)| (file.as_str(), script)))
    }
}

fn is_function_referenced(function: &str, script: &Script) -> bool {
    let words = script.source().split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
    words.filter(|word| *word == function).count() > 1
}
