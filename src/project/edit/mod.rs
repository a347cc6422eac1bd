//! Creates, updates and deletes a project's definitions, preserving comments and formatting.
//!
//! ```no_run
//! # use mockwright::{Project, project::edit::{DefinitionEditor, DefinitionKind}};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let editor = DefinitionEditor::lock(&Project::load(".")?)?;
//! let kind = DefinitionKind::SCENARIO;
//! let mut stored = editor.read_definition(kind, "happy-path")?;
//! stored.value["strict"] = true.into();
//! editor.update_definition(kind, "happy-path", stored.value, Some(&stored.version))?;
//! # Ok(()) }
//! ```

mod align;
mod comments;
mod editor;
mod error;
mod join;
mod kind;
mod layout;
mod lookup;
mod render;
mod reshape;
mod rewrite;
mod stored;
mod transaction;

pub use editor::DefinitionEditor;
pub use error::EditError;
pub use kind::DefinitionKind;
pub use render::render_yaml;
pub use rewrite::rewrite_document;
pub use stored::StoredDefinition;
