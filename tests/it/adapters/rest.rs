//! Tests of a run's REST API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{HostedRun, expect_str};
use crate::support::project::{TestProject, send_request};

const OPENAPI_DOCUMENT: &str = r##"
openapi: 3.0.3
servers: [{url: "https://pets.example/v2"}]
paths:
  /pets:
    get:
      operationId: list_pets
      parameters:
        - {name: limit, in: query, schema: {type: integer}}
        - {name: code, in: query, schema: {type: string}}
        - {name: ids, in: query, schema: {type: array, items: {type: integer}}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object, properties: {sold: {type: boolean}}}}
        - {name: X-Shop, in: header, schema: {type: integer}}
        - {name: theme, in: cookie, schema: {type: string}}
      responses:
        "200": {content: {application/json: {schema: {type: array, items: &pet {type: object, required: [id, name], properties: {id: {type: string}, name: {type: string}}}}}}}
        "400": {content: {application/json: {schema: {type: object, required: [detail], properties: {detail: {type: string}}}}}}
    post:
      operationId: add_pet
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [name], properties: {name: {type: string}, age: {type: integer}, photo: {type: string}, owner: {type: object, properties: {pins: {type: array, items: {type: integer}}}}}}
      responses: {"201": {content: {application/json: {schema: *pet}}}}
  /pets/{id}:
    get: {operationId: get_pet, responses: {"200": {content: {application/json: {schema: *pet}}}}}
    delete: {operationId: delete_pet, responses: {"204": {description: Gone}}}
  /about:
    get: {operationId: about, responses: {"200": {content: {text/html: {schema: {type: string}}}}}}
"##;

async fn start_pets_run(scenario: &str) -> (TestProject, HostedRun) {
    let project = TestProject::empty().with("tools/pets.yaml", OPENAPI_DOCUMENT);
    let run = HostedRun::start(&project.open_engine(), scenario).await;
    (project, run)
}

async fn send_and_get_arguments(run: &HostedRun, request: RequestBuilder) -> Value {
    let (status, body) = send_request(request).await;
    assert!(status < 300, "{body}");
    run.run.trace().await.unwrap().calls.pop().unwrap().record.arguments
}

#[tokio::test]
async fn parameters_are_coerced_to_their_types_and_credentials_are_not_traced() {
    let (_project, run) = start_pets_run("").await;
    let query = "limit=5&code=007&ids=1&ids=2&tags=a,b&filter[sold]=True&api_key=secret";
    let request = run.build_request("GET", &format!("/http/pets?{query}")).header("x-shop", "3");

    let arguments =
        send_and_get_arguments(&run, request.header("cookie", "id=secret; theme=dark")).await;

    assert_eq!(
        arguments,
        json!({"limit": 5, "code": "007", "ids": [1, 2], "tags": ["a", "b"], "filter": {"sold": true}, "X-Shop": 3, "theme": "dark"})
    );
    let path = send_and_get_arguments(&run, run.build_request("GET", "/http/v2/pets/a%2Fb")).await;
    assert_eq!(path, json!({"id": "a/b"}));
}

#[tokio::test]
async fn json_forms_and_multipart_give_the_same_arguments() {
    let (_project, run) = start_pets_run("").await;
    let pet = json!({"name": "Rex & co", "age": 3, "owner": {"pins": [4]}});
    let post = |content_type: &str, body: Vec<u8>| {
        run.build_request("POST", "/http/pets").header("content-type", content_type).body(body)
    };
    let build_part = |name: &str, value: &[u8]| {
        let head = format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
        [head.as_bytes(), value, b"\r\n"].concat()
    };
    let parts = [
        build_part("name", b"Rex & co"),
        build_part("age", b"3"),
        build_part("owner", br#"{"pins":[4]}"#),
    ]
    .concat();
    let (form, multipart) =
        ("application/x-www-form-urlencoded", "multipart/form-data; boundary=x");

    for request in [
        post("application/json", pet.to_string().into()),
        post(form, pet.to_string().into()),
        post(form, "name=Rex+%26+co&age=3&owner[pins][0]=4".into()),
        post(multipart, [&parts[..], b"--x--"].concat()),
    ] {
        assert_eq!(send_and_get_arguments(&run, request).await, pet);
    }
    let upload =
        post(multipart, [&parts[..], &build_part("photo", b"\xff\xd8"), b"--x--"].concat());
    assert!(
        expect_str(&send_and_get_arguments(&run, upload).await["photo"]).starts_with("<2 bytes")
    );
}

#[tokio::test]
async fn statuses_and_bodies_follow_the_openapi_document() {
    let (_project, run) =
        start_pets_run("mocks: [{tools: {about: {otherwise: {text: <b>Pets</b>}}}}]").await;

    let (status, added) = run.post("/http/pets", &json!({"name": "Rex"})).await;
    let path = format!("/http/pets/{}", expect_str(&added["id"]));
    assert_eq!((status, send_request(run.build_request("GET", &path)).await), (201, (200, added)));
    assert_eq!(send_request(run.build_request("DELETE", &path)).await, (204, json!("")));
    let (status, refusal) = send_request(run.build_request("GET", "/http/pets?limit=many")).await;
    assert!(status == 400 && expect_str(&refusal["detail"]).contains("limit"), "{refusal}");
    let page = run.build_request("GET", "/http/about").send().await.unwrap();
    assert_eq!(page.headers()["content-security-policy"], "sandbox");
    assert_eq!(page.text().await.unwrap(), "<b>Pets</b>");
}

#[tokio::test]
async fn mockwright_errors_have_an_outcome_header() {
    let (_project, run) = start_pets_run("external_systems: Rex was sold.").await;

    for (method, path, status, outcome, expected_message) in [
        ("GET", "/http/pets/1", 502, "unanswered", "Mockwright could not answer"),
        ("GET", "/http/pest", 404, "invalid", "did you mean `/pets`"),
        ("PUT", "/http/pets/1", 405, "invalid", "GET, DELETE"),
        ("POST", "/http/pets", 400, "invalid", "not valid JSON"),
    ] {
        let response = run.build_request(method, path).body("{").send().await.unwrap();
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["x-mockwright-outcome"], outcome);
        assert_eq!(response.headers().contains_key("x-should-retry"), status == 502);
        assert!(response.text().await.unwrap().contains(expected_message), "{path}");
    }
}
