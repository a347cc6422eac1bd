//! Log formats: JSON Lines, CSV, chat transcripts, MCP results, HAR and spans.

use std::{fs, io::Write};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, write::GzEncoder};
use mockwright::{
    file::Document,
    profile::{BuildOutput, LogSkipReason, TimeFilter},
    tool,
};
use serde_json::{Value, json};

use super::logs::{
    BuildConfig, build_order_calls, get_shape, get_test_time, list_call_counts, list_skip_counts,
    list_values, merge_fields, to_jsonl,
};

const PAID_RESULT: &str = r#"{"status": "paid"}"#;

fn build_paid_calls() -> Vec<Value> {
    build_order_calls(6, |_| json!({"status": "paid"}))
}

fn build_from_file(name: &str, content: impl AsRef<[u8]>) -> BuildOutput {
    BuildConfig::default().build_from_file(name, content).unwrap()
}

#[track_caller]
fn assert_six_paid_calls(output: &BuildOutput) {
    assert_eq!(list_call_counts(output), [("get_order", 6)], "{:?}", output.skipped);
    assert_eq!(list_values(&output.profiles[0], "status"), ["paid"]);
}

fn build_six_records(build_record: impl Fn(usize) -> Value) -> Vec<Value> {
    (0..6).map(build_record).collect()
}

#[test]
fn json_lines_are_read_gzipped_in_utf16_and_as_an_array() {
    let text = to_jsonl(&build_paid_calls());
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    assert_six_paid_calls(&build_from_file("calls", gzip.finish().unwrap()));
    let crlf_text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_six_paid_calls(&build_from_file("calls", &crlf_text));
    assert_six_paid_calls(&build_from_file(
        "calls",
        crlf_text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    ));
    assert_six_paid_calls(&build_from_file("calls", format!("{:#}", json!(build_paid_calls()))));
    assert_six_paid_calls(&build_from_file(
        "calls",
        build_paid_calls().iter().map(|call| format!("{call:#}\n")).collect::<String>(),
    ));
}

#[test]
fn unusable_lines_are_counted_with_the_reason_and_first_location() {
    let invalid_lines =
        "{\"tool\": \"get_or\n\n{\"level\": 1}\n{\"tool\": \"get_order\"}\nnot json\n";
    let mocked = merge_fields(build_paid_calls(), json!({"outcome": "mocked"}));
    let output = build_from_file(
        "calls.jsonl",
        to_jsonl(&build_paid_calls()) + invalid_lines + &to_jsonl(&mocked),
    );
    assert_six_paid_calls(&output);
    assert_eq!(
        list_skip_counts(&output),
        [
            (LogSkipReason::NotJson, 2),
            (LogSkipReason::NoTool, 1),
            (LogSkipReason::NoResult, 1),
            (LogSkipReason::Mocked, 6)
        ]
    );
    assert!(output.skipped[0].first.ends_with("calls.jsonl:7"));
}

#[test]
fn a_log_of_many_chunks_loses_no_line_and_skips_one_that_is_too_long() {
    let log =
        to_jsonl(&build_order_calls(15_000, |n| json!({"status": (["paid", "open"][n / 7_500])})));
    let output = build_from_file(
        "calls.jsonl",
        format!("{log}{}\n{}", "x".repeat(17 << 20), to_jsonl(&build_paid_calls())),
    );
    assert_eq!(
        (list_call_counts(&output), list_skip_counts(&output)),
        (vec![("get_order", 15_006)], vec![(LogSkipReason::TooLong, 1)])
    );
    assert!(output.skipped[0].first.ends_with(":15001"));
    assert_eq!(
        json!(get_shape(&output.profiles[0], "status").values),
        json!({"paid": 0.5, "open": 0.5})
    );
}

#[test]
fn custom_field_names_are_mapped() {
    let build_config = BuildConfig::with_settings(
        json!({"fields": {"tool": "op", "result": "reply.data", "subject": "who"}}),
    );
    assert_six_paid_calls(&build_config.build_from_calls(&build_six_records(
        |n| json!({"op": "get_order", "who": n, "reply": {"data": PAID_RESULT}}),
    )));
}

#[test]
fn calls_outside_the_window_are_counted_and_skipped() {
    let times = json!([
        "2027-03-09 08:00:00",
        get_test_time().as_millisecond(),
        "2027-01-05T00:00:00+01:00",
        "2031-01-01",
        "03/04/2027"
    ]);
    let calls = times
        .as_array()
        .unwrap()
        .iter()
        .map(|time| json!({"tool": "ping", "result": 1, "timestamp": time}));
    let build_since = |since| {
        BuildConfig { since, ..BuildConfig::default() }
            .build_from_calls(&calls.clone().collect::<Vec<_>>())
    };
    assert_eq!(
        list_skip_counts(&build_since(TimeFilter::Window)),
        [(LogSkipReason::UnreadableTime, 1), (LogSkipReason::OutsideWindow, 2)]
    );
    assert_eq!(
        list_call_counts(&build_since(TimeFilter::Time("2027-01-01T00:00:00Z".parse().unwrap()))),
        [("ping", 3)]
    );
    assert_eq!(list_call_counts(&build_since(TimeFilter::AllTime)), [("ping", 5)]);
}

#[test]
fn a_spreadsheet_csv_export_is_read() {
    let format_row =
        |n| format!("get_order;{n};\"{}\";12,4\r\n;;;\r\n", PAID_RESULT.replace('"', "\"\""));
    let rows: String = (0..6).map(format_row).collect();
    let output = build_from_file(
        "calls.csv",
        format!("\u{feff}Calls, March;;;\r\n\r\nTool;Subject;Result;Latency (ms)\r\n{rows}"),
    );
    assert_six_paid_calls(&output);
    assert_eq!(output.profiles[0].latency_ms.unwrap().p50, 12);
}

#[test]
fn transcripts_of_each_provider_pair_calls_with_results() {
    let conversations: [fn(usize) -> Value; 4] = [
        |n| {
            json!([
                {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": {"name": "get_order", "arguments": n.to_string()}}]},
                {"role": "tool", "tool_call_id": "c", "content": PAID_RESULT},
            ])
        },
        |n| {
            json!([
                {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "get_order", "input": {"id": n}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": PAID_RESULT}]}]},
            ])
        },
        |n| {
            json!([
                {"type": "function_call", "id": "fc", "call_id": "c", "name": "get_order", "arguments": n.to_string()},
                {"type": "function_call_output", "call_id": "c", "output": PAID_RESULT},
            ])
        },
        |n| {
            json!([
                {"role": "model", "parts": [{"functionCall": {"name": "get_order", "args": {"id": n}}}]},
                {"role": "user", "parts": [{"functionResponse": {"name": "get_order", "response": {"status": "paid"}}}]},
            ])
        },
    ];
    for build_messages in conversations {
        assert_six_paid_calls(&build_from_file(
            "chats.jsonl",
            to_jsonl(&build_six_records(|n| json!({"messages": build_messages(n)}))),
        ));
        let single_messages = build_six_records(build_messages)
            .into_iter()
            .flat_map(|m| m.as_array().unwrap().clone());
        assert_six_paid_calls(&build_from_file(
            "chat.jsonl",
            to_jsonl(&single_messages.collect::<Vec<_>>()),
        ));
    }
}

#[test]
fn an_mcp_result_is_unwrapped() {
    assert_six_paid_calls(&BuildConfig::default().build_from_calls(&build_order_calls(
        6,
        |_| json!({"content": [{"type": "text", "text": PAID_RESULT}]}),
    )));
    let failed = build_order_calls(
        1,
        |_| json!({"content": [{"type": "text", "text": "no"}], "isError": true}),
    );
    assert_eq!(
        json!(BuildConfig::default().build_profile(&failed).statuses),
        json!({"error": 1.0})
    );
}

fn build_har() -> String {
    let build_entry = |url: String, content: Value| json!({"time": 80, "request": {"method": "GET", "url": url}, "response": {"status": 200, "content": content}});
    let content = json!({"encoding": "base64", "text": STANDARD.encode(PAID_RESULT)});
    let mut entries = build_six_records(|n| {
        build_entry(format!("https://shop.example/api/v2/orders/A{n}7?full=1"), content.clone())
    });
    entries.push(build_entry("https://shop.example/logo".into(), json!({"mimeType": "image/png"})));
    format!("{:#}", json!({"log": {"version": "1.2", "entries": entries}}))
}

#[test]
fn requests_match_an_operation_or_fall_back_to_a_path_template() {
    let output = build_from_file("shop.har", build_har());
    assert_eq!(
        (list_call_counts(&output), list_skip_counts(&output)),
        (vec![("GET /api/v2/orders/{id}", 6)], vec![(LogSkipReason::NotApi, 1)])
    );
    let api =
        "openapi: 3.0.0\npaths: {'/orders/{id}': {get: {operationId: get_order, responses: {}}}}";
    let build_config = BuildConfig {
        tools: tool::parse_tools(&Document::new("api.yaml", api)).unwrap(),
        ..BuildConfig::default()
    };
    assert_six_paid_calls(&build_config.build_from_file("shop.har", build_har()).unwrap());
}

#[test]
fn a_truncated_document_fails_the_build() {
    let error =
        BuildConfig::default().build_from_file("shop.har", &build_har()[..900]).unwrap_err();
    assert!(error.to_string().contains("unexpected end of JSON at line"), "{error}");
}

#[test]
fn spans_are_read_with_genai_and_openinference_attributes() {
    let build_attribute =
        |key: &str, value: String| json!({"key": key, "value": {"stringValue": value}});
    let start = get_test_time().as_nanosecond();
    let genai = build_six_records(|n| {
        json!({
            "startTimeUnixNano": start.to_string(),
            "endTimeUnixNano": (start + 40_000_000).to_string(),
            "attributes": [
                build_attribute("gen_ai.tool.name", "get_order".into()),
                build_attribute("gen_ai.tool.call.arguments", n.to_string()),
                build_attribute("gen_ai.tool.call.result", PAID_RESULT.into()),
            ],
        })
    });
    let span_without_content =
        json!({"attributes": [build_attribute("gen_ai.tool.name", "get_order".into())]});
    let export = json!({"resourceSpans": [{"scopeSpans": [{"spans": genai}, {"spans": [span_without_content]}]}]});
    let output = build_from_file("trace.json", format!("{export:#}"));
    assert_six_paid_calls(&output);
    assert_eq!(
        (output.profiles[0].latency_ms.unwrap().p50, list_skip_counts(&output)),
        (40, vec![(LogSkipReason::NoContent, 1)])
    );
    let build_attributes = |n| json!({"openinference.span.kind": "TOOL", "input.value": n, "output.value": PAID_RESULT});
    assert_six_paid_calls(&BuildConfig::default().build_from_calls(&build_six_records(
        |n| json!({"name": "get_order", "attributes": build_attributes(n)}),
    )));
}

#[test]
fn directories_and_globs_read_each_log_once() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.jsonl"), to_jsonl(&build_paid_calls()[..2])).unwrap();
    fs::write(directory.path().join("a.jsonl.1"), to_jsonl(&build_paid_calls()[2..])).unwrap();
    fs::write(directory.path().join("README.md"), "Logs").unwrap();
    let (build_config, glob) = (BuildConfig::default(), directory.path().join("a.*"));
    assert_six_paid_calls(
        &build_config.create_builder().build_from_logs(std::slice::from_ref(&glob)).unwrap(),
    );
    assert_six_paid_calls(
        &build_config.create_builder().build_from_logs(&[directory.path().into(), glob]).unwrap(),
    );
}
