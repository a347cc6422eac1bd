//! Parses and validates a model's `config.json`.

use serde::Deserialize;
use serde_json::Value;

use super::kernel::LANES;
use crate::model::embedded::error::EmbeddedModelError;

/// The maximum context length, since prefilling a longer one takes minutes on a CPU.
const MAX_CONTEXT_TOKENS: usize = 8192;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LlamaConfig {
    model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    pub rms_norm_eps: f32,
    pub tie_word_embeddings: bool,
    attention_bias: bool,
    mlp_bias: bool,
    rope_theta: Option<f32>,
    rope_scaling: Value,
    /// The object in which newer `config.json` files store `rope_theta` and `rope_scaling`.
    rope_parameters: Value,
    eos_token_id: Value,
}

impl LlamaConfig {
    pub fn validate(self) -> Result<Self, EmbeddedModelError> {
        let heads = (self.num_attention_heads, self.count_key_value_heads());
        let problem = if self.model_type != "llama" {
            "has a `model_type` other than `llama`"
        } else if self.attention_bias || self.mlp_bias {
            "sets `attention_bias` or `mlp_bias`"
        } else if !matches!(self.get_rope_type(), "default" | "llama3") {
            "sets a `rope_scaling` other than `llama3`"
        } else if [heads.0, heads.1, self.hidden_size, self.intermediate_size].contains(&0)
            || !heads.0.is_multiple_of(heads.1)
            || self.get_head_size() == 0
            || !self.get_head_size().is_multiple_of(LANES)
        {
            "has an invalid `hidden_size`, `intermediate_size`, `head_dim` or head count"
        } else {
            return Ok(self);
        };
        Err(EmbeddedModelError::Architecture(problem))
    }

    pub fn count_key_value_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn get_head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn get_context_length(&self) -> usize {
        self.max_position_embeddings.min(MAX_CONTEXT_TOKENS)
    }

    /// Returns the end-of-turn token id: `eos_token_id`, or its last entry if it is a list.
    pub fn get_eos_token(&self) -> Option<u32> {
        let last = self.eos_token_id.as_array().and_then(|ids| ids.last());
        last.unwrap_or(&self.eos_token_id).as_u64()?.try_into().ok()
    }

    /// Returns the RoPE frequency of each pair of head dimensions.
    pub fn compute_rotary_frequencies(&self) -> Vec<f32> {
        let base = self.rope_theta.or(self.get_rope_number("rope_theta")).unwrap_or(10_000.0);
        let size = self.get_head_size();
        let unscaled = (0..size).step_by(2).map(|index| base.powf(-(index as f32) / size as f32));
        unscaled.map(|frequency| self.scale_frequency(frequency).unwrap_or(frequency)).collect()
    }

    /// Applies Llama 3's RoPE scaling, which lowers the low frequencies to extend the context.
    fn scale_frequency(&self, frequency: f32) -> Option<f32> {
        let low = self.get_rope_number("low_freq_factor")?;
        let high = self.get_rope_number("high_freq_factor")?;
        let context = self.get_rope_number("original_max_position_embeddings")?;
        let rotations = context * frequency / std::f32::consts::TAU;
        let smoothing = ((rotations - low) / (high - low)).clamp(0.0, 1.0);
        Some(frequency * (smoothing + (1.0 - smoothing) / self.get_rope_number("factor")?))
    }

    fn get_rope_parameter(&self, key: &str) -> Option<&Value> {
        self.rope_scaling.get(key).or(self.rope_parameters.get(key))
    }

    fn get_rope_number(&self, key: &str) -> Option<f32> {
        Some(self.get_rope_parameter(key)?.as_f64()? as f32)
    }

    fn get_rope_type(&self) -> &str {
        self.get_rope_parameter("rope_type")
            .or(self.get_rope_parameter("type"))
            .and_then(Value::as_str)
            .unwrap_or("default")
    }
}
