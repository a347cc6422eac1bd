//! Encodes and parses Chat Completions and Responses as raw JSON, to preserve provider fields.

mod declarations;
mod finish;
mod names;
mod read;
mod write;

pub use declarations::{DeclarationError, ToolDeclaration, find_tool_declarations};
pub use finish::EMPTY_REPLY;
pub use names::ToolNameMap;
pub use read::{ReplyParseError, extract_text};
pub use write::WireCodec;
