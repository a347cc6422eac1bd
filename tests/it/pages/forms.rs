//! The data that pages request: form descriptions, answer previews and profile drift.

use mockwright::schema::Schema;
use serde_json::{Value, json};

use crate::support::project::TestProject;

#[test]
fn a_form_follows_references_and_keeps_descriptions() {
    let city = json!({"type": "string", "description": "As on the parcel."});
    let schema = Schema::from(json!({
        "type": "object",
        "properties": {"to": {"anyOf": [{"$ref": "#/$defs/address"}, {"type": "null"}]}},
        "$defs": {"address": {"type": "object", "properties": {"city": city}, "required": ["city"]}}
    }));

    let address_field = &schema.to_form().fields["to"];

    assert_eq!(
        (address_field.types.as_slice(), address_field.required),
        (["object", "null"].as_slice(), false)
    );
    assert!(address_field.fields["city"].required);
    assert_eq!(address_field.fields["city"].description.as_deref(), Some("As on the parcel."));
}

#[tokio::test]
async fn a_preview_reports_violations_or_changes_without_answering_the_stop() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let call = json!({"tool": "refund_order", "arguments": {"order_id": "7"}});
    let (_, waiting) = server.post(&format!("/api/runs/{run}/calls"), call).await;
    let preview_url = format!("/api/stops/{}/preview", waiting["stop"].as_str().unwrap());

    let invalid = json!({"order_id": "7", "amount": -1});
    let (_, invalid) = server.post(&preview_url, json!({"json": invalid})).await;
    let valid = json!({"refund_id": "R-1", "order_id": "7", "amount": 5});
    let (_, valid) = server.post(&preview_url, json!({"json": valid})).await;

    let violations = invalid["violations"].as_array().unwrap();
    let mut pointers: Vec<_> = violations.iter().filter_map(|v| v["pointer"].as_str()).collect();
    pointers.sort_unstable();
    assert_eq!(pointers, ["/amount", "/refund_id"]);
    assert!(valid["changes"].to_string().contains("R-1"), "{valid}");
    assert_eq!(server.get("/api/stops").await.1["total"], 1);
    assert_eq!(server.get(&format!("/api/runs/{run}")).await.1["records"], json!({}));
}

#[tokio::test]
async fn drift_reports_the_changes_from_the_last_profile_rebuild() {
    let project = TestProject::shop().with("mockwright.yaml", "profiles: {schedule: \"off\"}");
    let build_profile = async |total: Value| {
        let call = json!({"tool": "get_order", "arguments": {}, "result": {"total": total}});
        project.write("calls.jsonl", format!("{call}\n").repeat(40));
        assert_eq!(project.run_cli(&["profile", "build", "calls.jsonl"]).await.code, 0);
    };
    build_profile(json!(5)).await;
    let server = project.start_server().await;
    assert_eq!(server.get("/api/tools/get_order/drift").await.1["since"], Value::Null);

    build_profile(json!("5")).await;

    let (_, drift) = server.get("/api/tools/get_order/drift").await;
    assert_eq!(drift["changes"][0]["detail"], "integer -> string", "{drift}");
}
