//! Benchmark entry point. `cargo bench --bench speed -- NAME` filters the benchmarks by substring.

#![allow(clippy::print_stdout)]

mod agents;
mod embedded;
mod generation;
mod handlers;
#[path = "../../tests/it/support/loopback.rs"]
#[allow(clippy::unwrap_used)]
mod loopback;
mod mock_sets;
#[path = "../../tests/it/support/model_server.rs"]
#[allow(clippy::unwrap_used)]
mod model_server;
mod peers;
mod profiles;
mod rate_limit;
mod serving;
mod shop;
mod tables;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type BenchResult<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Benchmark = (&'static str, fn() -> BenchResult);

const BENCHMARKS: &[Benchmark] = &[
    ("serving", serving::run_benchmark),
    ("generation", generation::run_benchmark),
    ("tables", tables::run_benchmark),
    ("rate_limit", rate_limit::run_benchmark),
    ("agents", agents::run_benchmark),
    ("mock_sets", mock_sets::run_benchmark),
    ("handlers", handlers::run_benchmark),
    ("profiles", profiles::run_benchmark),
    ("embedded", embedded::run_benchmark),
];

fn main() -> BenchResult {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    if filter.as_deref() == Some(rate_limit::PEER_ARGUMENT) {
        return rate_limit::run_peer();
    }
    let is_selected =
        |(name, _): &&Benchmark| filter.as_ref().is_none_or(|filter| name.contains(filter));
    BENCHMARKS.iter().filter(is_selected).try_for_each(|(_, run)| run())
}
