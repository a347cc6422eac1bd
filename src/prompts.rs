//! Model prompt templates. A file in a project's `prompts/` overrides the built-in of that name.

use std::{collections::HashMap, path::Path};

use minijinja::{Environment, value::Serde};
use rust_embed::RustEmbed;
use serde::Serialize;

use crate::{
    file::{Document, FileError, FilePosition},
    model::{Message, ModelError, Role},
    template,
};

#[derive(RustEmbed)]
#[folder = "prompts/"]
struct BuiltInPrompts;

/// The prompt templates, each with a `system` block and a `user` block.
#[derive(Debug)]
pub struct PromptTemplates(Environment<'static>);

impl Default for PromptTemplates {
    fn default() -> Self {
        Self::with_overrides(HashMap::new())
    }
}

impl PromptTemplates {
    /// Loads the built-in prompts, overridden by files of the same name in `directory`.
    pub fn load(directory: &Path) -> Result<Self, FileError> {
        let mut overrides = HashMap::new();
        for name in BuiltInPrompts::iter().filter(|name| directory.join(&**name).exists()) {
            let Document { path, text } = Document::read(&directory.join(&*name))?;
            if let Err(error) = template::build_environment().template_from_str(&text) {
                let position = error.line().map(|line| FilePosition::from_text(&text, line, 1));
                return Err(FileError::new(
                    path,
                    error.detail().unwrap_or("invalid template syntax"),
                )
                .with_position(position));
            }
            overrides.insert(name.into_owned(), text);
        }
        Ok(Self::with_overrides(overrides))
    }

    fn with_overrides(overrides: HashMap<String, String>) -> Self {
        let mut environment = template::build_environment();
        environment.set_fuel(None);
        environment.set_loader(move |name| {
            let built_in = || {
                BuiltInPrompts::get(name)
                    .map(|file| String::from_utf8_lossy(&file.data).into_owned())
            };
            Ok(overrides.get(name).cloned().or_else(built_in))
        });
        Self(environment)
    }

    /// Renders `prompts/NAME.j2` with `values`. An empty block produces no message.
    pub fn render_messages(
        &self,
        name: &str,
        values: &impl Serialize,
    ) -> Result<Vec<Message>, ModelError> {
        self.render_blocks(name, values)
            .map_err(|error| ModelError::Setup(format!("prompts/{name}.j2: {error}")))
    }

    fn render_blocks(
        &self,
        name: &str,
        values: &impl Serialize,
    ) -> Result<Vec<Message>, minijinja::Error> {
        let template = self.0.get_template(&format!("{name}.j2"))?;
        let mut messages = Vec::new();
        let mut captured = template.render_captured(Serde(values))?;
        for (role, block) in [(Role::System, "system"), (Role::User, "user")] {
            let content = captured.with_state_mut(|state| state.render_block(block))?;
            if !content.trim().is_empty() {
                messages.push(Message { role, content: content.trim().to_owned() });
            }
        }
        Ok(messages)
    }
}
