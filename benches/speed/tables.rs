//! Benchmarks table jobs, including start-up: one turn and one check per row, at concurrency 32.

use crate::{
    BenchResult, peers,
    shop::{ShopFixture, time_command},
};

pub fn run_benchmark() -> BenchResult {
    let runtime = tokio::runtime::Runtime::new()?;
    let stub_model = peers::start_stub_model()?;
    for (row_count, tools) in [
        (1000, "[]"),
        (1000, "[get_order]"),
        (10_000, "[]"),
        (100_000, "[]"),
        (100_000, "[get_order]"),
    ] {
        let shop = ShopFixture::new(1)?;
        // The 1000-row jobs are compared with the peers, so they use the peers' stub model.
        let shared = stub_model
            .as_ref()
            .filter(|_| row_count == 1000)
            .map(|stub_model| stub_model.url.clone());
        let model = shared.map_or_else(|| runtime.block_on(shop.start_model_server()), Ok)?;
        write_table(&shop, row_count, tools, "{mocks: [orders]}")?;
        let (time, memory) =
            time_command(shop.build_command(
                &model,
                &["run", "tables/t.yaml", "-j", "32", "-o", "results.jsonl"],
            ))?;
        println!("{row_count} rows, tools {tools}: {time:.2?}, {memory} MB");
    }
    drop(stub_model);
    peers::run_driver("tools", &["batch.py", "1000", "promptfoo", "inspect", "inspect-tool"])
}

pub fn write_table(
    shop: &ShopFixture,
    row_count: usize,
    tools: &str,
    scenario: &str,
) -> BenchResult {
    let lines: String =
        (0..row_count).map(|n| format!("Where is order A{n}?,delivered\n")).collect();
    shop.write_file("tables/rows.csv", &format!("input,target\n{lines}"))?;
    shop.write_file(
        "agents/support.yaml",
        &format!("{{prompt: Help the customer., tools: {tools}}}"),
    )?;
    let columns = format!(
        "[{{name: reply, agent: support, scenario: {scenario}}}, {{name: right, check: row.target in reply.text}}]"
    );
    shop.write_file(
        "tables/t.yaml",
        &format!(
            "rows: rows.csv\nscenario: {{steps: [user: '{{{{ row.input }}}}']}}\ncolumns: {columns}"
        ),
    )
}
