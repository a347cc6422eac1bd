//! The single integration test binary. Each module tests an area through its public interface.

#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stderr)]

mod support;

mod adapters;
mod agents;
mod editing;
mod evaluation;
mod faults;
mod gate;
mod generation;
mod handlers;
mod interfaces;
mod models;
mod pages;
mod profiles;
mod schemas;
mod server;
mod stops;
mod tools;
mod verdicts;
