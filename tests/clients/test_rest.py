"""Calls every operation of public OpenAPI documents and validates each response."""

import json
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import pytest
import yaml
from openapi_schema_validator import OAS30ReadValidator, OAS31Validator

from conftest import find_public_data
from values import generate_value, resolve_ref

METHODS = ["get", "put", "post", "delete", "patch"]
FORM_MEDIA_TYPE = "application/x-www-form-urlencoded"


def iterate_operations(document):
    for path, item in document["paths"].items():
        for method in filter(item.get, METHODS):
            listed = item.get("parameters", []) + item[method].get("parameters", [])
            yield method, path, item[method], [resolve_ref(p, document) for p in listed]


def build_body(document, operation, parameters):
    """Returns the media type and encoded request body for `operation`."""
    content = resolve_ref(operation.get("requestBody", {}), document).get("content", {})
    for parameter in parameters:
        if parameter["in"] == "body":
            content = {operation.get("consumes", ["application/json"])[0]: parameter}
    for media_type, media in content.items():
        value = generate_value(media["schema"], document)
        if media_type == FORM_MEDIA_TYPE:
            return media_type, urlencode(value, doseq=True).encode()
        return media_type, (json.dumps(value) if "json" in media_type else value).encode()
    return "application/json", None


def build_request(base, document, method, path, operation, parameters):
    by_location = {"path": {}, "query": {}, "header": {}}
    for parameter in parameters:
        if parameter["in"] in by_location and (
            parameter.get("required") or parameter["in"] == "query"
        ):
            schema = parameter.get("schema") or {**parameter, "required": []}
            by_location[parameter["in"]][parameter["name"]] = generate_value(schema, document)
    for name, value in by_location["path"].items():
        path = path.replace(f"{{{name}}}", quote(str(value), safe=""))
    media_type, body = build_body(document, operation, parameters)
    headers = {"content-type": media_type, **{k: str(v) for k, v in by_location["header"].items()}}
    url = f"{base}{path}?{urlencode(by_location['query'], doseq=True)}"
    return Request(url, body, headers, method=method.upper())


def validate_response(document, operation, response):
    body, listed = response.read(), {str(k): v for k, v in operation["responses"].items()}
    response_spec = listed.get(str(response.status)) or listed.get("default")
    if response.status >= 300 or response_spec is None:
        return [f"{response.status} {body}"]
    response_spec, media_type = (
        resolve_ref(response_spec, document),
        response.headers.get_content_type(),
    )
    if response.status == 204:
        return ["status 204 must have an empty body"] if body else []
    if response_spec.get("content") and media_type not in response_spec["content"]:
        return [f"media type {media_type} is not declared in `content`"]
    schema = (response_spec.get("content") or {}).get(media_type, response_spec).get("schema")
    if schema is None:
        return []
    validator_class = OAS31Validator if document.get("openapi", "") >= "3.1" else OAS30ReadValidator
    shared = {key: document[key] for key in ("components", "definitions") if key in document}
    validator = validator_class(
        {**shared, "allOf": [schema]}, format_checker=validator_class.FORMAT_CHECKER
    )
    value = json.loads(body) if "json" in media_type else body.decode()
    return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]


@pytest.mark.parametrize(
    "name",
    [
        "petstore-3.0.yaml",
        "netlify-2.0.yaml",
        "twilio-conversations-3.0.json",
        "adyen-legal-entity-3.1.yaml",
    ],
)
def test_every_operation_response_matches_its_openapi_document(project, name):
    source = find_public_data(f"openapi/{name}")
    document = yaml.load(source.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    origin, failures, count = project.start_server("--tools", source), {}, 0
    for method, path, operation, parameters in iterate_operations(document):
        # One run per operation, so that a DELETE cannot cause a 404 in a later operation.
        run = json.load(urlopen(Request(f"{origin}/api/runs", b"{}")))["id"]
        base = f"{origin}/runs/{run}/http"
        try:
            response = urlopen(build_request(base, document, method, path, operation, parameters))
        except HTTPError as error:
            response = error
        count += 1
        if errors := validate_response(document, operation, response):
            failures[f"{method} {path}"] = errors
    print(f"{name}: {count - len(failures)} of {count} operations")
    assert count and not failures, json.dumps(failures, indent=1)
