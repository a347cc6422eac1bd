//! A tiny Llama model with random weights, whose output is constrained only by the grammar.

use std::collections::HashMap;

use candle_core::{Device, Tensor};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use tempfile::TempDir;

const HIDDEN_SIZE: usize = 32;
/// One token per byte, plus the end-of-turn token.
const VOCAB_SIZE: usize = 257;

/// Returns the content of the model's JSON file `name` (any file except the weights).
pub fn build_json_file(name: &str) -> Value {
    match name {
        "config.json" => json!({
            "model_type": "llama", "vocab_size": VOCAB_SIZE, "hidden_size": HIDDEN_SIZE,
            "intermediate_size": HIDDEN_SIZE, "num_hidden_layers": 1, "num_attention_heads": 1,
            "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "eos_token_id": 256,
        }),
        "tokenizer.json" => build_tokenizer(),
        _ => json!({"chat_template": "{% for m in messages %}{{ m.content }}<end>{% endfor %}"}),
    }
}

pub fn create_model_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json"] {
        std::fs::write(directory.path().join(name), build_json_file(name).to_string()).unwrap();
    }
    candle_core::safetensors::save(&generate_weights(), directory.path().join("model.safetensors"))
        .unwrap();
    directory
}

fn build_tokenizer() -> Value {
    // Byte-level vocabularies map non-printable bytes to code points from U+0100 upwards.
    let characters = ('!'..='~').chain('¡'..='¬').chain('®'..='\u{143}');
    let vocab: Value = characters.zip(0..256).collect();
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    let eos_token = json!({"id": 256, "content": "<end>", "special": true, "single_word": false,
                     "lstrip": false, "rstrip": false, "normalized": false});
    json!({"model": {"type": "BPE", "vocab": vocab, "merges": []}, "added_tokens": [eos_token],
           "pre_tokenizer": byte_level, "decoder": byte_level})
}

fn generate_weights() -> HashMap<String, Tensor> {
    let format_layer_name = |suffix: &str| format!("model.layers.0.{suffix}");
    let attention = ["q", "k", "v", "o"].map(|name| format!("self_attn.{name}_proj"));
    let feed_forward = ["gate", "up", "down"].map(|name| format!("mlp.{name}_proj"));
    let projections = attention
        .iter()
        .chain(&feed_forward)
        .map(|suffix| (format_layer_name(suffix), vec![HIDDEN_SIZE, HIDDEN_SIZE]));
    let norms =
        [format_layer_name("input_layernorm"), format_layer_name("post_attention_layernorm")];
    let norms =
        norms.into_iter().chain(["model.norm".into()]).map(|name| (name, vec![HIDDEN_SIZE]));
    let embeddings =
        ["model.embed_tokens", "lm_head"].map(|name| (name.into(), vec![VOCAB_SIZE, HIDDEN_SIZE]));
    let mut rng = StdRng::seed_from_u64(1);
    let tensors = projections.chain(norms).chain(embeddings).map(|(name, shape)| {
        let values = (0..shape.iter().product()).map(|_: usize| rng.random_range(-0.5..0.5_f32));
        (name + ".weight", Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap())
    });
    tensors.collect()
}
