//! Constrained decoding: computes the tokens that a schema allows or forces next.

use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    toktrie::{SimpleVob, TokEnv},
};
use serde_json::json;

use super::error::EmbeddedModelError;
use crate::schema::{PatternPolicy, Schema};

pub struct SchemaGrammar {
    matcher: Matcher,
    tokenizer: TokEnv,
}

impl SchemaGrammar {
    pub fn new(factory: &ParserFactory, schema: &Schema) -> Result<Self, EmbeddedModelError> {
        let compile = |patterns| {
            let unbounded_error = || {
                EmbeddedModelError::from_grammar_error(
                    "the schema allows no value within the size limits",
                )
            };
            let mut bounded = schema.to_bounded(patterns).ok_or_else(unbounded_error)?;
            // Use the most common JSON whitespace. Its tokens are forced, so they need no sampling.
            bounded["x-guidance"] = json!({
                "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ",
            });
            let parser = factory.create_parser(TopLevelGrammar::from_json_schema(bounded));
            parser.map_err(EmbeddedModelError::from_grammar_error)
        };
        let parser = compile(PatternPolicy::Kept).or_else(|_| compile(PatternPolicy::Dropped))?;
        Ok(Self { matcher: Matcher::new(Ok(parser)), tokenizer: factory.tok_env().clone() })
    }

    pub fn has_ended(&self) -> bool {
        self.matcher.is_stopped()
    }

    pub fn compute_token_mask(&mut self) -> Result<SimpleVob, EmbeddedModelError> {
        self.matcher.compute_mask_or_eos().map_err(EmbeddedModelError::from_grammar_error)
    }

    pub fn consume_tokens(&mut self, tokens: &[u32]) -> Result<(), EmbeddedModelError> {
        self.matcher.consume_tokens(tokens).map_err(EmbeddedModelError::from_grammar_error)
    }

    /// Accepts and returns the tokens that must come next.
    pub fn consume_forced_tokens(&mut self) -> Result<Vec<u32>, EmbeddedModelError> {
        let mut forced = self.matcher.consume_ff_tokens();
        if !self.has_ended() {
            let opening = self.compute_opening_tokens()?;
            self.consume_tokens(&opening)?;
            forced.extend(opening);
        }
        Ok(forced)
    }

    /// Returns the forced tokens at the start of a value. llguidance omits these because they may
    /// be a prefix of a longer token. That is rare here, and sampling costs a forward pass per
    /// value.
    fn compute_opening_tokens(&mut self) -> Result<Vec<u32>, EmbeddedModelError> {
        let withheld_bytes = self.matcher.compute_ff_bytes();
        let tokens = self.tokenizer.tokenize_bytes(&withheld_bytes);
        let probe = match withheld_bytes.last() {
            Some(b'"') => tokens.clone(),
            Some(b' ') => [&tokens[..], &self.tokenizer.tokenize_bytes(b"1")].concat(),
            _ => return Ok(Vec::new()),
        };
        let valid =
            self.matcher.validate_tokens(&probe).map_err(EmbeddedModelError::from_grammar_error)?;
        Ok(if valid == probe.len() { tokens } else { Vec::new() })
    }
}
