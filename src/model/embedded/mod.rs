//! The model `local`: a small in-process Llama with grammar-constrained decoding.

mod decoder;
mod error;
mod files;
mod grammar;
mod hub;
mod length_limit;
mod llama;
mod model;
mod prompt;

pub use model::EmbeddedModel;
