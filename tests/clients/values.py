"""Generates values that satisfy a JSON Schema, independently of Mockwright."""

import random

from rstr import Xeger

FORMATS = {
    "date": "2027-03-10",
    "date-time": "2027-03-10T09:00:00Z",
    "uri": "https://shop.example/a",
    "email": "ada@shop.example",
    "uuid": "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
}


def resolve_ref(node, document):
    while "$ref" in node:
        segments, node = node["$ref"].split("/")[1:], document
        for segment in segments:
            node = node[segment.replace("~1", "/").replace("~0", "~")]
    return node


def generate_value(schema, document=None):
    """Returns a value valid for `schema`. Objects contain only their required fields."""
    document = document or schema
    schema = resolve_ref(schema, document)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    if "allOf" in schema:
        return {k: v for part in schema["allOf"] for k, v in generate_value(part, document).items()}
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        base = {key: value for key, value in schema.items() if key not in ("oneOf", "anyOf")}
        first = resolve_ref(choices[0], document)
        required = base.get("required", []) + first.get("required", [])
        return generate_value({**first, **base, "required": required}, document)
    kind = schema.get("type", "object")
    match next(k for k in kind if k != "null") if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {})
            return {
                n: generate_value(fields.get(n, {}), document) for n in schema.get("required", [])
            }
        case "array":
            return [generate_value(schema.get("items", {}), document)] * schema.get("minItems", 1)
        case "integer" | "number":
            return min(max(schema.get("minimum", 7), 7), schema.get("maximum", 1e18))
        case "boolean":
            return True
    if "pattern" in schema:
        return Xeger(random.Random(0)).xeger(schema["pattern"])
    text = "ab".ljust(schema.get("minLength", 0), "c")[: schema.get("maxLength")]
    return FORMATS.get(schema.get("format"), text)
