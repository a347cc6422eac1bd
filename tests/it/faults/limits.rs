//! Tests that input over a limit is rejected within bounded memory and CPU time.

use std::io::{Cursor, Write};

use flate2::{Compression, write::GzEncoder};
use mockwright::{file::Document, template};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::{assert_fails, process_limits::build_resource_limited_command};
use crate::support::project::{CommandOutput, TestProject};

#[track_caller]
fn assert_refused(output: CommandOutput, expected_message: &str) {
    assert_fails(&output, 2, expected_message);
}

async fn run_on_file(path: &str, content: impl AsRef<[u8]>, command: &[&str]) -> CommandOutput {
    let project = TestProject::shop().with(path, content);
    CommandOutput::from_command(build_resource_limited_command(
        &project,
        &[command, &[path]].concat(),
    ))
    .await
}

async fn run_on_rows(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> CommandOutput {
    let table = format!("{{rows: {name}, columns: [{{name: one, extract: '1'}}]}}");
    let project =
        TestProject::empty().with("tables/t.yaml", table).with(&format!("tables/{name}"), content);
    CommandOutput::from_command(build_resource_limited_command(
        &project,
        &[&["run", "tables/t.yaml"], flags].concat(),
    ))
    .await
}

async fn run_on_template(template: &str) -> CommandOutput {
    let scenario = json!({
        "tools": [{"name": "note", "parameters": {"type": "object"}}],
        "mocks": [{"tools": {"note": {"otherwise": {"json": {"text": template}}}}}],
        "steps": [{"call": {"tool": "note"}}],
    });
    run_on_file("scenarios/s.yaml", scenario.to_string(), &["run", "--model", "none"]).await
}

/// Runs `profile build` on a gzipped log that contains `prefix` followed by 1 GiB of `byte`.
async fn run_on_gzip_bomb(prefix: &str, byte: u8) -> CommandOutput {
    let gzip = |bytes: &[u8]| {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(bytes).and_then(|()| gzip.finish()).unwrap()
    };
    let log = [gzip(prefix.as_bytes()), gzip(&vec![byte; 1 << 20]).repeat(1024)].concat();
    run_on_file("calls.gz", log, &["profile", "build", "--out", "out"]).await
}

#[tokio::test]
async fn a_file_that_is_too_large_or_too_deep_is_refused() {
    assert_refused(run_on_file("big.yaml", vec![b' '; (64 << 20) + 1], &["tools"]).await, "64 MiB");
    for deep in ["[".repeat(100_000), "a: ".to_owned() + &"[".repeat(100_000), "- ".repeat(100_000)]
    {
        assert_refused(run_on_file("deep.yaml", deep, &["tools"]).await, "limit");
    }
}

#[tokio::test]
async fn exponential_alias_expansion_is_rejected() {
    let build_alias_level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let many = "a0: &a0 x\n".to_owned() + &(1..12).map(build_alias_level).collect::<String>();
    let long = format!("a0: &a0 {}\n", "x".repeat(1 << 20))
        + &(1..5).map(build_alias_level).collect::<String>();

    for yaml in [many, long] {
        assert_refused(
            run_on_file("tools.yaml", yaml, &["tools"]).await,
            "too large or too complex",
        );
    }
}

#[test]
fn the_deepest_yaml_fits_the_stack_of_any_thread() {
    let parse = |depth| {
        let yaml = "{a: ".repeat(depth) + &"}".repeat(depth);
        Document::new("deep.yaml", yaml).parse::<Value>()
    };

    assert!(parse(128).is_ok() && parse(129).is_err());
}

#[test]
fn one_anchor_may_be_used_throughout_a_file() {
    let yaml = "- &usual {status: paid}\n".to_owned() + &"- {<<: *usual, id: 1}\n".repeat(12_000);

    let rows: Vec<Value> = Document::new("rows.yaml", yaml).parse().unwrap();

    assert_eq!(rows[12_000], json!({"status": "paid", "id": 1}));
}

#[tokio::test]
async fn a_template_with_unbounded_time_or_memory_leaves_its_call_unanswered() {
    let build_doubling_template = |expression| {
        format!(
            "{{% set n = namespace(v='x') %}}{{% for i in range(60) %}}{{% set n.v = {expression} %}}{{% endfor %}}{{{{ n.v }}}}"
        )
    };
    for (template, expected_message) in [
        ("{% for i in range(9999) %}{% for j in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
        ("{{ 'x' * 99999999 }}", "fuel"),
        (&build_doubling_template("n.v ~ n.v"), "fuel"),
        (&build_doubling_template("[n.v, n.v]"), "32 MiB"),
        (&build_doubling_template("{'a': n.v, 'b': n.v}"), "32 MiB"),
        ("{{ [[range(10000)] * 10000] * 10000 }}", "32 MiB"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "recursion"),
    ] {
        assert_fails(&run_on_template(template).await, 1, expected_message);
    }
}

#[test]
fn the_longest_chains_in_a_template_fit_the_stack_and_longer_ones_are_refused() {
    let render =
        |text: String| template::render_text(&text, &template::build_scope(&json!({"a": 1})));
    for operation in [" + a", " or a", " | abs", " if a else a"] {
        let build_chain = |length| {
            format!("{{{{ {{'b': {{'c': '}}}}'}}}} and a{} }}}}", operation.repeat(length))
        };
        // minijinja's nesting limit rejects `else` chains at a shorter length.
        assert!(render(build_chain(255)).is_ok() || operation.contains("else"), "{operation}");
        assert!(render(build_chain(100_000)).unwrap_err().to_string().contains("256 operators"));
    }
    let build_branches =
        |count| format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(count));
    assert!(render(build_branches(100)).is_ok());
    drop(render(build_branches(256)));
    assert!(render(build_branches(100_000)).is_err());
    assert!(render(format!("{} {{{{ '{0}' }}}}", "a + b. ".repeat(1000))).is_ok());
}

#[tokio::test]
async fn a_row_that_is_too_long_or_too_wide_is_refused() {
    assert_refused(
        run_on_gzip_bomb("tool,result\na,b\na,\"", b'a').await,
        "line 3 exceeds the limit of 16 MiB",
    );
    assert_refused(
        run_on_gzip_bomb("tool,result\na,b\n", b'\n').await,
        "exceeds the limit of 16 MiB",
    );
    let build_header = |count| (0..count).map(|n| format!("c{n},")).collect::<String>() + "\n";
    assert_refused(
        run_on_rows("rows.csv", build_header(16_385).repeat(2), &[]).await,
        "16384 columns",
    );
    assert_eq!(
        run_on_rows("rows.csv", build_header(16_384) + &build_header(16_384).to_uppercase(), &[])
            .await
            .code,
        0
    );
}

#[tokio::test]
async fn a_row_over_the_nesting_limit_is_rejected_before_it_is_stored() {
    let row = format!("{{}}\n{}1{}", "{\"a\":".repeat(127), "}".repeat(127));

    assert_refused(
        run_on_rows("rows.jsonl", row, &[]).await,
        "row 2 exceeds the maximum nesting depth of 64",
    );
}

#[tokio::test]
async fn duplicate_operation_ids_are_renamed_within_the_resource_limits() {
    let path = |n| (format!("/{n}"), json!({"get": {"operationId": "same"}}));
    let api = json!({"openapi": "3.1.0", "paths": (0..15_000).map(path).collect::<Value>()});

    let output = run_on_file("api.json", api.to_string(), &["tools"]).await;

    assert!(output.stdout.contains("same_15000"), "{}", output.stderr);
}

#[tokio::test]
#[ignore = "decompresses 256 MiB, which is slow in a debug build"]
async fn a_record_over_the_decompressed_size_limit_is_rejected() {
    assert_refused(
        run_on_gzip_bomb("[{\"tool\": \"", b'a').await,
        "exceeds the size limit of 256 MiB",
    );
}

#[tokio::test]
async fn a_workbook_over_the_decompressed_size_limit_is_rejected() {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("xl/sharedStrings.xml", SimpleFileOptions::default()).unwrap();
    archive.write_all(&vec![b'a'; 17 << 20]).unwrap();

    let output = run_on_rows("rows.xlsx", archive.finish().unwrap().into_inner(), &[]).await;

    assert_refused(output, "uncompressed size exceeds the limit of 16 MiB");
}

#[tokio::test]
async fn too_many_repeats_are_refused_before_any_is_stored() {
    let output = run_on_rows("rows.csv", "id\n1\n2\n", &["--repeat", "9000000"]).await;

    assert_refused(output, "limit of 10000000 rows per job");
}

#[tokio::test]
async fn a_schema_with_exponential_expansion_or_backtracking_is_rejected() {
    let build_double_reference =
        |n| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]});
    let levels = (0..30)
        .map(|n| (n.to_string(), build_double_reference(n)))
        .chain([("30".into(), json!({}))]);
    let tool = |parameters| json!([{"name": "note", "parameters": parameters}]).to_string();
    let expanding = tool(json!({"$ref": "#/$defs/0", "$defs": levels.collect::<Value>()}));
    assert_refused(run_on_file("tools.json", expanding, &["tools"]).await, "tools.json");

    let backtracking = tool(json!({"properties": {"text": {"pattern": "^(?=(a+)+\\1b)"}}}));
    let arguments = json!({"text": "a".repeat(5000)}).to_string();
    let call = ["call", "note", &arguments, "--model", "none", "--json", "--tools"];
    assert_eq!(
        run_on_file("tools.json", backtracking, &call).await.parse_json()["outcome"],
        "invalid"
    );
}
