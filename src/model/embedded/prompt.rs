//! Formats messages with the model's chat template.

use minijinja::{Environment, value::Serde};
use serde_json::{Value, json};
use toktrie_hf_tokenizers::ByteTokenizer;

use super::{error::EmbeddedModelError, files::ModelFiles};
use crate::model::Message;

pub struct ChatTemplate {
    environment: Environment<'static>,
    /// The content of `tokenizer_config.json`.
    config: Value,
    special_tokens: Vec<String>,
}

impl ChatTemplate {
    pub fn load(files: &ModelFiles, tokenizer: &ByteTokenizer) -> Result<Self, EmbeddedModelError> {
        let config: Value = files.read_json("tokenizer_config.json")?;
        let source = match config["chat_template"].as_str() {
            Some(source) => source.to_owned(),
            None => files.read_text("chat_template.jinja")?,
        };
        let mut environment = Environment::new();
        let syntax = minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?;
        environment.set_syntax(syntax);
        environment.set_fuel(Some(1_000_000));
        environment.add_template_owned("chat", source)?;
        let added = tokenizer.hf_tokenizer.get_added_tokens_decoder().into_values();
        let special_tokens = added.filter(|token| token.special).map(|t| t.content).collect();
        Ok(Self { environment, config, special_tokens })
    }

    pub fn render(&self, messages: &[Message]) -> Result<String, EmbeddedModelError> {
        let token = |name: &str| self.config[name].get("content").unwrap_or(&self.config[name]);
        let messages = messages.iter().map(|message| Message {
            role: message.role,
            content: self.escape_special_tokens(&message.content),
        });
        let context = json!({
            "messages": messages.collect::<Vec<_>>(),
            "add_generation_prompt": true,
            "bos_token": token("bos_token"),
            "eos_token": token("eos_token"),
        });
        Ok(self.environment.get_template("chat")?.render(Serde(context))?)
    }

    /// Inserts a space into each special token in `text`, so that user text cannot end the turn.
    fn escape_special_tokens(&self, text: &str) -> String {
        self.special_tokens.iter().fold(text.to_owned(), |text, token| {
            let (first, rest) = token.split_at(token.ceil_char_boundary(1));
            text.replace(token, &format!("{first} {rest}"))
        })
    }
}
