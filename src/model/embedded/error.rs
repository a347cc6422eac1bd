//! Errors in loading the embedded model or generating a reply.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum EmbeddedModelError {
    #[error("`{0}` is neither a directory nor a Hugging Face repository such as `OWNER/NAME`")]
    InvalidSource(String),
    #[error("the model has no {0}; a Llama model with safetensors weights is required")]
    Missing(String),
    #[error("could not download {file}: {reason}; try again, or use `--model none`")]
    Download { file: String, reason: String },
    #[error("could not read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("only the standard Llama architecture is supported, but config.json {0}")]
    Architecture(&'static str),
    #[error("the chat template failed: {0}")]
    Template(#[from] minijinja::Error),
    #[error("the tokenizer failed: {0}")]
    Tokenizer(String),
    #[error("constrained decoding failed for the reply schema: {0}")]
    Grammar(String),
    #[error("the prompt has {tokens} tokens, which exceeds the limit of {limit}")]
    PromptTooLong { tokens: usize, limit: usize },
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

impl EmbeddedModelError {
    pub fn from_read_error(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::Unreadable { path: path.into(), reason: reason.to_string() }
    }

    /// Keeps only the first line of `reason`, since llguidance appends its parser state.
    pub fn from_grammar_error(reason: impl ToString) -> Self {
        Self::Grammar(reason.to_string().lines().next().unwrap_or_default().to_owned())
    }
}
