//! The forward pass, which skips the tokens that are already in the key-value cache.

use std::path::PathBuf;

use candle_core::{DType, Device, Result, Tensor};
use candle_nn::{ops::rms_norm, rotary_emb::rope_thd};
use rayon::prelude::*;

use super::{
    LlamaConfig,
    attention::KvCache,
    kernel::{approximate_exp, run_vectorized_operation},
    matrix::QuantizedMatrix,
    weights::ModelWeights,
};
use crate::model::embedded::error::EmbeddedModelError;

/// The number of tokens per forward pass, chosen so that the activations fit in the CPU cache.
const BATCH_TOKENS: usize = 60;

pub struct Llama {
    config: LlamaConfig,
    embeddings: Tensor,
    frequencies: Tensor,
    layers: Vec<TransformerLayer>,
    norm: Tensor,
    output: QuantizedMatrix,
    /// The tokens in the layers' key-value caches.
    cached_tokens: Vec<u32>,
}

struct TransformerLayer {
    attention_norm: Tensor,
    query: QuantizedMatrix,
    key: QuantizedMatrix,
    value: QuantizedMatrix,
    output_projection: QuantizedMatrix,
    kv_cache: KvCache,
    mlp_norm: Tensor,
    gate: QuantizedMatrix,
    up: QuantizedMatrix,
    down: QuantizedMatrix,
}

/// A batch's start position, and the RoPE rotation of each of its tokens.
struct BatchPositions {
    start: usize,
    cos: Tensor,
    sin: Tensor,
}

impl Llama {
    pub fn load(
        config: LlamaConfig,
        paths: &[PathBuf],
    ) -> std::result::Result<Self, EmbeddedModelError> {
        let weights = ModelWeights::read(paths)?;
        let (vocabulary, width) = (config.vocab_size, config.hidden_size);
        let layers = (0..config.num_hidden_layers).into_par_iter();
        let layers = layers.map(|index| TransformerLayer::load(&weights, &config, index));
        let embeddings = weights.load_tensor("model.embed_tokens", &[vocabulary, width])?;
        Ok(Self {
            layers: layers.collect::<std::result::Result<_, _>>()?,
            frequencies: Tensor::new(config.compute_rotary_frequencies(), &Device::Cpu)?
                .unsqueeze(0)?,
            norm: weights.load_vector("model.norm", width)?,
            output: match config.tie_word_embeddings {
                true => QuantizedMatrix::new(&embeddings)?,
                false => weights.load_matrix("lm_head", vocabulary, width)?,
            },
            embeddings,
            cached_tokens: Vec::new(),
            config,
        })
    }

    pub fn get_context_length(&self) -> usize {
        self.config.get_context_length()
    }

    /// Returns the next-token logit of each of `candidates`, which must be in ascending order.
    pub fn compute_logits(&mut self, tokens: &[u32], candidates: &[u32]) -> Result<Vec<f32>> {
        let cached_count =
            self.cached_tokens.iter().zip(tokens).take_while(|(old, new)| old == new).count();
        self.cached_tokens.truncate(cached_count.min(tokens.len().saturating_sub(1)));
        let mut last = Tensor::zeros(self.config.hidden_size, DType::F32, &Device::Cpu)?;
        for batch in tokens[self.cached_tokens.len()..].chunks(BATCH_TOKENS) {
            last = self.forward(batch)?.get(batch.len() - 1)?;
        }
        let last = rms_norm(&last, &self.norm, self.config.rms_norm_eps)?;
        Ok(self.output.multiply_rows(&last.to_vec1()?, candidates))
    }

    fn forward(&mut self, tokens: &[u32]) -> Result<Tensor> {
        let start = self.cached_tokens.len();
        let indices = Tensor::arange(start as f32, (start + tokens.len()) as f32, &Device::Cpu)?;
        let angles = indices.unsqueeze(1)?.broadcast_mul(&self.frequencies)?;
        let positions = BatchPositions { start, cos: angles.cos()?, sin: angles.sin()? };
        let ids = Tensor::new(tokens, &Device::Cpu)?;
        let mut state = self.embeddings.embedding(&ids)?.to_dtype(DType::F32)?;
        for layer in &mut self.layers {
            state = (layer.compute_attention(&state, &positions, &self.config)? + state)?;
            state = (layer.apply_mlp(&state, &self.config)? + state)?;
        }
        self.cached_tokens.extend_from_slice(tokens);
        Ok(state)
    }
}

impl TransformerLayer {
    fn load(
        weights: &ModelWeights,
        config: &LlamaConfig,
        index: usize,
    ) -> std::result::Result<Self, EmbeddedModelError> {
        let (width, inner, head) =
            (config.hidden_size, config.intermediate_size, config.get_head_size());
        let (queries, keys) =
            (config.num_attention_heads * head, config.count_key_value_heads() * head);
        let name = |part| format!("model.layers.{index}.{part}");
        Ok(Self {
            attention_norm: weights.load_vector(&name("input_layernorm"), width)?,
            query: weights.load_matrix(&name("self_attn.q_proj"), queries, width)?,
            key: weights.load_matrix(&name("self_attn.k_proj"), keys, width)?,
            value: weights.load_matrix(&name("self_attn.v_proj"), keys, width)?,
            output_projection: weights.load_matrix(&name("self_attn.o_proj"), width, queries)?,
            kv_cache: KvCache::new(config.count_key_value_heads(), head),
            mlp_norm: weights.load_vector(&name("post_attention_layernorm"), width)?,
            gate: weights.load_matrix(&name("mlp.gate_proj"), inner, width)?,
            up: weights.load_matrix(&name("mlp.up_proj"), inner, width)?,
            down: weights.load_matrix(&name("mlp.down_proj"), width, inner)?,
        })
    }

    fn compute_attention(
        &mut self,
        state: &Tensor,
        positions: &BatchPositions,
        config: &LlamaConfig,
    ) -> Result<Tensor> {
        let input = rms_norm(state, &self.attention_norm, config.rms_norm_eps)?;
        let tokens = input.dim(0)?;
        let project_with_rope = |matrix: &QuantizedMatrix| {
            let heads =
                matrix.multiply_inputs(&input)?.reshape((1, tokens, (), config.get_head_size()))?;
            flatten_to_vec(&rope_thd(&heads, &positions.cos, &positions.sin)?)
        };
        self.kv_cache.store_entries(
            positions.start,
            &project_with_rope(&self.key)?,
            &flatten_to_vec(&self.value.multiply_inputs(&input)?)?,
        );
        let attended = self.kv_cache.compute_attention(
            positions.start,
            &project_with_rope(&self.query)?,
            config.num_attention_heads,
        );
        self.output_projection.multiply_inputs(&Tensor::from_vec(
            attended,
            (tokens, ()),
            &Device::Cpu,
        )?)
    }

    fn apply_mlp(&self, state: &Tensor, config: &LlamaConfig) -> Result<Tensor> {
        let input = rms_norm(state, &self.mlp_norm, config.rms_norm_eps)?;
        let (gates, up) = (
            flatten_to_vec(&self.gate.multiply_inputs(&input)?)?,
            self.up.multiply_inputs(&input)?,
        );
        let mut gated = flatten_to_vec(&up)?;
        run_vectorized_operation(
            #[inline(always)]
            || {
                for (value, gate) in gated.iter_mut().zip(gates) {
                    *value *= gate / (1.0 + approximate_exp(-gate));
                }
            },
        );
        self.down.multiply_inputs(&Tensor::from_vec(gated, up.shape(), &Device::Cpu)?)
    }
}

fn flatten_to_vec(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}
