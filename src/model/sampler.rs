//! The model `none`, which samples values from the schema.

use async_trait::async_trait;

use super::{Completion, Model, ModelCapability, ModelError, Request, TokenUsage};

pub struct SchemaSampler;

#[async_trait]
impl Model for SchemaSampler {
    fn name(&self) -> &str {
        "none"
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Samples
    }

    async fn complete(&self, request: &Request) -> Result<Completion, ModelError> {
        let value = request.schema.sample_value_at(request.seed, request.now).map_err(|error| {
            ModelError::Unavailable { model: self.name().to_owned(), reason: error.to_string() }
        })?;
        Ok(Completion { text: value.to_string(), value: Ok(value), usage: TokenUsage::default() })
    }
}
