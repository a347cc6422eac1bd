//! Each provider's base URL, API key variables and supported output formats.

use super::format::OutputFormat::{self, ForcedTool, JsonMode, Prompt, Schema};
use crate::schema::SchemaDialect;

pub struct ModelProvider {
    /// The prefix in `PROVIDER/NAME`.
    pub name: &'static str,
    pub address: ProviderAddress,
    pub key_variables: &'static [&'static str],
    pub suggested_model: Option<&'static str>,
    /// The supported output formats, strictest first.
    pub formats: &'static [OutputFormat],
    pub concurrent_requests: usize,
}

pub enum ProviderAddress {
    Fixed(&'static str),
    /// The Azure OpenAI resource at `AZURE_OPENAI_ENDPOINT`.
    Azure,
    /// The Ollama server at `OLLAMA_HOST`, or at `127.0.0.1` if that variable is unset.
    Ollama,
}

/// The formats for a generic OpenAI-compatible server.
pub const COMPATIBLE_FORMATS: &[OutputFormat] =
    &[Schema(SchemaDialect::COMPATIBLE), JsonMode, Prompt];

const OPENAI: ModelProvider = ModelProvider {
    name: "openai",
    address: ProviderAddress::Fixed("https://api.openai.com/v1"),
    key_variables: &["OPENAI_API_KEY"],
    suggested_model: Some("openai/gpt-6-luna"),
    formats: &[Schema(SchemaDialect::OPENAI), Schema(SchemaDialect::ADVISORY), JsonMode, Prompt],
    concurrent_requests: 64,
};

pub static PROVIDERS: [ModelProvider; 6] = [
    OPENAI,
    ModelProvider {
        name: "anthropic",
        address: ProviderAddress::Fixed("https://api.anthropic.com/v1"),
        key_variables: &["ANTHROPIC_API_KEY"],
        suggested_model: Some("anthropic/claude-haiku-5-5"),
        // Anthropic's OpenAI-compatible API ignores `response_format`.
        formats: &[ForcedTool, Prompt],
        ..OPENAI
    },
    ModelProvider {
        name: "gemini",
        address: ProviderAddress::Fixed("https://generativelanguage.googleapis.com/v1beta/openai"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        suggested_model: Some("gemini/gemini-flash-latest"),
        formats: &[Schema(SchemaDialect::GEMINI), JsonMode, Prompt],
        ..OPENAI
    },
    ModelProvider {
        name: "openrouter",
        address: ProviderAddress::Fixed("https://openrouter.ai/api/v1"),
        key_variables: &["OPENROUTER_API_KEY"],
        suggested_model: Some("openrouter/openai/gpt-6-luna"),
        formats: &[Schema(SchemaDialect::OPENAI), ForcedTool, Prompt],
        ..OPENAI
    },
    ModelProvider {
        name: "azure",
        address: ProviderAddress::Azure,
        key_variables: &["AZURE_OPENAI_API_KEY"],
        // Deployment names are user-defined.
        suggested_model: None,
        formats: &[Schema(SchemaDialect::AZURE), Schema(SchemaDialect::ADVISORY), JsonMode, Prompt],
        ..OPENAI
    },
    ModelProvider {
        name: "ollama",
        address: ProviderAddress::Ollama,
        key_variables: &[],
        suggested_model: None,
        formats: COMPATIBLE_FORMATS,
        // Ollama has low concurrency, so further requests would time out in its queue.
        concurrent_requests: 4,
    },
];
