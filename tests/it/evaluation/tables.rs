//! Tests of table columns and their access to row fields.

use super::*;

async fn run_table(project: &TestProject, server: &ModelServer, table: &str) -> (i32, Vec<Value>) {
    project.write("tables/t.yaml", table);
    let run = run_cli(project, server, &["run", "tables/t.yaml", "-o", "out.jsonl"]).await;
    assert_ne!(run.code, 2, "{}", run.stderr);
    (run.code, read_json_lines(project, "out.jsonl"))
}

#[tokio::test]
async fn each_kind_of_column_reads_those_before_it() {
    let server = ModelServer::start(|request| {
        if get_schema_name(request) == "judge" {
            build_judge_reply("passed", "Call: get_order")
        } else {
            build_echo_reply(request)
        }
    })
    .await;
    let table = "
rows: [{order: 7}]
scenario: {steps: [{user: 'get_order {{ row.order }}'}]}
columns:
  - {name: lookup, call: {tool: get_order, arguments: {order_id: '{{ row.order }}'}}}
  - {name: item, extract: lookup.result.item}
  - {name: first, agent: support}
  - {name: second, agent: {prompt: Be brief.}, model: openai/other}
  - {name: same_facts, check: item in first.text and first.text == second.text and first.run != second.run}
  - {name: looked, judge: 'The agent looks up order {{ row.order }}.', of: first}";
    let project = create_project();

    let (code, rows) = run_table(&project, &server, table).await;

    assert_eq!((code, list_verdicts(&rows)), (0, vec!["passed"]), "{rows:?}");
    assert_eq!(rows[0]["cells"]["item"]["value"], rows[0]["cells"]["lookup"]["value"]["item"]);
    assert!(server.list_request_bodies().iter().any(|request| request["model"] == "other"));
    let trace = project
        .run_cli(&["show", rows[0]["cells"]["second"]["run"].as_str().unwrap(), "--json"])
        .await
        .parse_json();
    assert_eq!(trace["calls"][0]["source"], "recording");
}

#[tokio::test]
async fn any_scenario_field_can_come_from_a_row_and_a_row_is_never_a_template() {
    let rows = "message,clock,generate,expect,state\n{{ 7 * 7 }},2030-01-02,,,\nget_order 1,,false,[{called: get_order}],{{ now }}\n";
    let (project, server) = (
        create_project().with("tables/rows.csv", rows),
        ModelServer::start(build_echo_reply).await,
    );
    let table = "
rows: rows.csv
scenario:
  clock: '{{ row.clock }}'
  generate: '{{ row.generate }}'
  expect: '{{ row.expect }}'
  mocks: [{optional: true, tools: {get_order: {otherwise: {error: '{{ arguments.order_id }} is {{ row.state }}'}}}}]
  steps: [{user: '{{ row.message }}'}]
columns: [{name: reply, agent: support}]";

    let (code, rows) = run_table(&project, &server, table).await;

    let replies: Vec<_> = rows.iter().map(|row| &row["cells"]["reply"]["value"]).collect();
    assert_eq!(
        (code, replies),
        (0, vec![&json!("{{ 7 * 7 }}"), &json!(r#"{"error":"1 is {{ now }}"}"#)]),
        "{rows:?}"
    );
    assert!(
        server
            .list_request_bodies()
            .iter()
            .any(|request| request.to_string().contains("2030-01-02"))
    );
}

#[tokio::test]
async fn an_invalid_row_is_not_graded_and_other_rows_still_run() {
    let server = ModelServer::start(|request| {
        if get_last_text(request) == "boom" {
            Reply::error(400, "no")
        } else {
            build_echo_reply(request)
        }
    })
    .await;
    let table = "
rows: [{message: a, clock: soon}, {message: boom, clock: ''}, {clock: ''}, {message: b, clock: ''}]
scenario: {clock: '{{ row.clock }}', steps: [{user: '{{ row.message }}'}]}
columns: [{name: reply, agent: support}, {name: right, check: reply.text == 'b'}]";

    let (code, rows) = run_table(&create_project(), &server, table).await;

    assert_eq!(
        (code, list_verdicts(&rows)),
        (1, vec!["not_graded", "not_graded", "not_graded", "passed"])
    );
    assert_eq!(
        rows.iter().map(|row| &row["cause"]).collect::<Vec<_>>(),
        [&json!("input"), &json!("provider"), &json!("input"), &json!(null)]
    );
}

#[tokio::test]
async fn an_invalid_table_is_rejected_before_any_row_runs() {
    let invalid_edits = [
        ("row.expected", "row.expectd", "did you mean `expected`?"),
        ("in reply.text", "in repli.text", "did you mean `reply`?"),
        ("{steps:", "{stepz:", "did you mean `steps`?"),
        ("agent: support", "agent: support, check: x", "exactly one of"),
        ("rows.csv", "gone.csv", "gone.csv"),
    ];
    for (valid_text, invalid_text, message) in invalid_edits {
        let project = create_echo_project(2)
            .with("tables/echo.yaml", ECHO_TABLE.replace(valid_text, invalid_text));
        let run = project.run_cli(&["run", "tables/echo.yaml"]).await;
        assert!(run.code == 2 && run.stderr.contains(message), "{run:?}");
    }
}

#[tokio::test]
async fn a_numeric_csv_cell_compares_as_a_number_or_is_not_graded() {
    let checks = [
        ("row.amount > 100", "failed"),
        ("row.amount == 5.5", "passed"),
        ("row.amount == '5.50'", "passed"),
        ("row.amount == 6", "failed"),
        ("row.amount != 5.5", "not_graded"),
        ("row.amount | float != 5.5", "failed"),
    ];
    let columns: Vec<_> = checks
        .iter()
        .enumerate()
        .map(|(n, (check, _))| json!({"name": format!("c{n}"), "check": check}))
        .collect();
    let (project, server) = (
        create_project().with("tables/rows.csv", "amount\n5.50"),
        ModelServer::start(build_echo_reply).await,
    );

    let (_, rows) =
        run_table(&project, &server, &json!({"rows": "rows.csv", "columns": columns}).to_string())
            .await;

    let cells: Vec<_> = rows[0]["cells"].as_object().unwrap().values().cloned().collect();
    assert_eq!(list_verdicts(&cells), checks.map(|(_, verdict)| verdict));
}

#[tokio::test]
async fn a_cell_containing_false_is_falsy_in_every_boolean_context() {
    let project = create_project().with("tables/rows.csv", "late\nTRUE\nfalse\n");
    let table = r#"
rows: rows.csv
columns:
  - {name: bare, check: row.late}
  - {name: indexed, check: "row['late'] and (row.late or 1 > 2)"}
  - {name: implied, check: not (not row.late or 'a' in 'b')}
  - {name: equal, check: ('a' in 'a') == row.late}
  - {name: unequal, check: row.late | flag != false}
  - {name: as_word, check: row.late != 'false'}
  - {name: chosen, extract: true if row.late else false}
  - {name: said, call: {tool: get_order, arguments: {order_id: "{% if row.late -%} late {%- else %}early{% endif %} {{ row.late or 'x' }} if row.late"}}}"#;

    let (_, rows) = run_table(&project, &ModelServer::start(build_echo_reply).await, table).await;

    for name in ["bare", "indexed", "implied", "equal", "unequal", "as_word", "chosen"] {
        let values: Vec<_> = rows.iter().map(|row| &row["cells"][name]["value"]).collect();
        assert_eq!(values, [true, false], "{name}");
    }
    let order_ids: Vec<_> =
        rows.iter().map(|row| &row["cells"]["said"]["value"]["order_id"]).collect();
    assert_eq!(order_ids, ["late TRUE if row.late", "early false if row.late"]);
}

#[tokio::test]
async fn a_cell_containing_no_or_zero_is_falsy_in_a_check() {
    let project =
        create_project().with("tables/rows.csv", "late\nYes\n2\nnote\nNo\nN\n0\n0.00\noff\n");
    let table = "{rows: rows.csv, columns: [{name: late, check: row.late}]}";

    let (_, rows) = run_table(&project, &ModelServer::start(build_echo_reply).await, table).await;

    let values: Vec<_> = rows.iter().map(|row| &row["cells"]["late"]["value"]).collect();
    assert_eq!(values, [true, true, true, false, false, false, false, false]);
}

#[tokio::test]
async fn a_field_that_some_rows_lack_can_still_be_tested() {
    let table =
        "{rows: [{vip: true}, {other: 1}], columns: [{name: v, extract: 1 if row.vip else 2}]}";

    let (_, rows) =
        run_table(&create_project(), &ModelServer::start(build_echo_reply).await, table).await;

    assert_eq!([&rows[0]["cells"]["v"]["value"], &rows[1]["cells"]["v"]["value"]], [1, 2]);
}

#[tokio::test]
async fn the_output_file_cannot_overwrite_the_rows_file() {
    let project = create_echo_project(2);
    let rows = project.read("tables/rows.csv");

    let run = project.run_cli(&["run", "tables/echo.yaml", "-o", "./tables/rows.csv"]).await;

    assert!(run.code == 2 && run.stderr.contains("is also the table's `rows` input"), "{run:?}");
    assert_eq!(project.read("tables/rows.csv"), rows);
}

#[tokio::test]
async fn an_agent_flag_that_a_table_would_ignore_is_refused() {
    let run =
        create_echo_project(2).run_cli(&["run", "tables/echo.yaml", "--agent", "support"]).await;

    assert!(run.code == 2 && run.stderr.contains("in its columns"), "{run:?}");
}

#[tokio::test]
async fn csv_output_distinguishes_a_field_from_a_column_of_the_same_name() {
    let table = "{rows: [{fee: 1, reason: late}], columns: [{name: fee, check: row.fee == 1}]}";
    let project = create_project().with("tables/t.yaml", table);

    project.run_cli(&["run", "tables/t.yaml", "-o", "out.csv"]).await;

    assert!(project.read("out.csv").contains("verdict,reason,row.fee,row.reason,fee\n"));
}

#[tokio::test]
async fn an_unwritable_output_path_is_rejected_before_any_model_request() {
    let (project, server) =
        (create_echo_project(2).with("taken", ""), ModelServer::start(build_echo_reply).await);

    let run = run_cli(&project, &server, &["run", "tables/echo.yaml", "-o", "taken/out.csv"]).await;

    assert!(run.code != 0 && run.stderr.contains("cannot write"), "{run:?}");
    assert!(server.list_request_bodies().is_empty());
}

#[tokio::test]
async fn a_formatted_number_is_never_compared_as_text() {
    let checks = [
        ("row.price > 100", "not_graded"),
        ("100 <= row['price']", "not_graded"),
        ("row.grouped == 1899.99", "not_graded"),
        ("row.none > 100", "not_graded"),
        ("row.none in 'any reply'", "not_graded"),
        ("row.none in ['', 'x']", "passed"),
        ("row.day < '01.02.2027'", "not_graded"),
        ("not row.none or row.none > 100", "passed"),
        ("row.price == '$25' and row.price | length < 4", "passed"),
        ("row.iso < '2027-02-01'", "passed"),
    ];
    let column =
        |(n, (check, _)): (usize, &(&str, _))| json!({"name": format!("c{n}"), "check": check});
    let columns: Vec<_> = checks.iter().enumerate().map(column).collect();
    let rows = "price,grouped,none,day,iso\n$25,\"1,899.99\",,31.01.2027,2027-01-31";
    let (project, server) = (
        create_project().with("tables/rows.csv", rows),
        ModelServer::start(build_echo_reply).await,
    );

    let table = json!({"rows": "rows.csv", "columns": columns}).to_string();
    let (_, rows) = run_table(&project, &server, &table).await;

    let cells: Vec<_> = rows[0]["cells"].as_object().unwrap().values().cloned().collect();
    assert_eq!(list_verdicts(&cells), checks.map(|(_, verdict)| verdict));
}

#[tokio::test]
async fn a_decimal_comma_compares_as_a_number_unless_that_is_ambiguous() {
    let checks = [
        ("row.amount == '21.5'", "passed"),
        ("row.amount in 'We refunded 21.5 EUR'", "passed"),
        ("row.amount in 'Erstattet: 21,5 EUR'", "passed"),
        ("row.amount == 21.5", "passed"),
        ("row.amount | float < 22", "passed"),
        ("row.large > 1000", "passed"),
        ("row.amount > 100", "failed"),
        ("row.amount == '22.5'", "failed"),
        ("row.amount | string == '21.5'", "failed"),
        ("row.amount not in 'We refunded 21.5 EUR'", "not_graded"),
        ("row.ambiguous == '1234'", "not_graded"),
        ("row.ambiguous > 100", "not_graded"),
    ];
    let build_column = |(check, _): (&str, _)| json!({"name": check, "check": check});
    let project =
        create_project().with("tables/rows.csv", "amount;large;ambiguous\n21,5;1.234,5;1,234");
    let table = json!({"rows": "rows.csv", "columns": checks.map(build_column)}).to_string();

    let (_, rows) = run_table(&project, &ModelServer::start(build_echo_reply).await, &table).await;

    for (check, expected) in checks {
        assert_eq!(rows[0]["cells"][check]["verdict"], expected, "{check}");
    }
}

#[tokio::test]
async fn a_decimal_comma_fills_a_numeric_argument() {
    let tool = "{name: pay, parameters: {type: object, properties: {amount: {type: number}}}}";
    let table = "
rows: rows.csv
scenario: {mocks: [{tools: {pay: {otherwise: {json: '{{ arguments.amount }}'}}}}]}
columns: [{name: paid, call: {tool: pay, arguments: {amount: '{{ row.amount }}'}}}]";
    let project =
        create_project().with("tools/pay.yaml", tool).with("tables/rows.csv", "id;amount\na;21,5");

    let (_, rows) = run_table(&project, &ModelServer::start(build_echo_reply).await, table).await;

    assert_eq!(rows[0]["cells"]["paid"]["value"], 21.5, "{rows:?}");
}
