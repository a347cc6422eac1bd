//! Sampling of values from a schema, without a model.

use mockwright::{json::collect_leaves, schema::Schema};
use serde_json::{Value, json};

use crate::support::get_public_data_path;

fn build_customer_schema() -> Schema {
    let string_schema = json!({"type": "string"});
    Schema::from(json!({"type": "object", "properties": {
        "first_name": string_schema, "email": string_schema, "website": string_schema, "created_at": string_schema, "expires_at": string_schema,
        "error": string_schema, "next_cursor": string_schema, "note": {"anyOf": [{"type": "null"}, string_schema]},
        "order_id": {"type": "string", "description": "The order, such as '#W0001'."},
    }}))
}

#[test]
fn sampling_is_deterministic_for_a_seed() {
    assert_eq!(
        build_customer_schema().sample_value_with_seed(7).unwrap(),
        build_customer_schema().sample_value_with_seed(7).unwrap()
    );
    assert_ne!(
        build_customer_schema().sample_value_with_seed(7).unwrap(),
        build_customer_schema().sample_value_with_seed(8).unwrap()
    );
}

#[test]
fn values_match_their_field_names_and_the_clock() {
    let sample = build_customer_schema()
        .sample_value_at(1, "2031-06-15T00:00:00Z".parse().unwrap())
        .unwrap();
    let get_string = |name: &str| sample[name].as_str().unwrap();
    assert!(get_string("email").starts_with(&get_string("first_name").to_lowercase()));
    assert!(get_string("email").ends_with("@example.com"));
    assert!(get_string("website").starts_with("https://example.com/"));
    assert!(("2031-04".."2031-06-15").contains(&get_string("created_at")));
    assert!(("2031-06-15".."2031-08").contains(&get_string("expires_at")));
    assert_eq!(get_string("order_id"), "#W0001");
    assert!(sample["note"].is_string());
    assert_eq!(sample.get("error").or(sample.get("next_cursor")), None);
}

#[test]
fn complex_constraints_are_satisfied() {
    let string_schema = json!({"type": "string"});
    let schemas = [
        json!({"type": "number", "exclusiveMinimum": 0.001, "exclusiveMaximum": 0.002}),
        json!({"type": "integer", "maximum": -7, "allOf": [{"multipleOf": 6}, {"multipleOf": 35}]}),
        json!({"type": "number", "multipleOf": 0.01, "minimum": 1e6}),
        json!({"type": "string", "pattern": "^[A-Z]{2}\\d+$", "minLength": 30, "maxLength": 31}),
        json!({"type": "string", "pattern": "^(?!test)[\\w-.]+$", "maxLength": 2}),
        json!({"type": "string", "pattern": "^(?=.*[A-Z])(?=.*\\d)[A-Za-z\\d]{8,}$"}),
        json!({"type": "array", "items": {"enum": [1, 2, 3, 4]}, "uniqueItems": true, "minItems": 4}),
        json!({"type": "array", "items": string_schema, "uniqueItems": true, "minItems": 300}),
        json!({"type": "array", "items": {"type": "integer"}, "contains": {"const": -1}}),
        json!({"properties": {"a": string_schema, "b": string_schema}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
        json!({"items": {"type": "integer"}, "uniqueItems": true, "minItems": 300}),
        json!({"oneOf": [{"type": "integer"}, {"type": "number"}]}),
        json!({"properties": {"a": string_schema}, "required": ["a"], "if": {"required": ["a"]}, "then": {"required": ["z"]}}),
        json!({"patternProperties": {"^x-\\d$": string_schema}, "additionalProperties": false, "minProperties": 3}),
        json!({"type": "number", "oneOf": [{"minimum": 7}, {"minimum": 3}]}),
        json!({"not": {"type": ["object", "string"]}}),
        json!({"anyOf": [{"type": "array", "items": {"$ref": "#"}, "minItems": 2}, {"type": "null"}]}),
    ];
    for schema in schemas {
        let sampler = Schema::from(schema.clone());
        let failure = (0..20).find_map(|seed| sampler.sample_value_with_seed(seed).err());
        assert!(failure.is_none(), "{schema}: {failure:?}");
    }
}

#[test]
fn an_unsatisfiable_or_oversized_schema_is_rejected_with_the_reason() {
    let build_large_array =
        |items: Value| json!({"type": "array", "minItems": 5_000, "items": items});
    let cases = [
        (
            json!({"properties": {"n": {"minimum": 2, "maximum": 1, "type": "number"}}, "required": ["n"]}),
            "/n: no number",
        ),
        (
            json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}),
            "unbounded recursion",
        ),
        (json!({"type": "array", "minItems": 1_000_000_000}), "more than 10000 items"),
        (
            build_large_array(build_large_array(build_large_array(json!({"type": "null"})))),
            "too large",
        ),
    ];
    for (schema, reason) in cases {
        let error = Schema::from(schema).sample_value_with_seed(0).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

/// Whether `value` contains only nulls, empty strings and empty containers.
fn is_empty(value: &Value) -> bool {
    collect_leaves(value)
        .iter()
        .all(|(_, leaf)| [json!(null), json!(""), json!([]), json!({})].contains(leaf))
}

/// Each sample is checked by an independent validator built from the original schema.
#[test]
#[ignore = "reads ../shared/data"]
fn public_data_nearly_every_real_schema_gets_a_valid_sample() {
    let path = get_public_data_path("schemas.jsonl");
    let (mut total_count, mut valid_count, mut empty_count) = (0, 0, 0);
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let schema = Schema::from(row["schema"].clone());
        let validator =
            jsonschema::options().offline().should_validate_formats(true).build(&row["schema"]);
        for seed in 0..5 {
            total_count += 1;
            match schema.sample_value_with_seed(seed) {
                Ok(sample) => {
                    assert!(
                        validator.as_ref().unwrap().is_valid(&sample),
                        "{}: {sample}",
                        row["id"]
                    );
                    valid_count += 1;
                    empty_count += usize::from(is_empty(&sample));
                }
                Err(error) => println!("{}: {error}", row["id"]),
            }
        }
    }
    println!(
        "{valid_count} of {total_count} samples are valid, and {empty_count} of those are empty"
    );
    assert!(valid_count * 100 >= total_count * 99 && empty_count * 100 <= valid_count * 3);
}
