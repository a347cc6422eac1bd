//! Twelve built-in scenarios that test whether a model generates correct mock responses.

mod run;

pub use run::{ScenarioResult, run_model_check};
