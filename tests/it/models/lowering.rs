//! Lowering schemas to provider dialects, and converting replies back to the original schema.

use mockwright::{
    json::{as_list, iter_entries},
    schema::{LoweredSchema, Schema, SchemaDialect},
};
use serde_json::{Value, json};

use crate::support::get_public_data_path;

fn lower_schema(schema: Value, dialect: SchemaDialect) -> LoweredSchema {
    Schema::from(schema).lower_to_dialect(dialect).unwrap()
}

fn lower_to_compatible(schema: Value) -> Value {
    lower_schema(schema, SchemaDialect::COMPATIBLE).json().clone()
}

fn build_envelope_schema() -> Value {
    json!({"type": "object", "properties": {
        "result": {"type": "object", "required": ["id"], "properties": {
            "id": {"type": "integer"},
            "closed_at": {"type": ["string", "null"]},
            "state": {"enum": ["open", "closed"]},
        }},
        "changes": {"type": "object"},
        "invented": {"type": "array", "items": {"type": "string"}},
    }})
}

#[test]
fn a_compatible_server_keeps_optional_and_free_form_parts() {
    assert_eq!(lower_to_compatible(build_envelope_schema()), build_envelope_schema());
}

#[test]
fn annotations_are_removed_but_properties_with_the_same_names_are_kept() {
    let title = json!({"type": "string", "title": "T", "description": "D", "examples": ["x"]});
    assert_eq!(
        lower_to_compatible(json!({"description": "D", "properties": {"title": title}})),
        json!({"type": "object", "properties": {"title": {"type": "string"}}})
    );
}

#[test]
fn strict_mode_nulls_and_json_strings_are_converted_to_the_original_schema() {
    let lowered = lower_schema(build_envelope_schema(), SchemaDialect::OPENAI);
    let reply = json!({
        "result": {"id": 1, "closed_at": null, "state": null},
        "changes": r#"{"orders": {"1": null}}"#,
        "invented": null,
    });
    assert!(Schema::from(lowered.json().clone()).accepts(&reply));
    let raised =
        json!({"result": {"id": 1, "closed_at": null}, "changes": {"orders": {"1": null}}});
    assert_eq!(lowered.restore_value(reply), Ok(raised));
}

#[test]
fn a_malformed_json_string_is_an_error() {
    let lowered = lower_schema(json!({}), SchemaDialect::OPENAI);
    assert_eq!(lowered.restore_value(json!({"value": "[1]"})), Ok(json!([1])));
    assert!(lowered.restore_value(json!({"value": "[1,"})).is_err());
}

#[test]
fn a_union_is_raised_by_its_matching_variant() {
    let build_variant = |kind, data| json!({"properties": {"kind": {"const": kind}, "data": data}});
    let variants = [
        build_variant("text", json!({"type": "string"})),
        build_variant("map", json!({"type": "object"})),
    ];
    let lowered = lower_schema(json!({"oneOf": variants}), SchemaDialect::OPENAI);
    let raise_data = |kind| {
        lowered.restore_value(json!({"value": {"kind": kind, "data": "{}"}})).unwrap()["data"]
            .take()
    };
    assert_eq!((raise_data("text"), raise_data("map")), (json!("{}"), json!({})));
}

#[test]
fn all_of_is_merged_and_only_shared_definitions_stay() {
    let (base, node) = (json!({"$ref": "#/$defs/Base"}), json!({"$ref": "#/$defs/Node"}));
    let schema = json!({
        "allOf": [base, {"properties": {"n": {"type": "integer", "minimum": 2}, "tree": node}}],
        "$defs": {
            "Base": {"properties": {"n": {"type": "number", "minimum": 1}}, "required": ["n"]},
            "Node": {"type": "array", "items": node},
            "Unused": {"type": "string"},
        },
    });
    let node = json!({"$ref": "#/$defs/0"});
    let expected = json!({
        "type": "object",
        "properties": {"n": {"type": "integer", "minimum": 2}, "tree": node},
        "required": ["n"],
        "$defs": {"0": {"type": "array", "items": node}},
    });
    assert_eq!(lower_to_compatible(schema), expected);
}

#[test]
fn patterns_are_kept_only_in_a_grammar_compatible_form() {
    let lower_pattern = |pattern| {
        lower_to_compatible(json!({"type": "string", "pattern": pattern}))["pattern"].take()
    };
    assert_eq!(lower_pattern(r"^\d+\.[\d-]$"), r"^[0-9]+\.[0-9-]$");
    assert_eq!(lower_pattern("^(?!a).$"), Value::Null);
    assert_eq!(lower_pattern(r"^\/[a\-z\.]$"), r"^/[a\x2Dz.]$");
    assert_eq!(lower_pattern("unanchored"), Value::Null);
}

#[test]
fn exponential_or_cyclic_definitions_are_lowered_in_bounded_size() {
    let build_next_ref =
        |n: usize| json!({"$ref": format!("#/$defs/d{}", (n + 1) % 40), "required": []});
    let build_definition = |n| {
        (format!("d{n}"), json!({"properties": {"a": build_next_ref(n), "b": build_next_ref(n)}}))
    };
    let schema =
        json!({"$ref": "#/$defs/d0", "$defs": (0..40).map(build_definition).collect::<Value>()});
    assert!(lower_to_compatible(schema).to_string().len() < 10_000);
}

#[test]
fn a_base_is_inherited_at_every_level_and_through_recursion() {
    let extend_definition = |name, child| json!({"allOf": [{"$ref": format!("#/$defs/{name}")}, {"properties": {"child": child}}]});
    let mut schema = (0..4)
        .fold(extend_definition("Loop", json!(false)), |child, _| extend_definition("Base", child));
    schema["$defs"] = json!({
        "Base": {"properties": {"id": {"type": "integer"}}},
        "Loop": {"properties": {"next": {"$ref": "#/$defs/Loop", "required": ["next"]}}},
    });
    let lowered = lower_to_compatible(schema);
    let get_level = |depth| lowered.pointer(&"/properties/child".repeat(depth)).unwrap();
    assert!((0..4).all(|depth| get_level(depth)["properties"]["id"]["type"] == "integer"));
    assert_eq!(lowered["$defs"]["0"]["properties"]["next"]["$ref"], "#/$defs/0");
}

/// Asserts OpenAI's documented strict-mode rules on `schema` and each subschema.
fn assert_strict(schema: &Value) {
    for keyword in ["allOf", "oneOf", "not", "if", "patternProperties", "prefixItems"] {
        assert!(schema.get(keyword).is_none(), "{schema}");
    }
    assert!(["type", "anyOf", "$ref"].iter().any(|k| schema.get(k).is_some()), "{schema}");
    if let Some(properties) = schema["properties"].as_object() {
        assert_eq!(schema["required"], properties.keys().cloned().collect::<Value>());
        assert_eq!(schema["additionalProperties"], false);
    }
    let subschemas =
        iter_entries(&schema["properties"]).chain(iter_entries(&schema["$defs"])).map(|(_, s)| s);
    subschemas.chain(as_list(&schema["anyOf"])).chain(schema.get("items")).for_each(assert_strict);
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_lowered_schemas_accept_valid_values_and_satisfy_strict_mode() {
    let path = get_public_data_path("schemas.jsonl");
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let schema = Schema::from(row["schema"].clone());
        schema
            .lower_to_dialect(SchemaDialect::OPENAI)
            .inspect(|lowered| assert_strict(lowered.json()));
        let Ok(value) = schema.sample_value_with_seed(1) else { continue };
        let lowered = schema.lower_to_dialect(SchemaDialect::COMPATIBLE).unwrap();
        assert_eq!(
            Schema::from(lowered.json().clone()).find_violations(&value),
            [],
            "{}",
            row["id"]
        );
        assert_eq!(lowered.restore_value(value.clone()), Ok(value), "{}", row["id"]);
    }
}
