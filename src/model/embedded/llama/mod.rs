//! Llama inference on the CPU.
//!
//! Each token is computed independently, so logits do not depend on batching or caching, and the
//! same seed always produces the same reply.

mod attention;
mod config;
mod kernel;
mod matrix;
mod network;
mod weights;

pub use config::LlamaConfig;
pub use network::Llama;
