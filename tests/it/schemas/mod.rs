//! JSON Schema normalization, description, validation and sampling.

mod inspection;
mod normalizing;
mod sampling;
