//! Samples seeded, realistic values for a schema, without a model.
//!
//! `sampler` generates a candidate value. `repair` validates it and resamples the invalid parts,
//! so that keywords such as `oneOf` and `not` need no constraint solver.

mod constraints;
mod containers;
mod context;
mod number;
mod repair;
mod sampler;
mod string;
mod words;
