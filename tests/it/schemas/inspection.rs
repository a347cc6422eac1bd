//! Schema descriptions for prompts, shape lookup, and violation messages.

use mockwright::schema::{JsonType, Schema};
use serde_json::{Value, json};

fn build_payment_schema() -> Schema {
    let build_method_schema = |kind: &str, field: &str| {
        json!({
            "type": "object",
            "properties": {"kind": {"const": kind}, field: {"type": "string"}},
            "required": ["kind", field],
        })
    };
    Schema::from(json!({
        "type": "object",
        "properties": {
            "amount": {"type": "number", "exclusiveMinimum": 0, "description": "The amount."},
            "paid_on": {"type": ["string", "null"], "format": "date", "description": "In UTC."},
            "methods": {
                "type": "array",
                "items": {"oneOf": [build_method_schema("card", "last4"), build_method_schema("bank", "iban"), {"type": "null"}]},
            },
        },
        "required": ["amount"],
        "additionalProperties": false,
    }))
}

fn build_tree_schema() -> Schema {
    Schema::from(json!({
        "$ref": "#/$defs/Node",
        "$defs": {"Node": {"type": "object", "properties": {
            "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
        }}},
    }))
}

fn list_violations(schema: &Schema, value: Value) -> Vec<String> {
    schema.find_violations(&value).iter().map(ToString::to_string).collect()
}

#[test]
fn a_description_uses_typescript_syntax() {
    assert_eq!(
        build_payment_schema().get_description(),
        "{amount: number(>0), paid_on?: date|null /* In UTC */, methods?: \
         ({kind: \"card\", last4: string}|{kind: \"bank\", iban: string}|null)[]}"
    );
}

#[test]
fn a_recursive_definition_is_described_once() {
    assert_eq!(build_tree_schema().get_description(), "Node\ntype Node = {children?: Node[]}");
}

#[test]
fn a_shape_merges_alternatives() {
    let schema = build_payment_schema();
    let method = schema.shape().get_at_pointer("/methods/*").unwrap();
    assert_eq!(method.types, [JsonType::Object, JsonType::Null]);
    assert_eq!(Vec::from_iter(method.fields.keys()), ["kind", "last4", "iban"]);
    assert_eq!(method.required, ["kind"]);
    assert!(!method.open);
    assert_eq!(schema.shape().get_at_pointer("/methods/0/kind").unwrap().choices, ["card", "bank"]);
    assert!(schema.shape().get_at_pointer("/amount").unwrap().allows_type(JsonType::Integer));
    assert_eq!(schema.shape().get_at_pointer("/missing"), None);
}

#[test]
fn a_shape_stops_at_recursion() {
    let schema = build_tree_schema();
    let child = schema.shape().get_at_pointer("/children/*").unwrap();
    assert_eq!((&child.types[..], child.fields.len()), (&[JsonType::Object][..], 0));
}

#[test]
fn a_violation_names_the_field_in_the_closest_alternative() {
    let value = json!({"amount": 1, "methods": [{"kind": "bank", "iban": 7, "last4": "1"}, true]});
    assert_eq!(
        list_violations(&build_payment_schema(), value),
        [
            "/methods/0/iban: expected string, got 7",
            "/methods/1: expected object or null, got true"
        ]
    );
}

#[test]
fn an_unknown_field_error_suggests_the_closest_field() {
    let messages = list_violations(&build_payment_schema(), json!({"amount": 1, "paidOn": null}));
    assert_eq!(messages, ["unknown field \"paidOn\"; did you mean `paid_on`?"]);
}

#[test]
fn violations_are_limited_in_count_and_length() {
    let schema = Schema::from(json!({"items": {"maxLength": 3}, "maxItems": 2}));
    let messages = list_violations(&schema, json!(vec!["long ".repeat(1_000); 50]));
    assert_eq!(messages.len(), 10);
    assert!(messages.iter().all(|message| message.len() < 150), "{messages:?}");
}
