//! Import of OpenAPI operations as tools.

use mockwright::{
    file::Document,
    tool::{self, Tool, ToolEffect},
};
use serde_json::{Value, json};

const LIBRARY_API: &str = "
openapi: 3.0.3
servers: [{url: 'https://{region}.example.com/{v}/', variables: {v: {default: v2}}}]
paths:
  /books:
    post:
      operationId: books.add
      x-mockwright-approvers: [librarian]
      x-description: Extensions of other makers are left alone.
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}
      responses:
        201: {$ref: '#/components/responses/Book'}
        4xx: {content: {application/json: {schema: {type: string}}}}
  /books/{title}:
    parameters: [{name: title, in: path, schema: {type: string}}]
    put:
      operationId: books/add
      parameters: [{name: 'tags[]', in: query, explode: false, schema: {type: array}}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}
      responses: {204: {description: Done}}
    get:
      responses: {default: {content: {application/json: {schema: {$ref: '#/components/schemas/Loan'}}}}}
components:
  responses:
    Book: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}
  schemas:
    Book:
      type: object
      required: [id, title, pin]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string}
        pin: {type: string, writeOnly: true}
        price: {type: number, minimum: 0, exclusiveMinimum: true, nullable: true}
        shelf: {nullable: true, allOf: [{$ref: '#/components/schemas/Shelf'}]}
    Shelf: {type: string, enum: [a, b]}
    Loan:
      required: [kind]
      discriminator: {propertyName: kind}
      oneOf: [{$ref: '#/components/schemas/Short'}]
    Short: {allOf: [{$ref: '#/components/schemas/Loan'}, {required: [days]}]}
";

fn parse_tools(text: &str) -> Vec<Tool> {
    tool::parse_tools(&Document::new("library.yaml", text)).unwrap()
}

fn serialize_http(tool: &Tool) -> Value {
    json!(tool.http)
}

#[test]
fn each_operation_gets_a_safe_unique_name_and_an_effect() {
    let tools = parse_tools(LIBRARY_API);
    let actual: Vec<_> = tools.iter().map(|tool| (tool.name.as_str(), tool.effect)).collect();
    let (read, write) = (ToolEffect::Read, ToolEffect::Write);
    assert_eq!(actual, [("books_add", write), ("books_add_2", write), ("get_books_title", read)]);
    assert_eq!(tools[0].approvers, ["librarian"]);
}

#[test]
fn requests_lack_read_only_fields_and_responses_write_only_ones() {
    let add_tool = &parse_tools(LIBRARY_API)[0];
    assert!(
        add_tool
            .parameters
            .accepts(&json!({"title": "T", "pin": "1", "price": null, "shelf": null}))
    );
    assert!(!add_tool.parameters.accepts(&json!({"title": "T", "pin": "1", "price": 0})));
    assert!(!add_tool.parameters.accepts(&json!({"title": "T"})));
    let book = add_tool.get_schema(201).unwrap();
    assert!(book.accepts(&json!({"id": 1, "title": "T"})));
    assert_eq!(book.shape().get_at_pointer("/pin"), None);
    assert_eq!(book.json()["$defs"], json!({"Shelf": {"type": "string", "enum": ["a", "b"]}}));
}

#[test]
fn each_status_keeps_its_schema() {
    let tools = parse_tools(LIBRARY_API);
    assert_eq!(*tools[0].get_schema(404).unwrap().json(), json!({"type": "string"}));
    assert_eq!(*tools[1].get_schema(204).unwrap().json(), json!({"type": "null"}));
}

#[test]
fn a_body_whose_field_conflicts_with_a_parameter_is_not_flattened() {
    let expected = json!({
        "method": "PUT", "base_path": "/v2", "path": "/books/{title}", "status": 204,
        "parameters": [
            {"argument": "title", "name": "title", "location": "path", "style": "comma"},
            {"argument": "tags", "name": "tags[]", "location": "query", "style": "comma"},
            {"argument": "body", "name": "body", "location": "body"},
        ],
    });
    assert_eq!(serialize_http(&parse_tools(LIBRARY_API)[1]), expected);
}

#[test]
fn a_subtype_may_extend_the_base_that_lists_it() {
    let loan = parse_tools(LIBRARY_API).remove(2).response_schema.unwrap();
    assert!(loan.accepts(&json!({"kind": "short", "days": 3})));
    assert!(!loan.accepts(&json!({"kind": "short"})));
}

#[test]
fn version_2_keeps_its_forms_and_inline_types() {
    let text = "
swagger: 2.0
basePath: /api
paths:
  /upload:
    post:
      consumes: [multipart/form-data]
      produces: [text/plain]
      parameters:
        - {name: file, in: formData, type: file, required: true}
        - {name: Authorization, in: header, type: string, required: true}
      responses: {200: {schema: {type: string}}}";
    let upload = &parse_tools(text)[0];
    assert_eq!(upload.parameters.get_description(), "{file: string}");
    let expected = json!({
        "method": "POST", "base_path": "/api", "path": "/upload", "status": 200,
        "parameters": [{"argument": "file", "name": "file", "location": "body_field"}],
        "body_type": "multipart/form-data", "response_type": "text/plain",
    });
    assert_eq!(serialize_http(upload), expected);
}
