//! Normalization of JSON Schema drafts, and rejection of cyclic or oversized schemas.

use mockwright::schema::Schema;
use serde_json::{Value, json};

fn normalize_schema(schema: Value) -> Value {
    Schema::from(schema).normalized().clone()
}

fn get_check_error(schema: Value) -> String {
    Schema::from(schema).check_validity().unwrap_err().to_string()
}

/// Builds definitions `d0` to `d{length}`. `link` builds each from a `$ref` to the next.
fn build_ref_chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut schema = json!({"$ref": "#/$defs/d0", "$defs": {}});
    for n in 0..length {
        schema["$defs"][format!("d{n}")] = link(json!({"$ref": format!("#/$defs/d{}", n + 1)}));
    }
    schema["$defs"][format!("d{length}")] = json!({"type": "string"});
    schema
}

#[test]
fn draft_4_keywords_are_converted_to_the_current_draft() {
    let old = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "id": "https://example.com/order.json",
        "properties": {
            "price": {"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false},
            "pair": {"items": [{"$ref": "#/definitions/a b", "maxLength": 1}], "additionalItems": false},
        },
        "dependencies": {"price": ["pair"], "pair": {"minProperties": 2}},
        "definitions": {"a b": {"type": "string"}, "unused": {"type": "null"}},
    });
    let new = json!({
        "properties": {
            "price": {"exclusiveMinimum": 0, "maximum": 9},
            "pair": {"prefixItems": [{"$ref": "#/$defs/a_b"}], "items": false},
        },
        "dependentRequired": {"price": ["pair"]},
        "dependentSchemas": {"pair": {"minProperties": 2}},
        "$defs": {"a_b": {"type": "string"}},
    });
    assert_eq!(normalize_schema(old), new);
}

#[test]
fn ids_anchors_and_the_root_can_be_referred_to() {
    let schema = Schema::from(json!({
        "$id": "https://example.com/root.json",
        "properties": {"a": {"$ref": "#flag"}, "b": {"$ref": "inner.json"}, "c": {"$ref": "#"}},
        "$defs": {
            "x": {"$anchor": "flag", "type": "boolean"},
            "y": {"$id": "inner.json", "$ref": "#/$defs/x", "$defs": {"x": {"type": "integer"}}},
        },
    }));
    assert!(schema.accepts(&json!({"a": true, "b": 1, "c": {"c": {"b": 2}}})));
    assert!(!schema.accepts(&json!({"a": 1})));
    assert!(!schema.accepts(&json!({"c": {"b": true}})));
    assert_eq!(normalize_schema(schema.normalized().clone()), *schema.normalized());
}

#[test]
fn fields_and_values_named_like_keywords_are_unchanged() {
    let schema = json!({
        "properties": {"$ref": {"const": {"$ref": "#/nowhere"}}, "type": {"enum": [{"type": "dict"}]}},
    });
    assert_eq!(normalize_schema(schema.clone()), schema);
}

#[test]
fn a_nested_schema_keeps_its_references() {
    let inner = Schema::from(json!({"properties": {"next": {"$ref": "#"}}, "type": "object"}));
    let outer = json!({"properties": {"n": {"$ref": "#/$defs/Root"}}, "$defs": {"Root": {"type": "integer"}}});
    let nested = Schema::nest_schema(outer, "/properties/result", &inner);
    assert!(nested.accepts(&json!({"n": 1, "result": {"next": {"next": {}}}})));
    assert!(!nested.accepts(&json!({"result": {"next": 1}})));
    assert!(!nested.accepts(&json!({"n": {}})));
}

#[test]
fn external_references_are_not_fetched() {
    assert!(
        get_check_error(json!({"$ref": "other.json#/a"}))
            .contains("is external, which is not supported")
    );
}

#[test]
fn cyclic_references_that_consume_no_input_are_rejected() {
    assert!(get_check_error(json!({"$ref": "#"})).contains("refers to itself"));
    let mutual = json!({
        "items": {"$ref": "#/$defs/a"},
        "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/b"}]}, "b": {"not": {"$ref": "#/$defs/a"}}},
    });
    assert!(get_check_error(mutual).contains("refers to itself"));
}

#[test]
fn exponential_or_overlong_reference_chains_are_rejected() {
    assert!(
        get_check_error(build_ref_chain(14, |next| json!({"allOf": [next, next]})))
            .contains("expands")
    );
    assert!(get_check_error(build_ref_chain(5_000, |next| next)).contains("chains"));
}

#[test]
fn long_and_branching_chains_of_fields_stay_bounded() {
    for length in [60, 5_000] {
        let link = |next| json!({"type": "object", "properties": {"a": next, "b": next}});
        let schema = Schema::from(build_ref_chain(length, link));
        assert!(schema.get_description().len() <= 6_000);
        assert!(schema.shape().get_at_pointer("/a/b/a").is_some());
        assert!(schema.sample_value_with_seed(1).unwrap().to_string().len() < 20_000);
    }
}

#[test]
fn alternatives_that_double_at_each_level_of_a_value_stay_bounded() {
    let build_branch = |name: &str| json!({"type": "object", "properties": {"next": {"$ref": "#"}}, "required": [name]});
    let schema = Schema::from(
        json!({"anyOf": [build_branch("next"), build_branch("next"), build_branch("end")]}),
    );
    let value = (0..60).fold(json!(1), |inner, _| json!({"next": inner}));
    assert_eq!(schema.find_violations(&value)[0].pointer, "/next".repeat(60));
    let doubled = Schema::from(json!({"allOf": [build_branch("next"), build_branch("next")]}));
    assert_eq!(doubled.find_violations(&value).len(), 1);
}

#[test]
fn oversized_or_backtracking_patterns_are_rejected_or_aborted() {
    assert!(get_check_error(json!({"pattern": "((a{1000}){1000}){1000}"})).contains("too large"));
    let backtracking = Schema::from(json!({"pattern": "^(a|a?)+\\1(?=b)$"}));
    assert_eq!(backtracking.find_violations(&"a".repeat(200).into()).len(), 1);
}

#[test]
fn the_longest_chain_at_each_level_of_the_deepest_value_fits_the_stack() {
    let mut schema = build_ref_chain(14, |next| json!({"anyOf": [next, {"type": "null"}]}));
    schema["$defs"]["d14"] =
        json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/d0"}}});
    let schema = Schema::from(schema);
    let nest_value = |leaf| (0..127).fold(leaf, |inner, _| json!({"next": inner}));
    assert!(schema.accepts(&nest_value(json!(null))));
    assert!(!schema.find_violations(&nest_value(json!(1))).is_empty());
    assert!(schema.sample_value_with_seed(0).is_ok());
}
